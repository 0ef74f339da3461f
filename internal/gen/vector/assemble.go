package vector

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mpipe-go/mpipe/internal/gen/hostcode"
)

// The last registers are kept for an instruction's temporaries, and for its operands and
// result when those live in the frame.
var placeholders = []string{"{a}", "{b}", "{c}", "{d}", "{t}", "{u}"}

// A lifetime is the instructions over which a value must be kept.
type lifetime struct {
	first, last int
	// register is −1 if the value lives at word in the frame.
	register, word int
	// weight counts the uses, with those in loops counted many times.
	weight int
}

// lifetimes returns each register's, and all of them in order of their start.
func lifetimes(code []instruction) (byRegister map[vreg]*lifetime, all []*lifetime) {
	byRegister = map[vreg]*lifetime{}
	var loops []int
	for i, in := range code {
		for _, v := range append([]vreg{in.result}, in.operands...) {
			if v == 0 {
				continue
			}
			if byRegister[v] == nil {
				byRegister[v] = &lifetime{first: i}
				all = append(all, byRegister[v])
			}
			byRegister[v].last = i
			byRegister[v].weight += 1 << min(3*len(loops), 30)
		}
		switch in.loop {
		case 1:
			loops = append(loops, i)
		case -1:
			start := loops[len(loops)-1]
			loops = loops[:len(loops)-1]
			for _, l := range all {
				if l.first < start && l.last > start {
					l.last = i
				}
			}
		}
	}
	return byRegister, all
}

// allocate gives out registers in one scan. When there are too few, the value that is
// used least for its length moves to the frame for good. It returns the frame's new end.
func allocate(all []*lifetime, registers, end int) int {
	end = (end + hostcode.VectorBytes - 1) / hostcode.VectorBytes * hostcode.VectorBytes
	holders := make([]*lifetime, registers)
	density := func(l *lifetime) float64 { return float64(l.weight) / float64(l.last-l.first+1) }
	for _, l := range all {
		l.register = slices.IndexFunc(holders, func(h *lifetime) bool { return h == nil || h.last < l.first })
		if l.register < 0 {
			spilled := l
			for _, h := range holders {
				if density(h) < density(spilled) {
					spilled = h
				}
			}
			l.register = spilled.register
			spilled.register, spilled.word = -1, end
			end += hostcode.VectorBytes
		}
		if l.register >= 0 {
			holders[l.register] = l
		}
	}
	return end
}

// assemble allocates registers, and returns the text and the size of the frame.
func assemble(m machine, code []instruction, end int) (string, int) {
	registers, _ := m.registers()
	registers -= len(placeholders)
	byRegister, all := lifetimes(code)
	end = allocate(all, registers, end)

	var lines []string
	for _, in := range code {
		text := in.text
		used := make([]vreg, len(placeholders))
		copy(used, in.operands)
		used[3] = in.result
		var numbers []string
		for i, name := range placeholders {
			register := registers + i
			switch l := byRegister[used[i]]; {
			case l == nil:
			case l.register >= 0:
				register = l.register
			case name == "{d}":
				text += "; " + m.save(name, l.word)
			default:
				text = m.restore(name, l.word) + "; " + text
			}
			numbers = append(numbers, name, strconv.Itoa(register))
		}
		for line := range strings.SplitSeq(strings.NewReplacer(numbers...).Replace(text), ";") {
			if line = strings.TrimSpace(line); line != "" {
				lines = append(lines, line)
			}
		}
	}
	if m, ok := m.(x86); ok {
		lines = m.dropReloads(lines)
	}
	var out strings.Builder
	for _, line := range lines {
		if !strings.HasSuffix(line, ":") {
			out.WriteByte('\t')
		}
		fmt.Fprintln(&out, line)
	}
	return out.String(), end
}
