package libmpi

import (
	"debug/elf"
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/dl"
)

// runExitHandlers runs the atexit handlers of the library that defines symbol,
// and no other's, so that a GPU driver stays usable. Go never runs any, and
// MPICH 5 takes leave of its launcher in one. A library's handlers are filed
// under its __dso_handle: a hidden word of its data that points to itself.
// The library is never unloaded, so its memory stays mapped.
func runExitHandlers(symbol string) {
	var info struct{ file, base, name, address uintptr }
	if dl.Func(dl.Global("dladdr")).Call(dl.Global(symbol), uintptr(unsafe.Pointer(&info))) == 0 {
		return
	}
	finalize := dl.Func(dl.Global("__cxa_finalize"))
	header := (*elf.Header64)(dl.Pointer(info.base))
	if header.Type != uint16(elf.ET_DYN) {
		return
	}
	for _, segment := range unsafe.Slice((*elf.Prog64)(dl.Pointer(info.base+uintptr(header.Phoff))), header.Phnum) {
		if segment.Type != uint32(elf.PT_LOAD) || segment.Flags&uint32(elf.PF_W) == 0 {
			continue
		}
		start := info.base + uintptr(segment.Vaddr)
		for word := (start + 7) &^ 7; word+8 <= start+uintptr(segment.Filesz); word += 8 {
			if *(*uintptr)(dl.Pointer(word)) == word {
				finalize.Call(word)
			}
		}
	}
}
