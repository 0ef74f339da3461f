package device

import (
	"unique"
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/bridge"
	"github.com/mpipe-go/mpipe/internal/mem"
)

// These give packages kernel/launch and views what they need to run generated kernels.
func init() {
	bridge.Prelude = prelude
	bridge.GeneratedKernel = func(kernel unsafe.Pointer, source, ptx, name string) {
		*(*Kernel)(kernel) = Kernel{unique.Make(kernelID{unique.Make(Program{source, ptx}), name, true})}
	}
	bridge.WordsArg = func(arg unsafe.Pointer, words []uint64) {
		*(*Arg)(arg) = Arg{size: 8 * len(words), rare: &rareArg{words: words}}
	}
	bridge.MemoryArg = func(arg, m unsafe.Pointer, offset int) {
		a := (*Arg)(arg)
		a.mem, a.words[0] = (*memory)(m), uint64(offset)
	}
	bridge.FaultRecordArg = func(arg unsafe.Pointer) { *(*Arg)(arg) = Arg{size: 8, rare: faultRecordArg} }
	bridge.DeviceOf = func(m unsafe.Pointer) mem.Device { return (*memory)(m) }
	bridge.MemoryOf = func(d mem.Device, queue any) unsafe.Pointer {
		if m, ok := d.(*memory); ok && m.owner == queue {
			return unsafe.Pointer(m)
		}
		return nil
	}
	bridge.Locate = func(d mem.Device) (unsafe.Pointer, string, int) {
		if m, ok := d.(*memory); ok {
			return unsafe.Pointer(m), m.queue.device.backend, m.queue.device.ordinal
		}
		return nil, "", 0
	}
	bridge.WorkspaceMemory = func(workspace unsafe.Pointer) unsafe.Pointer {
		return unsafe.Pointer((*Workspace)(workspace).mem)
	}
}
