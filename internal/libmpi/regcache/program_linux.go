package regcache

import (
	"debug/elf"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/mpipe-go/mpipe/internal/dl"
)

// programData returns the executable's segments, which hold its global
// variables and stay mapped. It reads their headers where the kernel mapped them.
func programData() (segments []extent) {
	const atPHDR, atPHNUM = 3, 5
	auxv, _ := unix.Auxv() // without it, global variables are only slower to send
	values := map[uintptr]uintptr{}
	for _, entry := range auxv {
		values[entry[0]] = entry[1]
	}
	var bias uintptr
	for _, h := range unsafe.Slice((*elf.Prog64)(dl.Pointer(values[atPHDR])), values[atPHNUM]) {
		switch elf.ProgType(h.Type) {
		case elf.PT_PHDR: // it comes before those that are loaded
			bias = values[atPHDR] - uintptr(h.Vaddr)
		case elf.PT_LOAD:
			segments = append(segments, extent{bias + uintptr(h.Vaddr), bias + uintptr(h.Vaddr+h.Memsz)})
		}
	}
	return segments
}
