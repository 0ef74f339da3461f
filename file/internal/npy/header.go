// Package npy reads and writes the headers of NumPy's .npy files, and converts their elements
// to and from Go's.
package npy

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/mpipe-go/mpipe/internal/job"
)

const (
	magic = "\x93NUMPY"
	// maxHeader is a hundred times what NumPy reads by default.
	maxHeader = 1 << 20
	// alignment is that of the elements in the file.
	alignment = 64
)

// A Header describes the array of a file.
type Header struct {
	// Start is the offset of the first element.
	Start   int64
	Fortran bool
	array   dtype
}

// Shape returns the array's extents.
func (h *Header) Shape() []int { return slices.Clone(h.array.shape) }

func (h *Header) String() string {
	return fmt.Sprintf("{'descr': %v, 'fortran_order': %s, 'shape': %s, }", &h.array, lo.Ternary(h.Fortran, "True", "False"), FormatShape(h.array.shape))
}

// NewHeader describes a row-major array of a Go type, and returns the bytes that its file begins
// with. If the type is an array, its axes follow the others.
func NewHeader(t reflect.Type, extents []int) (h *Header, encoded []byte, err error) {
	h = new(Header)
	if h.array, err = dtypeOf(t, true); err != nil {
		return nil, nil, job.Errorf(job.ErrArgument, "%w", err)
	}
	h.array.shape = slices.Concat(extents, h.array.shape)
	text, major, lengthBytes := h.String(), byte(1), 2
	if len(text)+2*alignment >= 1<<16 {
		major, lengthBytes = 2, 4
	}
	before := len(magic) + 2 + lengthBytes
	text += strings.Repeat(" ", alignment-1-(before+len(text))%alignment) + "\n"
	if len(text) > maxHeader || h.array.size == 0 || h.array.bytes() > maxBytes {
		return nil, nil, job.Errorf(job.ErrArgument, "an array of %v of %.100s is too large, or its elements have no fields or too many", extents, t)
	}
	encoded = binary.LittleEndian.AppendUint32(append([]byte(magic), major, 0), uint32(len(text)))[:before]
	h.Start = int64(before + len(text))
	return h, append(encoded, text...), nil
}

// ReadHeader reads that of a file of some size, and checks that all the elements are there.
func ReadHeader(r io.ReaderAt, size int64) (*Header, error) {
	text, start, err := readText(r, size)
	if err != nil {
		return nil, err
	}
	h := &Header{Start: start}
	switch err := h.parse(text); {
	case errors.Is(err, errPickled):
		return nil, job.Errorf(job.ErrArgument, "%w", err)
	case err != nil:
		return nil, job.Errorf(job.ErrArgument, "its header is damaged: %w", err)
	case int64(h.array.bytes()) > size-start:
		return nil, job.Errorf(io.ErrUnexpectedEOF, "it is cut short: %d bytes follow its header, too few for shape %.200s of %d-byte elements", size-start, FormatShape(h.array.shape), h.array.size)
	}
	return h, nil
}

// readText returns the header's dictionary as UTF-8, and where it ends.
func readText(r io.ReaderAt, size int64) (text string, end int64, err error) {
	cut := job.Errorf(io.ErrUnexpectedEOF, "it is cut short: its %d bytes end within the header", size)
	var prefix [len(magic) + 6]byte
	known := prefix[:min(size, int64(len(prefix)))]
	if _, err := r.ReadAt(known, 0); err != nil {
		return "", 0, err
	}
	major, start, length := prefix[6], int64(12), int64(binary.LittleEndian.Uint32(prefix[8:]))
	if major == 1 {
		start, length = 10, length%(1<<16)
	}
	switch {
	case bytes.HasPrefix(known, []byte("PK")):
		return "", 0, job.Errorf(job.ErrArgument, "it is a zip archive, as .npz files are: unpack it first")
	case !strings.HasPrefix(magic, string(known[:min(len(known), len(magic))])):
		return "", 0, job.Errorf(job.ErrArgument, "it is not a .npy file")
	case len(known) < len(prefix):
		return "", 0, cut
	case major < 1 || major > 3:
		return "", 0, job.Errorf(job.ErrArgument, "it is in version %d of the format, and mpipe reads 1 to 3", major)
	case length > maxHeader:
		return "", 0, job.Errorf(job.ErrArgument, "its header has %d bytes, and the limit is %d", length, maxHeader)
	case start+length > size:
		return "", 0, cut
	}
	raw := make([]byte, length)
	if _, err := r.ReadAt(raw, start); err != nil || major == 3 {
		return string(raw), start + length, err
	}
	// The earlier versions are in Latin-1.
	return string(lo.Map(raw, func(b byte, _ int) rune { return rune(b) })), start + length, nil
}

func (h *Header) parse(text string) error {
	all, _, err := parseLiteral(text, 0)
	if err != nil {
		return err
	}
	order := all.get("fortran_order").text
	if h.Fortran = order == "True"; !h.Fortran && order != "False" {
		return errors.New("its fortran_order is neither True nor False")
	}
	if h.array, err = parseDtype(all.get("descr")); err == nil {
		h.array.shape, err = all.get("shape").extents()
	}
	return err
}
