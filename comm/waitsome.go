package comm

import (
	"errors"
	"slices"
)

// WaitSome waits for one of the pending requests, as [WaitAny] does, and completes all that are
// ready by then. It returns their indices in ascending order, in dst if that has the capacity, and
// their errors joined. Wait then gives each one's own result at once. There is no index if no request
// is pending, or if the context has ended.
func WaitSome(dst []int, reqs ...*Request) ([]int, error) {
	if i, err := waitForOne(reqs); i < 0 {
		return dst[:0], err
	}
	return TestSome(dst, reqs...)
}

// TestSome is [WaitSome] without the wait.
func TestSome(dst []int, reqs ...*Request) (indices []int, all error) {
	progress(reqs)
	indices = dst[:0]
	for i, r := range reqs {
		if r.isOver() {
			if _, err := r.Wait(); err != nil {
				all = errors.Join(all, err)
			}
			indices = append(indices, i)
		}
	}
	return indices, all
}

// TestAny is [WaitAny] without the wait. The index is −1 if no pending request is ready.
func TestAny(reqs ...*Request) (int, Status, error) {
	progress(reqs)
	i := slices.IndexFunc(reqs, (*Request).isOver)
	if i < 0 {
		return -1, Status{}, nil
	}
	status, err := reqs[i].Wait()
	return i, status, err
}

// TestAll reports whether all the requests are ready, and if so completes them as [WaitAll] does.
// Otherwise it completes none.
func TestAll(reqs ...*Request) (done bool, err error) {
	for _, r := range reqs {
		if !r.poll() {
			return false, nil
		}
	}
	return true, WaitAll(reqs...)
}

// progress moves messages along, unless some request is over already.
func progress(reqs []*Request) {
	if !slices.ContainsFunc(reqs, (*Request).isOver) {
		anyPending(reqs).poll()
	}
}

// isOver reports whether the request is pending, but its Wait would not block.
func (r *Request) isOver() bool { return r.isPending() && (r.op.ready() || r.op.common().stopped()) }
