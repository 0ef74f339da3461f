package npy

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/mpipe-go/mpipe/internal/job"
)

// A Codec converts between the records of a file and the elements of a Go type.
type Codec struct {
	// Extents are the array's, without the axes of an element that is itself an array.
	Extents []int
	// RecordSize is the bytes of one element in one plane.
	RecordSize int
	// Planes has where each plane's record goes in an element. The file has a whole array of
	// records for each. There are several only for elements that are arrays, in Fortran order.
	Planes []int

	elementSize int
	moves       []move
}

// A move is some bytes that are in both a record and an element.
type move struct {
	inRecord, inElement, size int
	// reversed says that their order differs.
	reversed bool
}

// Codec fails unless the file's elements have the numbers that a Go type has. Fields are paired by
// name, and if need be whatever its case. Their order, padding and byte order may differ.
func (h *Header) Codec(t reflect.Type) (*Codec, error) {
	element, err := dtypeOf(t, false)
	if err != nil {
		return nil, job.Errorf(job.ErrArgument, "%w", err)
	}
	c, record := &Codec{elementSize: int(t.Size()), Planes: []int{0}}, h.array
	axes := len(record.shape) - len(element.shape)
	if axes < 0 || !slices.Equal(record.shape[axes:], element.shape) {
		return nil, job.Errorf(job.ErrMismatch, "its shape is %.200s, but elements of %v need one that ends in %s", FormatShape(record.shape), t, FormatShape(element.shape))
	}
	c.Extents, record.shape = record.shape[:axes], record.shape[axes:]
	if h.Fortran {
		c.Planes = columnMajorOffsets(element.shape, element.size)
		record.shape, element.shape = nil, nil
	}
	if err := c.pair(field{dtype: record}, field{name: t.String(), dtype: element}); err != nil {
		return nil, job.Errorf(job.ErrMismatch, "%w", err)
	}
	c.RecordSize = record.bytes()
	return c, nil
}

// columnMajorOffsets lists where the items of a row-major array lie, with the first index changing fastest.
func columnMajorOffsets(shape []int, size int) []int {
	offsets := []int{0}
	for _, n := range slices.Backward(shape) {
		offsets = lo.FlatMap(offsets, func(offset, _ int) []int { return lo.RangeWithSteps(offset, offset+n*size, size) })
		size *= n
	}
	return offsets
}

// pair adds the moves between a part of a record and one of an element, whose name is its whole path.
func (c *Codec) pair(stored, wanted field) error {
	if stored.code != wanted.code || !slices.Equal(stored.shape, wanted.shape) || len(stored.fields) != len(wanted.fields) {
		return fmt.Errorf("it has %.300s where %s needs %s", describe(stored.dtype), wanted.name, describe(wanted.dtype))
	}
	for i := range lo.Product(wanted.shape) {
		inRecord, inElement := stored.offset+i*stored.size, wanted.offset+i*wanted.size
		if wanted.code != "" {
			parts := lo.Ternary(wanted.code[0] == 'c', 2, 1)
			for part, size := 0, wanted.size/parts; part < parts; part++ {
				c.add(move{inRecord + part*size, inElement + part*size, size, stored.swapped})
			}
		}
		unused := slices.Clone(stored.fields)
		for _, w := range wanted.fields {
			at := slices.IndexFunc(unused, func(s field) bool { return s.name == w.name })
			if at < 0 {
				at = slices.IndexFunc(unused, func(s field) bool { return strings.EqualFold(s.name, w.name) })
			}
			if at < 0 {
				return fmt.Errorf("it has %.300s, with no field for %s.%s: a tag such as `npy:\"x\"` gives another name", &stored.dtype, wanted.name, w.name)
			}
			s := unused[at]
			s.offset, w.offset, w.name, unused = inRecord+s.offset, inElement+w.offset, wanted.name+"."+w.name, slices.Delete(unused, at, at+1)
			if err := c.pair(s, w); err != nil {
				return err
			}
		}
	}
	return nil
}

func describe(d dtype) string {
	if len(d.shape) > 0 {
		return FormatShape(d.shape) + " of " + d.String()
	}
	return d.String()
}

// add joins a move to the last one if it can.
func (c *Codec) add(m move) {
	if n := len(c.moves); n > 0 {
		last := &c.moves[n-1]
		if !last.reversed && !m.reversed && last.inRecord+last.size == m.inRecord && last.inElement+last.size == m.inElement {
			last.size += m.size
			return
		}
	}
	c.moves = append(c.moves, m)
}

// IsIdentity reports whether a record is an element as it is.
func (c *Codec) IsIdentity() bool {
	return c.RecordSize == c.elementSize && slices.Equal(c.moves, []move{{size: c.elementSize}})
}

// Decode fills one plane of some elements from as many records.
func (c *Codec) Decode(elements, records []byte, plane int) {
	for ; len(elements) > 0; elements, records = elements[c.elementSize:], records[c.RecordSize:] {
		for _, m := range c.moves {
			part := elements[c.Planes[plane]+m.inElement:][:m.size]
			if copy(part, records[m.inRecord:]); m.reversed {
				slices.Reverse(part)
			}
		}
	}
}

// Encode is the reverse of Decode, for a header from [NewHeader].
func (c *Codec) Encode(records, elements []byte) {
	for ; len(elements) > 0; elements, records = elements[c.elementSize:], records[c.RecordSize:] {
		for _, m := range c.moves {
			copy(records[m.inRecord:][:m.size], elements[m.inElement:])
		}
	}
}
