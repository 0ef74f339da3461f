package main

// unaryOps returns the operations by which t's vectors can be reduced.
func unaryOps(t element) []op {
	if t.kind == complexPair {
		return []op{sum}
	}
	return []op{sum, least, greatest}
}

// unary makes a kernel for sums of products reduce x alone, by o. Its sign
// argument then points at a whole vector of o's identity.
func unary(o op, emit func(*kernel)) func(*kernel) {
	return func(k *kernel) {
		k.reducer = o
		emit(k)
	}
}

// combine joins two partial results.
func (k *kernel) combine(dst, a, b vec) {
	if k.reducer == "" {
		k.sum(dst, a, b)
	} else {
		k.binary(k.reducer)(dst, a, b)
	}
}

// startsAtZero reports whether the identity of the reduction is zero.
func (k *kernel) startsAtZero() bool { return k.reducer == "" || k.reducer == sum }

// loadIdentity sets identity, and sets padding to the identity in the lanes past the
// tail and to zero in the others.
func (k *kernel) loadIdentity(spare gp) {
	k.identity, k.padding = k.newVec(), k.newVec()
	k.arg(spare, "sign")
	k.load(k.identity, spare, 0, k.bytes)
	k.loadTail(k.padding, spare, 0)
	k.xor(k.padding, k.padding, k.identity)
}

// reset sets accumulators to the result of reducing nothing.
func (k *kernel) reset(accs ...vec) {
	for _, acc := range accs {
		if k.startsAtZero() {
			k.zero(acc)
		} else {
			k.or(acc, k.identity, k.identity)
		}
	}
}
