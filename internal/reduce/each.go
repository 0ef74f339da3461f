package reduce

import (
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/mem/strided"
)

// Each returns op for arrays of the given length, element by element.
func (op *Op) Each(length int) *Op {
	each := &Op{
		Code: op.Code, Name: op.Name + " on each element", Hash: op.Hash, FromUser: op.FromUser, size: length * op.size,
		Fold:   func(dst, a, b unsafe.Pointer, n int) { op.Fold(dst, a, b, n*length) },
		FoldAt: func(dst strided.Places, operands unsafe.Pointer, width int) { op.FoldAt(dst, operands, width*length) },
		Number: op.Number, Parts: length * op.Parts,
		Identity: func(dst unsafe.Pointer, n int) { op.Identity(dst, n*length) },
	}
	if op.Code != Custom && op.Code < onArrays {
		each.Code += onArrays
	}
	for i := range length {
		for _, offset := range op.padding {
			each.padding = append(each.padding, i*op.size+offset)
		}
	}
	return each
}
