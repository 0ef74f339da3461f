// Package exact encodes, decodes and hashes Go values without loss, by a plan
// that is compiled once for each type.
//
// A message is a checksum of what follows, the type's fingerprint, a form, and
// a body. Most values are trees: no two references in them reach the same
// memory, so each target is written where it is referred to. The encoder finds
// out as it goes. If memory is shared, or the tree is too deep to recurse
// over, it starts again in the graph form, which lists the blocks of memory
// and writes each reference as a block and an offset.
package exact

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/zeebo/xxh3"
)

// MaxDepth bounds recursion. Pointers, slices and maps nest without limit in
// the graph form, so only interfaces that hold one another by value meet it.
const MaxDepth = 10_000

// The kinds of failure.
var (
	ErrUnsupported = errors.New("cannot travel")
	ErrType        = errors.New("the message is of another type")
	ErrCorrupt     = errors.New("the message is truncated or corrupt")
)

const (
	sumSize    = 8
	headerSize = sumSize + 8 + 1
)

// A form is a layout of the body, and a mode of the walks that write and read it.
type form byte

const (
	tree form = iota
	graph
	// survey is never sent. It is the first walk of the graph form, which finds the
	// blocks.
	survey
)

var order = binary.LittleEndian

// Encode adds the message for the value that ptr points at to out.
func Encode(out *Buffer, ptr any) error {
	p, at := pointee(ptr)
	start := out.n
	e := encoders.Get().(*encoder)
	e.Buffer = *out
	err := e.message(p, at, tree)
	if err != nil && (errors.Is(err, errShared) || errors.Is(err, errDeep)) {
		e.n = start
		err = e.message(p, at, graph)
	}
	*out, e.Buffer = e.Buffer, Buffer{}
	encoders.Put(e)
	if err != nil {
		out.n = start
		return explain(err, p, at)
	}
	message := out.data[start:out.n]
	order.PutUint64(message, xxh3.Hash(message[sumSize:]))
	return nil
}

// Decode fills the zero value that ptr points at, and keeps no part of data.
// After a failure that value is partly filled.
func Decode(data []byte, ptr any) error {
	p, at := pointee(ptr)
	if len(data) < headerSize || order.Uint64(data) != xxh3.Hash(data[sumSize:]) {
		return fmt.Errorf("%w: its %d bytes do not match their checksum; was it sent with ser.Serialize?", ErrCorrupt, len(data))
	}
	if sent := order.Uint64(data[sumSize:]); sent != p.identity().fingerprint {
		return wrongType(sent, p)
	}
	d := decoders.Get().(*decoder)
	err := d.message(p, at, form(data[headerSize-1]), data[headerSize:])
	decoders.Put(d)
	return err
}

func wrongType(sent uint64, want *plan) error {
	name := nameOf(sent)
	if name == "" {
		name = "a type with another name or other fields"
	}
	return fmt.Errorf("%w: it holds %s, and this rank expects %s", ErrType, name, want.typ)
}

// A bailout is the panic that ends a walk with an error. It keeps error checks out
// of the inner loops.
type bailout struct{ err error }

func fail(err error) { panic(bailout{err}) }

// caught returns the error of a recovered bailout, and passes other panics on.
func caught(recovered any) error {
	if recovered == nil {
		return nil
	}
	b, ok := recovered.(bailout)
	if !ok {
		panic(recovered)
	}
	return b.err
}
