// Package nccl calls NVIDIA's library of collectives, loaded at run time. All but [Load] and
// [Comm.Destroy] must be called on a locked thread, on which the GPU's context is current.
package nccl

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"sync"
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/dl"
)

// Setting names the variable that gives the library's path, or "off".
const Setting = "MPIPE_NCCL"

// ErrAbsent means that there is no library, or that the user has asked for none.
var ErrAbsent = errors.New("NCCL is not in use")

var api struct {
	uniqueID, initRank, destroy, abort, asyncError, errorString, lastError dl.Func
	groupStart, groupEnd, send, recv                                       dl.Func
	broadcast, allGather, reduce, allReduce, reduceScatter                 dl.Func
}

// Load loads the library, which must be of release 2.23 or later.
var Load = sync.OnceValue(func() error {
	path := os.Getenv(Setting)
	if path == "off" {
		return ErrAbsent
	}
	lib, err := dl.Open(cmp.Or(path, "libnccl.so.2"))
	if err == nil {
		err = lib.Bind(map[string]*dl.Func{
			// Unlike ncclCommInitRank, this takes its ID by address.
			"ncclCommInitRankScalable": &api.initRank, "ncclGetUniqueId": &api.uniqueID,
			"ncclCommDestroy": &api.destroy, "ncclCommAbort": &api.abort, "ncclCommGetAsyncError": &api.asyncError,
			"ncclGetErrorString": &api.errorString, "ncclGetLastError": &api.lastError,
			"ncclGroupStart": &api.groupStart, "ncclGroupEnd": &api.groupEnd, "ncclSend": &api.send, "ncclRecv": &api.recv,
			"ncclBroadcast": &api.broadcast, "ncclAllGather": &api.allGather,
			"ncclReduce": &api.reduce, "ncclAllReduce": &api.allReduce, "ncclReduceScatter": &api.reduceScatter,
		})
	}
	switch {
	case err == nil:
		return nil
	case path == "":
		return ErrAbsent
	}
	return fmt.Errorf("%s: %w", Setting, err)
})

func check(call string, result uintptr) error {
	if int32(result) == 0 {
		return nil
	}
	text := dl.String(api.errorString.Call(result))
	if detail := dl.String(api.lastError.Call(0)); detail != "" {
		text += ": " + detail
	}
	return fmt.Errorf("%s: %s; %s=off does without NCCL", call, text, Setting)
}

// An ID brings the ranks of one communicator together.
type ID [16]uint64

// NewID is called by one of those ranks.
func NewID() (id ID, err error) {
	err = check("ncclGetUniqueId", api.uniqueID.Call(uintptr(unsafe.Pointer(&id))))
	return id, err
}

// A Comm is a communicator. One goroutine at a time may use it.
type Comm struct {
	handle uintptr
	// state is where NCCL writes its asynchronous error. A Comm is on the heap, where it does not move.
	state int32
}

// Join returns when all the ranks have called it.
func Join(id ID, rank, size int) (*Comm, error) {
	c := new(Comm)
	return c, check("ncclCommInitRankScalable",
		api.initRank.Call(uintptr(unsafe.Pointer(&c.handle)), uintptr(size), uintptr(rank), 1, uintptr(unsafe.Pointer(&id)), 0))
}

// Err returns any failure of the work that is under way, such as a lost connection.
func (c *Comm) Err() error {
	result := api.asyncError.Invoke(c.handle, uintptr(unsafe.Pointer(&c.state)))
	return check("NCCL", cmp.Or(uintptr(int32(result)), uintptr(c.state)))
}

// Abort ends the work that is under way, and frees c.
func (c *Comm) Abort() { api.abort.Invoke(c.handle) }

// Destroy frees c, which is idle. All its ranks call it.
func (c *Comm) Destroy() error { return check("ncclCommDestroy", api.destroy.Invoke(c.handle)) }
