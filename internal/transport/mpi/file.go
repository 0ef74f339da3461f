package mpi

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"runtime"
	"sync"
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/dl"
	"github.com/mpipe-go/mpipe/internal/libmpi"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// A file is an MPI_File of one process. Ranks open theirs apart, since MPI's collective calls
// on files may hang, or give wrong counts, when one rank fails.
type file struct {
	e      *engine
	handle uintptr
	system *os.File
	// readOnly files are ones that MPI refuses to sync.
	readOnly bool
}

// filePiece keeps a count within a C int.
const filePiece = 1 << 30

// selfMu orders the calls that are collective on MPI_COMM_SELF.
var selfMu sync.Mutex

// OpenFile gives MPI the descriptor's name in /proc, not the user's. MPI would read a colon in
// that as the name of a driver, and would put files of its own beside it.
func (l *link) OpenFile(system *os.File, flag int) (transport.File, error) {
	e, f := l.e, &file{e: l.e, system: system}
	if e.FileOpen == 0 {
		return nil, fmt.Errorf("%s was built without MPI-IO", e.File)
	}
	mode := map[int]string{os.O_RDONLY: "RDONLY", os.O_WRONLY: "WRONLY", os.O_RDWR: "RDWR"}[flag&(os.O_WRONLY|os.O_RDWR)]
	f.readOnly = mode == "RDONLY"
	name := fmt.Appendf(nil, "/proc/self/fd/%d\x00", system.Fd())
	selfMu.Lock()
	defer selfMu.Unlock()
	return f, e.Check(e.FileOpen.Call(e.Constant("MPI_COMM_SELF"), uintptr(unsafe.Pointer(&name[0])),
		e.Constant("MPI_MODE_"+mode), e.Constant("MPI_INFO_NULL"), uintptr(unsafe.Pointer(&f.handle))))
}

func (f *file) ReadAt(p []byte, offset int64) (int, error) {
	return f.transfer(f.e.FileReadAt, f.system.ReadAt, p, offset)
}

func (f *file) WriteAt(p []byte, offset int64) (int, error) {
	return f.transfer(f.e.FileWriteAt, f.system.WriteAt, p, offset)
}

// transfer moves all of p by MPI's function. Where that stops short, the system's call says why:
// Open MPI reports a full disk as a success that wrote less.
func (f *file) transfer(function dl.Func, system func([]byte, int64) (int, error), p []byte, offset int64) (done int, err error) {
	e, status := f.e, newBuffers[libmpi.Status]()
	defer runtime.KeepAlive(p)
	for done < len(p) {
		rest, at := p[done:], offset+int64(done)
		err := e.Check(e.call(function, f.handle, uintptr(at), uintptr(mem.Start(rest)), uintptr(min(len(rest), filePiece)), e.types.Byte, uintptr(unsafe.Pointer(status))))
		_, _, n := e.types.Message(status)
		if err != nil || n <= 0 {
			_, cause := system(rest, at)
			return done, cmp.Or(cause, err, io.ErrNoProgress)
		}
		done += n
	}
	return done, nil
}

func (f *file) Sync() error {
	var err error
	if !f.readOnly {
		err = f.e.Check(f.e.call(f.e.FileSync, f.handle))
	}
	// Not every library passes on what fsync reports.
	return cmp.Or(f.system.Sync(), err)
}

func (f *file) Close() error {
	selfMu.Lock()
	defer selfMu.Unlock()
	err := f.e.Check(f.e.FileClose.Call(uintptr(unsafe.Pointer(&f.handle))))
	return cmp.Or(f.system.Close(), err)
}
