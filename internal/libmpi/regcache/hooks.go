package regcache

import "github.com/mpipe-go/mpipe/internal/dl"

// libraryHooks returns a function that makes every cache in the process drop
// the registrations of an extent, and leaves the memory as it is.
//
// It calls libc's munmap with an odd address. Each library's hook tells its cache
// first, and then passes the call on to the kernel, which refuses an address that
// is not on a page boundary. These are the hooks:
//
//   - UCX patches munmap with ucm_munmap. With UCX_MEM_MMAP_HOOK_MODE=reloc it
//     patches the callers instead, which misses ours, so we also call its public
//     ucm_vm_munmap.
//   - libfabric's memhooks monitor patches it with ofi_intercept_munmap. Its
//     userfaultfd and kdreg2 monitors hear of Go's releases from the kernel.
//   - Open MPI's patcher patches it with intercept_munmap, which tells Open MPI's
//     own cache, UCX's and libfabric's. Open MPI exits if the address is the start
//     of a registration in use, which an odd address never is.
//   - MVAPICH 2 defines munmap itself, and has no hook in madvise. It caches only
//     if it is linked or preloaded, and then its munmap is the one that we find.
//     MVAPICH 3 and 4 use the caches of libfabric and UCX.
//
// An even first byte is left out, since the byte before it may be on the page of
// another buffer. Libraries copy a message of one byte, and do not register it.
func libraryHooks() func(extent) {
	munmap := dl.Func(dl.Global("munmap"))
	ucx := dl.Func(dl.Loaded("libucm.so.0", "ucm_vm_munmap"))
	return func(e extent) {
		odd := e.start | 1
		bytes := max(e.end-odd, 1)
		munmap.Invoke(odd, bytes)
		if ucx != 0 {
			ucx.Invoke(odd, bytes)
		}
	}
}
