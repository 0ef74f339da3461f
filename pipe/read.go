package pipe

import (
	"fmt"

	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
)

// Read calls f once with the elements of r in logical order, and returns its
// error. T is their type, or byte for the bytes of elements of any type.
//
// Contiguous host memory is shown where it lies. Strided or device memory is
// first copied to pooled memory, once the device's work on it is done. So f must
// neither change the slice nor keep it. Read does not release r.
//
// A stage reads what is sent in its SendRegion. To see what was received, it
// keeps the region from its RecvRegion and reads a [Region.Prefix] in its Commit.
func Read[T any](r Region, f func([]T) error) error {
	from, want := r.raw, elem.Of[T]()
	switch {
	case from.Len == 0:
		return f(nil)
	case from.Elem.Err != nil:
		return fmt.Errorf("pipe: Read: %w", from.Elem.Err)
	case want != from.Elem && want != elem.Byte:
		return fmt.Errorf("pipe: Read: the elements are %s, not %s: read them as that, or as byte", from.Elem.Name, want.Name)
	case !from.Plain():
		packed, err := mem.HostCopy(&from)
		if err != nil {
			return fmt.Errorf("pipe: Read: %w", err)
		}
		defer packed.Return()
		from = packed
	}
	from.Len = want.Count(from.Size())
	return f(mem.Slice[T](&from))
}
