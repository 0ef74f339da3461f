package device

import (
	"fmt"
	"sync"
)

// A Workspace is device memory that a queue keeps for a library's kernels, such
// as the partial sums between the two passes of a reduction.
type Workspace struct {
	mu  sync.Mutex
	mem *memory
}

// Workspace lends at least the given bytes, until [Workspace.Release]. Each
// owner, a name such as "batch.Dot", has memory of its own, and a second
// borrower waits for the first. The memory is zero when it is new or has grown,
// and otherwise holds what the owner's kernels left there. Once it is large
// enough, borrowing allocates nothing. Host has no workspaces.
func (q *Queue[B]) Workspace(owner string, bytes int) (*Workspace, error) {
	if q.core.device == nil || bytes < 0 || bytes > maxElements {
		var backend B
		return nil, fmt.Errorf("device: Workspace: cannot lend %d bytes on %v", bytes, backend)
	}
	q.mu.Lock()
	w := q.workspaces[owner]
	if w == nil {
		w = new(Workspace)
		q.workspaces[owner] = w
	}
	q.mu.Unlock()
	w.mu.Lock()
	if w.mem == nil || w.mem.block.Size < bytes {
		if w.mem != nil {
			w.mem.discard()
		}
		var err error
		if w.mem, err = q.allocate(roundUp(bytes)); err != nil {
			w.mu.Unlock()
			return nil, wrap("Workspace", err)
		}
	}
	return w, nil
}

// Arg passes the workspace to a VIEW(T, name) of a kernel, from its element of
// type T at index offset.
func (w *Workspace) Arg(offset int) Arg { return Arg{mem: w.mem, words: [2]uint64{uint64(offset)}} }

// Release ends the loan. Call it as soon as the kernels are queued: the next
// borrower's run after them.
func (w *Workspace) Release() { w.mu.Unlock() }
