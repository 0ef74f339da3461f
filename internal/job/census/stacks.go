package census

import (
	"slices"
	"strings"
)

func (g *stack) in(f Func) bool { return slices.Contains(g.funcs, f) }

// livePointers returns the pointers that the dump lists for g's frames.
func (d *dump) livePointers(g *stack) (addrs []uint64) {
	for _, frame := range g.frames {
		addrs = d.appendPointers(addrs, frame)
	}
	return addrs
}

// possiblePointers returns every address outside its stack that g may use.
//
// The dump lists a frame's live pointers, but not those in variables that are
// used only through their address, nor those of a goroutine that was
// preempted. Any word counts in such places. They are kept as narrow as they
// can be, because frames are full of stale addresses that now belong to other objects.
func (d *dump) possiblePointers(g *stack) (addrs []uint64) {
	todo := slices.Clone(g.closures)
	for i, frame := range g.frames {
		switch {
		case g.mayBePreempted():
			for offset := uint64(0); offset+wordSize <= frame.size; offset += wordSize {
				todo = append(todo, d.word(frame, offset))
			}
		case g.funcs[i] == selectFunc && g.status == statusWaiting:
			// The wait records have a select's channels and values, without its scratch space.
			for _, record := range d.waitRecords(g) {
				todo = d.appendPointers(todo, d.objects[record])
			}
		default:
			todo = d.appendPointers(todo, frame)
		}
	}
	seen := map[uint64]bool{}
	for len(todo) > 0 {
		addr := todo[len(todo)-1]
		todo = todo[:len(todo)-1]
		switch i := findBlock(g.frames, addr); {
		case i < 0:
			addrs = append(addrs, addr)
		case addr%wordSize == 0 && !holdsNothingOfTheProgram(g.funcs[i]):
			frame := g.frames[i]
			for end := d.variableEnd(frame, addr); addr+wordSize <= end && !seen[addr]; addr += wordSize {
				seen[addr] = true
				todo = append(todo, d.word(frame, addr-frame.addr))
			}
		}
	}
	return addrs
}

// The runtime's functions in which a goroutine parks, and in which it selects.
// A test fails if their names change.
const (
	parkFunc   Func = "runtime.gopark"
	selectFunc Func = "runtime.selectgo"
)

// justWoken reports whether g has been woken, but has not run since.
func (g *stack) justWoken() bool { return g.status != statusWaiting && g.funcs[0] == parkFunc }

// mayBePreempted is false if g is known to have stopped at a call.
func (g *stack) mayBePreempted() bool {
	return g.status != statusWaiting && g.status != statusSyscall && !g.justWoken()
}

// holdsNothingOfTheProgram reports whether f is one of the functions that call
// main and the tests. Their frames last as long as the process, and so do the stale addresses in them.
func holdsNothingOfTheProgram(f Func) bool {
	return f == "runtime.main" || strings.HasPrefix(string(f), "testing.")
}

// variableEnd returns the furthest that a variable at addr can extend, if the
// dump lists none of its pointers: to the next that it does list, or to the frame's end.
func (d *dump) variableEnd(frame block, addr uint64) uint64 {
	end := frame.addr + frame.size
	for offset := range d.pointerOffsets(frame) {
		if frame.addr+offset >= addr {
			end = min(end, frame.addr+offset)
		}
	}
	return end
}

// waitRecords returns the objects by which the runtime queues g on channels
// and locks. They are those that g's descriptor leads to, and that point back to it.
func (d *dump) waitRecords(g *stack) (records []int) {
	descriptor := d.find(g.descriptor)
	if descriptor < 0 {
		return nil
	}
	seen := map[int]bool{descriptor: true}
	for todo := []int{descriptor}; len(todo) > 0; todo = todo[1:] {
		for _, addr := range d.pointers(d.objects[todo[0]]) {
			if i := d.find(addr); i >= 0 && !seen[i] && !d.isSegment(i) && d.pointsTo(i, g.descriptor) {
				seen[i] = true
				records, todo = append(records, i), append(todo, i)
			}
		}
	}
	return records
}

func (d *dump) isSegment(object int) bool { return slices.Contains(d.segments, d.objects[object].addr) }

func (d *dump) pointsTo(object int, target uint64) bool {
	for _, addr := range d.pointers(d.objects[object]) {
		if addr == target {
			return true
		}
	}
	return false
}
