package batch

// An op is one of the package's calls.
type op uint8

const (
	opDot       op = iota // out[i] = Σ x[i,j]·y[i,j]
	opNorm                // out[i] = √Σ |x[i,j]|²
	opSum                 // out[i] = Σ x[i,j]
	opMin                 // out[i] = min x[i,j]
	opMax                 // out[i] = max x[i,j]
	opScale               // out[i,j] = α[i]·x[i,j]
	opAxpy                // out[i,j] = α[i]·x[i,j] + y[i,j]
	opAypx                // out[i,j] = α[i]·x[i,j] + y[i,j] too: Aypx swaps its x and y
	opAxpby               // out[i,j] = α[i]·x[i,j] + β[i]·y[i,j]
	opMul                 // out[i,j] = x[i,j]·y[i,j]
	opDiv                 // out[i,j] = x[i,j]/y[i,j]
	opDivOrZero           // as opDiv, but 0 where y[i,j] is 0
)

func (o op) String() string {
	return [...]string{"Dot", "Norm", "Sum", "Min", "Max", "Scale", "Axpy", "Aypx", "Axpby", "Mul", "Div", "DivOrZero"}[o]
}

// reduces reports whether the op makes one number of each vector.
func (o op) reduces() bool { return o <= opMax }

// scaled reports whether the op has coefficients α.
func (o op) scaled() bool { return o >= opScale && o <= opAxpby }

// A stride places element j of vector i at i·batch + j·elem elements from a
// view's first. Neither is negative, and that of an axis of extent 1 may be
// anything.
type stride struct{ batch, elem int }

// A problem is a call whose arguments have passed every check, with rows and
// columns reduced to strides. Each backend computes from it.
//
// batch is at least 1. length may be 0 only for a reduction. The output's
// elements are distinct, and are either exactly those of x or y, in an
// elementwise op, or none of any input's.
type problem struct {
	op            op
	mode          Option // Auto, Serial, Team or TeamVector
	conj          bool   // conjugate x, if it is complex
	negate        bool   // use −α
	whole         bool   // the operands are a field, and batch, length and the strides do not apply yet
	batch, length int
	// Operands with one element for each vector have an elem of 0. Those that
	// the op lacks, and those with one element for all, are all zero.
	x, y, out, alpha, beta stride
}

// overResults returns the reduction that joins n of p's results, which lie end to end.
func (p *problem) overResults(n int) problem {
	last := problem{op: p.op, mode: p.mode, batch: 1, length: n, x: stride{elem: 1}, y: stride{elem: 1}}
	if p.op == opDot {
		last.op = opSum
	}
	return last
}
