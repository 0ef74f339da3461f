// Package regcache keeps the registration caches of MPI libraries right about
// memory that Go manages.
//
// An RDMA card reads and writes the physical pages that a buffer had when it was
// registered. Libraries cache registrations by address, and drop one when libc
// releases its pages. Go releases pages by system calls of its own, which they
// never see, so a later slice at that address would get the old pages.
//
// Go's heap objects do not move, and the runtime releases no page that holds
// part of one. So once the registrations of a live object's bytes have been
// dropped, any that is made afterwards is right about those bytes for the rest
// of the object's life. [Refresh] drops them the first time that MPI is to see
// the bytes, and tells that object from a later one at the same address by a
// weak pointer. A buffer that is reused therefore keeps its registration,
// however many collections there are.
//
// Memory outside the heap has no such identity, and syscall.Munmap may release
// it unseen. [Release] drops its registrations after each use, unless it is
// known to be safe: see [Keep].
package regcache

import (
	"runtime"
	"slices"
	"sync"
	"unsafe"
	"weak"
)

// An extent is the addresses from start up to end.
type extent struct{ start, end uintptr }

// An object is a heap object of which MPI has seen a part.
type object struct {
	alive weak.Pointer[byte]
	// fresh runs from the object's first byte to the last that MPI has seen.
	fresh extent
}

// The caches belong to the process, so this state does too. mu is held while
// registrations are dropped, so that no other goroutine passes them to MPI first.
var (
	mu sync.Mutex
	// invalidate drops the registrations that overlap an extent. It is nil
	// unless MPI is running.
	invalidate func(extent)
	objects    = map[uintptr]*object{}
	kept       = programData()
)

// findObject returns the address of the heap object that p points into, or zero
// for any other memory. Go keeps it linkable, with this signature: see
// go.dev/issue/67401. Nothing exported can stand in for it, since weak.Make ends
// the process if it is given memory that is not Go's.
//
//go:linkname findObject runtime.findObject
func findObject(p, refBase, refOff uintptr) (base uintptr, span unsafe.Pointer, index uintptr)

// Start is called once MPI is initialized, and the function that it returns
// before MPI is finalized, which may unload the caches.
func Start() (stop func()) {
	setInvalidate(libraryHooks())
	return func() { setInvalidate(nil) }
}

func setInvalidate(f func(extent)) {
	mu.Lock()
	defer mu.Unlock()
	invalidate = f
}

// Refresh is called before MPI is given host memory to send or receive. The
// bytes lie within one allocation.
func Refresh(p unsafe.Pointer, bytes int) {
	base, _, _ := findObject(uintptr(p), 0, 0)
	if base == 0 || bytes == 0 {
		return
	}
	mu.Lock()
	defer mu.Unlock()
	o := objects[base]
	if o == nil || o.alive.Value() == nil {
		first := (*byte)(unsafe.Add(p, -int(uintptr(p)-base)))
		o = &object{weak.Make(first), extent{base, base}}
		objects[base] = o
		runtime.AddCleanup(first, collected, o)
	}
	if end := uintptr(p) + uintptr(bytes); end > o.fresh.end {
		drop(extent{o.fresh.end, end})
		o.fresh.end = end
	}
}

// collected drops the registrations of an object that is gone, which would
// otherwise keep its pages from the system. It may run after the address has
// been reused, so Refresh does not rely on it.
func collected(o *object) {
	mu.Lock()
	defer mu.Unlock()
	if objects[o.fresh.start] == o {
		delete(objects, o.fresh.start)
	}
	drop(o.fresh)
}

// Release is called when MPI has finished with host memory that a program gave it.
func Release(p unsafe.Pointer, bytes int) {
	if base, _, _ := findObject(uintptr(p), 0, 0); base != 0 || bytes == 0 {
		return
	}
	used := extent{uintptr(p), uintptr(p) + uintptr(bytes)}
	mu.Lock()
	defer mu.Unlock()
	if !slices.ContainsFunc(kept, func(k extent) bool { return k.start <= used.start && used.end <= k.end }) {
		drop(used)
	}
}

// Keep lets a block outside the heap keep its registrations between uses, until
// undo is called, which must be before the block is freed. The program's global
// variables always keep theirs.
func Keep(p unsafe.Pointer, bytes int) (undo func()) {
	block := extent{uintptr(p), uintptr(p) + uintptr(bytes)}
	mu.Lock()
	defer mu.Unlock()
	kept = append(kept, block)
	return func() {
		mu.Lock()
		defer mu.Unlock()
		kept = slices.DeleteFunc(kept, func(k extent) bool { return k == block })
		drop(block)
	}
}

func drop(e extent) {
	if invalidate != nil {
		invalidate(e)
	}
}
