package main

import "fmt"

// unroll is how many vectors an inner loop keeps in flight, to hide the
// latency of a multiply-add. Package simd has the same constant.
const unroll = 4

// A kernel is one function being emitted. It adds control flow and complex
// arithmetic to a machine.
type kernel struct {
	machine
	t            element
	bytes, lanes int // in a vector
	vx, vy       vec // operands just loaded
	sign, t0, t1 vec // for complex products
	labels       int
	// reducer is set in a kernel that reduces x alone. See loadIdentity for the rest.
	reducer           op
	identity, padding vec
}

func newKernel(m machine, t element) *kernel {
	k := &kernel{machine: m, t: t, bytes: m.width(), lanes: m.width() / t.size, vx: m.newVec(), vy: m.newVec()}
	if t.kind == complexPair {
		k.sign, k.t0, k.t1 = m.newVec(), m.newVec(), m.newVec()
	}
	return k
}

// param loads an argument into a register of its own.
func (k *kernel) param(name string) gp {
	r := k.newGP()
	k.arg(r, name)
	return r
}

func (k *kernel) newVecs(n int) []vec {
	vs := make([]vec, n)
	for i := range vs {
		vs[i] = k.newVec()
	}
	return vs
}

func (k *kernel) newLabel(stem string) string {
	k.labels++
	return fmt.Sprint(stem, k.labels)
}

// repeat emits a loop that runs body, subtracts step from left, and repeats while
// left is positive.
func (k *kernel) repeat(left gp, step int, body func()) {
	top := k.newLabel("repeat")
	k.label(top)
	body()
	k.addImm(left, -step)
	k.jumpIf(left, gt, 0, top)
}

// while emits a loop that runs body and subtracts step from left, as long as left
// is at least step.
func (k *kernel) while(left gp, step int, body func()) {
	top, done := k.newLabel("while"), k.newLabel("done")
	k.jumpIf(left, lt, step, done)
	k.label(top)
	body()
	k.addImm(left, -step)
	k.jumpIf(left, ge, step, top)
	k.label(done)
}

// unless runs body if the comparison fails.
func (k *kernel) unless(r gp, c cond, value int, body func()) {
	skip := k.newLabel("skip")
	k.jumpIf(r, c, value, skip)
	body()
	k.label(skip)
}

// ifBit runs body if r has the bit set.
func (k *kernel) ifBit(r gp, bit int, body func()) {
	skip := k.newLabel("skip")
	k.jumpIfClear(r, bit, skip)
	body()
	k.label(skip)
}

// ifTail reduces left to the bytes past its last whole vector, and runs body
// if there are any.
func (k *kernel) ifTail(left gp, body func()) {
	if k.lanes > 1 {
		k.andImm(left, k.bytes-1)
		k.unless(left, eq, 0, body)
	}
}

func (k *kernel) advance(bytes int, pointers ...gp) {
	for _, p := range pointers {
		k.addImm(p, bytes)
	}
}

// loadSign prepares for complex products.
func (k *kernel) loadSign(spare gp) {
	if k.t.kind == complexPair && k.reducer == "" {
		k.arg(spare, "sign")
		k.splat(k.sign, spare)
	}
}

// prepare loads the sign and the tail's length for products over runs. bytesArg
// names the argument that has a run's length in bytes.
func (k *kernel) prepare(bytesArg string, spare0, spare1 gp) {
	k.loadSign(spare0)
	k.arg(spare0, bytesArg)
	k.andImm(spare0, k.bytes-1)
	k.setTail(spare0, spare1)
	if !k.startsAtZero() {
		k.loadIdentity(spare0)
	}
}

// product sets dst to a·b, or with accumulate adds a·b to it.
//
// A complex product is re(a)·b + im(a)·i·b. Multiplying by i swaps b's parts
// and negates the first; negating the second instead conjugates a.
func (k *kernel) product(dst, a, b vec, accumulate bool) {
	first := k.mul
	if accumulate {
		first = k.mulAdd
	}
	if k.t.kind != complexPair {
		first(dst, a, b)
		return
	}
	k.dup(k.t0, a, 0)
	first(dst, k.t0, b)
	k.dup(k.t0, a, 1)
	k.swap(k.t1, b, k.t.part())
	k.xor(k.t1, k.t1, k.sign)
	k.mulAdd(dst, k.t0, k.t1)
}

// terms adds the products of consecutive vectors at x and y to accs, or with a
// reducer joins those at x to them.
func (k *kernel) terms(accs []vec, x, y gp) {
	for i, acc := range accs {
		k.load(k.vx, x, i*k.bytes, k.bytes)
		if k.reducer != "" {
			k.combine(acc, acc, k.vx)
			continue
		}
		k.load(k.vy, y, i*k.bytes, k.bytes)
		k.product(acc, k.vx, k.vy, true)
	}
}

// tailTerms is terms for the part of a vector that ends a run.
func (k *kernel) tailTerms(accs []vec, x, y gp) {
	k.loadTail(k.vx, x, 0)
	if !k.startsAtZero() {
		k.or(k.vx, k.vx, k.padding)
	}
	if k.reducer != "" {
		k.combine(accs[0], accs[0], k.vx)
		return
	}
	k.loadTail(k.vy, y, 0)
	k.product(accs[0], k.vx, k.vy, true)
}
