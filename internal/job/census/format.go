package census

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"iter"
	"math/bits"
	"slices"
	"sort"
	"strings"
)

// This file reads what debug.WriteHeapDump writes. The format is described at
// https://go.dev/s/go15heapdump.

const (
	dumpHeader = "go1.7 heap dump\n"
	wordSize   = bits.UintSize / 8
)

// The kinds of record that matter here.
const (
	tagEOF       = 0
	tagObject    = 1
	tagGoroutine = 4
	tagFrame     = 5
	tagData      = 12
	tagBSS       = 13
	tagDefer     = 14
	tagMemProf   = 16
)

// skippedRecords gives the layout of the other kinds, for [reader.skip].
var skippedRecords = map[uint64]string{
	2:  "sn",                          // other root
	3:  "nnsn",                        // type
	6:  "nnnnssn",                     // parameters
	7:  "nnnnn",                       // finalizer
	8:  "nn",                          // itab
	9:  "nnn",                         // thread
	10: strings.Repeat("n", 24+256+1), // runtime.MemStats
	11: "nnnnn",                       // queued finalizer
	15: "nnnnnn",                      // panic
	17: "nn",                          // allocation sample
}

// Two of the statuses of a goroutine.
const (
	statusSyscall = 3
	statusWaiting = 4
)

var errFormat = errors.New("the heap dump is cut short, or in an unknown format")

// A dump is an index to a heap dump.
type dump struct {
	file []byte
	// objects has the heap's objects and the segments, by address.
	objects []block
	// segments has the addresses of the blocks that hold package variables.
	segments   []uint64
	goroutines []*stack
}

// A block is a piece of the dumped memory: an object, a segment or a frame. It
// holds offsets into the file and no pointers, since there may be millions.
type block struct {
	addr, size uint64
	// contents locates the memory, and fields the list of its pointers' offsets.
	contents, fields int
}

// A stack is one goroutine of the dump.
type stack struct {
	// descriptor is the address of the runtime's record of the goroutine.
	descriptor uint64
	id         ID
	status     uint64
	system     bool
	waitReason string
	// frames and funcs run from the innermost call outward.
	frames []block
	funcs  []Func
	// closures has the functions that the goroutine is to start or has deferred.
	closures []uint64
}

func parse(file []byte) (*dump, error) {
	if !bytes.HasPrefix(file, []byte(dumpHeader)) {
		return nil, errFormat
	}
	d, r := &dump{file: file}, &reader{file: file, at: len(dumpHeader)}
	g := new(stack) // frames and deferred calls follow their goroutine
	for {
		switch tag := r.number(); tag {
		case tagEOF:
			if r.failed || r.at != len(file) {
				return nil, errFormat
			}
			slices.SortFunc(d.objects, func(a, b block) int { return cmp.Compare(a.addr, b.addr) })
			return d, nil
		case tagObject, tagData, tagBSS:
			b := r.memory(r.number())
			b.fields = r.fields(b.size)
			d.objects = append(d.objects, b)
			if tag != tagObject {
				d.segments = append(d.segments, b.addr)
			}
		case tagGoroutine:
			g = r.goroutine()
			d.goroutines = append(d.goroutines, g)
		case tagFrame:
			r.frame(g)
		case tagDefer:
			r.skip("nnnn")
			g.closures = append(g.closures, r.number())
			r.skip("nn")
		case tagMemProf:
			r.skip("nn")
			for frames := r.number(); frames > 0 && !r.failed; frames-- {
				r.skip("ssn")
			}
			r.skip("nn")
		default:
			layout, known := skippedRecords[tag]
			r.failed = r.failed || !known
			r.skip(layout)
		}
	}
}

// findBlock returns the index of the block that holds addr, or -1. The blocks are in order of address.
func findBlock(blocks []block, addr uint64) int {
	i := sort.Search(len(blocks), func(i int) bool { return blocks[i].addr > addr }) - 1
	if i < 0 || addr-blocks[i].addr >= blocks[i].size {
		return -1
	}
	return i
}

// find returns the index of the object that holds addr, or -1.
func (d *dump) find(addr uint64) int { return findBlock(d.objects, addr) }

// word returns the word at an offset in b.
func (d *dump) word(b block, offset uint64) uint64 {
	memory := d.file[b.contents+int(offset):]
	if wordSize == 4 {
		return uint64(binary.NativeEndian.Uint32(memory))
	}
	return binary.NativeEndian.Uint64(memory)
}

// pointerOffsets yields the offset of each pointer in b.
func (d *dump) pointerOffsets(b block) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		r := reader{file: d.file, at: b.fields}
		for r.number() != 0 && yield(r.number()) {
		}
	}
}

// pointers yields the offset and the value of each pointer in b that is not nil.
func (d *dump) pointers(b block) iter.Seq2[uint64, uint64] {
	return func(yield func(offset, addr uint64) bool) {
		for offset := range d.pointerOffsets(b) {
			if addr := d.word(b, offset); addr != 0 && !yield(offset, addr) {
				return
			}
		}
	}
}

func (d *dump) appendPointers(addrs []uint64, b block) []uint64 {
	for _, addr := range d.pointers(b) {
		addrs = append(addrs, addr)
	}
	return addrs
}

// A reader decodes the numbers and strings of a dump. Once it has failed it
// returns zeros, which end every list.
type reader struct {
	file   []byte
	at     int
	failed bool
}

func (r *reader) number() uint64 {
	n, length := binary.Uvarint(r.file[r.at:])
	if r.failed = r.failed || length <= 0; r.failed {
		return 0
	}
	r.at += length
	return n
}

func (r *reader) bytes() []byte {
	length := r.number()
	if r.failed = r.failed || length > uint64(len(r.file)-r.at); r.failed {
		return nil
	}
	r.at += int(length)
	return r.file[r.at-int(length) : r.at]
}

// skip passes a number for each n in layout, and a string for each s.
func (r *reader) skip(layout string) {
	for _, kind := range layout {
		if kind == 's' {
			r.bytes()
		} else {
			r.number()
		}
	}
}

// memory reads the contents of the block at addr.
func (r *reader) memory(addr uint64) block {
	size := len(r.bytes())
	return block{addr: addr, size: uint64(size), contents: r.at - size}
}

// fields checks a block's list of pointers, and returns where it begins.
func (r *reader) fields(blockSize uint64) int {
	start := r.at
	for r.number() != 0 {
		if offset := r.number(); offset >= blockSize || blockSize-offset < wordSize {
			r.failed = true
		}
	}
	return start
}

func (r *reader) goroutine() *stack {
	g := &stack{descriptor: r.number()}
	r.skip("n")
	g.id = ID(r.number())
	r.skip("n")
	g.status, g.system = r.number(), r.number() != 0
	r.skip("nn")
	g.waitReason = string(r.bytes())
	g.closures = []uint64{r.number()}
	r.skip("nnn")
	return g
}

func (r *reader) frame(g *stack) {
	addr := r.number()
	r.skip("nn")
	b := r.memory(addr)
	r.skip("nnn")
	g.funcs = append(g.funcs, Func(r.bytes()))
	b.fields = r.fields(b.size)
	g.frames = append(g.frames, b)
}
