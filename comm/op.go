package comm

import (
	"reflect"
	"sync"

	"github.com/mpipe-go/mpipe/internal/bridge"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
	"github.com/mpipe-go/mpipe/internal/reduce"
	"github.com/mpipe-go/mpipe/pipe"
)

// An Op is a reduction on T. The built-in ones are passed uncalled, as in
// comm.Allreduce(c, in, out, comm.Sum), so that T is inferred.
//
// A reduction gives what Go's own operator does, and the same bits on every
// rank. How floating-point terms are grouped depends on the transport, the
// length and the number of ranks; dist/algo has a sum that does not.
type Op[T any] func() Reduction[T]

// A Reduction is what an [Op] stands for.
type Reduction[T any] = pipe.Reduction[T]

// Integer is any integer type.
type Integer interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~uintptr
}

// Real is any integer or floating-point type.
type Real interface{ Integer | ~float32 | ~float64 }

// Number is any integer, floating-point or complex type.
type Number interface {
	Real | ~complex64 | ~complex128
}

// Half is a floating-point type of 16 bits. A reduction rounds to it after each operation.
type Half interface{ pipe.Float16 | pipe.BFloat16 }

// A Loc is a value and where it was found, for [MinLoc] and [MaxLoc].
type Loc[V Real] struct {
	Value V
	Index int
}

func builtin[T any](code reduce.Code) Reduction[T] {
	t := elem.Of[T]()
	if t.Kind == reflect.Struct {
		return bridge.Reduction[T](reduce.Half(code, t.Number))
	}
	return bridge.Reduction[T](reduce.Builtin(code, t.Kind))
}

// Sum is a + b. Integers wrap round.
func Sum[T Number | Half]() Reduction[T] { return builtin[T](reduce.Sum) }

// Prod is a * b.
func Prod[T Number | Half]() Reduction[T] { return builtin[T](reduce.Prod) }

// Min is min(a, b): NaN wins, and −0 is less than 0.
func Min[T Real | Half]() Reduction[T] { return builtin[T](reduce.Min) }

// Max is max(a, b): NaN wins, and 0 is more than −0.
func Max[T Real | Half]() Reduction[T] { return builtin[T](reduce.Max) }

// And is a && b.
func And[T ~bool]() Reduction[T] { return builtin[T](reduce.And) }

// Or is a || b.
func Or[T ~bool]() Reduction[T] { return builtin[T](reduce.Or) }

// Xor is a != b.
func Xor[T ~bool]() Reduction[T] { return builtin[T](reduce.Xor) }

// BitAnd is a & b.
func BitAnd[T Integer]() Reduction[T] { return builtin[T](reduce.BitAnd) }

// BitOr is a | b.
func BitOr[T Integer]() Reduction[T] { return builtin[T](reduce.BitOr) }

// BitXor is a ^ b.
func BitXor[T Integer]() Reduction[T] { return builtin[T](reduce.BitXor) }

// MinLoc keeps the least value, or a NaN, and among equals the least index.
func MinLoc[V Real]() Reduction[Loc[V]] { return Reduction[Loc[V]](builtin[V](reduce.MinLoc)) }

// MaxLoc keeps the greatest value, or a NaN, and among equals the least index.
func MaxLoc[V Real]() Reduction[Loc[V]] { return Reduction[Loc[V]](builtin[V](reduce.MaxLoc)) }

// Each applies op to each element of an array. Go cannot infer the types here:
//
//	momentum, err := comm.AllreduceValue(c, mine, comm.Each[[3]float64](comm.Sum[float64]))
//
// Go cannot write "an array of any length" either, so the length is at most 32. Reduce
// a longer array as a slice. With a built-in op, only the first call allocates.
func Each[A interface {
	~[1]E | ~[2]E | ~[3]E | ~[4]E | ~[5]E | ~[6]E | ~[7]E | ~[8]E |
		~[9]E | ~[10]E | ~[11]E | ~[12]E | ~[13]E | ~[14]E | ~[15]E | ~[16]E |
		~[17]E | ~[18]E | ~[19]E | ~[20]E | ~[21]E | ~[22]E | ~[23]E | ~[24]E |
		~[25]E | ~[26]E | ~[27]E | ~[28]E | ~[29]E | ~[30]E | ~[31]E | ~[32]E
}, E any](op Op[E]) Op[A] {
	inner := op.resolve()
	if inner == nil {
		return nil
	}
	var array A
	if inner.Code == reduce.Custom {
		return opOf[A](inner.Each(len(array)))
	}
	key := arrayOp{inner, reflect.TypeFor[A]()}
	each, ok := arrayOps.Load(key)
	if !ok {
		each, _ = arrayOps.LoadOrStore(key, opOf[A](inner.Each(len(array))))
	}
	return each.(Op[A])
}

type arrayOp struct {
	inner *reduce.Op
	array reflect.Type
}

// arrayOps maps an arrayOp to its Op. It leaves out the user's functions, of which
// there may be any number.
var arrayOps sync.Map

// Func makes a reduction of f, which must be associative and is applied in rank
// order. It allocates, so make it outside a hot loop.
//
// f may be any function, closure or method value, and need not be written the
// same way on every rank, but it must compute the same thing. Go cannot compare
// functions, so the ranks compare results, and fail with [ErrMismatch] if those
// differ. For that, f may be applied to the same operands more than once. If all
// the ranks' f come from one place in the source, only the start of a long buffer
// is compared. Each element of the rest is computed on one rank, so the ranks
// still get one result.
func Func[T any](f func(a, b T) T) Op[T] {
	if f == nil {
		return nil
	}
	op := reduce.Func(f)
	op.FromUser = true
	return opOf[T](op)
}

// ownFunc is Func for one of mpipe's own functions. Those are the same on all ranks,
// so their results need no comparing.
func ownFunc[T any](f func(a, b T) T) Op[T] { return opOf[T](reduce.Func(f)) }

func opOf[T any](op *reduce.Op) Op[T] { return func() Reduction[T] { return bridge.Reduction[T](op) } }

// Commutative is [Func] for an f that allows its operands in any order. No
// transport gains from that, so it too is applied in rank order.
func Commutative[T any](f func(a, b T) T) Op[T] { return Func(f) }

func (op Op[T]) resolve() *reduce.Op {
	if op == nil {
		return nil
	}
	return bridge.Op(op())
}
