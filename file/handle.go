package file

import (
	"errors"
	"io"
	"os"

	"github.com/mpipe-go/mpipe/internal/compound"
	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// A handle is one rank's access to a file, through its transport.
type handle struct {
	transport.File
	system *os.File
	// access is os.O_RDONLY, os.O_WRONLY or os.O_RDWR.
	access int
}

// open gives each rank a handle. Rank 0 goes first, and alone creates or truncates the file.
func (g group) open(name string, flag int) (h *handle, err error) {
	open := func(flag int) (err error) {
		h, err = openHandle(compound.Impl.Link(g.Comm), name, flag)
		return err
	}
	if err = g.onRoot(func() error { return open(flag) }); err == nil {
		if g.Rank() != 0 {
			err = open(flag &^ (os.O_CREATE | os.O_EXCL | os.O_TRUNC))
		}
		err = g.firstError(err)
	}
	if err != nil && h != nil {
		_ = h.Close() // nothing has been written
	}
	return h, err
}

func openHandle(link any, name string, flag int) (*handle, error) {
	// Opening a named pipe would wait for its other end.
	if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() {
		return nil, badArgument("%s is not a regular file", name)
	}
	system, err := os.OpenFile(name, flag, 0o666)
	if err != nil {
		return nil, err
	}
	h := &handle{system, system, flag & (os.O_WRONLY | os.O_RDWR)}
	if opener, ok := link.(transport.FileOpener); ok {
		if h.File, err = opener.OpenFile(system, flag); err != nil {
			return nil, errors.Join(&os.PathError{Op: "open", Path: name, Err: err}, system.Close())
		}
	}
	return h, nil
}

func (h *handle) size() (int64, error) {
	info, err := h.system.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

// need fails unless the file has some bytes from an offset on.
func (h *handle) need(bytes int, offset int64) error {
	size, err := h.size()
	if err == nil && bytes > 0 && int64(bytes) > size-offset {
		err = h.cutShort(bytes, offset, max(size-offset, 0))
	}
	return err
}

func (h *handle) cutShort(bytes int, offset, found int64) error {
	return job.Errorf(io.ErrUnexpectedEOF, "%s ends too soon: it has %d of the %d bytes from offset %d", h.system.Name(), found, bytes, offset)
}

func (h *handle) read(p []byte, offset int64) error {
	if h.access == os.O_WRONLY {
		return badArgument("%s was opened only for writing", h.system.Name())
	}
	n, err := h.ReadAt(p, offset)
	if errors.Is(err, io.EOF) {
		return h.cutShort(len(p), offset, int64(n))
	}
	return err
}

func (h *handle) write(p []byte, offset int64) error {
	if h.access == os.O_RDONLY {
		return badArgument("%s was opened only for reading", h.system.Name())
	}
	_, err := h.WriteAt(p, offset)
	return err
}

// writeChunk is write for one of the chunks of an array.
func (h *handle) writeChunk(p []byte, offset int64) error {
	defer h.startWriteback(offset, len(p))
	return h.write(p, offset)
}

// maxOffset is beyond any file, and keeps sums from overflowing.
const maxOffset = 1 << 61

func checkOffset(offset int64) error {
	if offset < 0 || offset > maxOffset {
		return badArgument("offset %d is outside 0 to 2⁶¹", offset)
	}
	return nil
}
