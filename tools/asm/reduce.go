package main

import "math/bits"

// rows sums one row at a time, across the lanes of several accumulators. It
// keeps only the elements that lie at multiples of depth bytes.
func (k *kernel) rows() {
	out, x, y, count := k.param("out"), k.param("x"), k.param("y"), k.param("count")
	n, xs, ys := k.param("n"), k.param("xs"), k.param("ys")
	step, px, py, left := k.param("depth"), k.newGP(), k.newGP(), k.newGP()
	k.prepare("n", px, py)
	accs := k.newVecs(unroll)
	whole := func(accs []vec) func() {
		return func() {
			k.terms(accs, px, py)
			k.advance(len(accs)*k.bytes, px, py)
		}
	}
	k.repeat(count, 1, func() {
		k.move(px, x)
		k.move(py, y)
		k.move(left, n)
		k.reset(accs...)
		k.while(left, unroll*k.bytes, whole(accs))
		k.unless(left, eq, 0, func() {
			for m := unroll / 2; m > 0; m /= 2 {
				k.ifBit(left, m*k.bytes, whole(accs[m:2*m]))
			}
			k.ifTail(left, func() { k.tailTerms(accs, px, py) })
		})
		for m := unroll / 2; m > 0; m /= 2 {
			for i := range m {
				k.combine(accs[i], accs[i], accs[i+m])
			}
		}
		for half := k.bytes / 2; half >= k.t.size; half /= 2 {
			k.unless(step, gt, half, func() {
				k.swap(k.vx, accs[0], half)
				k.combine(accs[0], accs[0], k.vx)
			})
		}
		k.store(accs[0], out, 0, k.t.size)
		k.advance(k.t.size, out)
		k.add(x, xs)
		k.add(y, ys)
	})
}

// storeSums adds neighbouring elements of vs until one vector is left, and
// appends it to out. That costs two shuffles for each vector, where summing
// each across its own lanes would cost one for each halving.
func (k *kernel) storeSums(out gp, vs []vec, unzip func(a, b vec)) {
	for step := 1; step < len(vs); step *= 2 {
		for i := 0; i < len(vs); i += 2 * step {
			unzip(vs[i], vs[i+step])
			k.combine(vs[i], vs[i], vs[i+step])
		}
	}
	k.store(vs[0], out, 0, k.bytes)
	k.advance(k.bytes, out)
}

// shortRows sums as many rows at a time as a vector has lanes.
func (k *kernel) shortRows() {
	out, x, y, count := k.param("out"), k.param("x"), k.param("y"), k.param("count")
	xs, ys := k.param("xs"), k.param("ys")
	px, py, left := k.newGP(), k.newGP(), k.newGP()
	xNext, yNext := k.newGP(), k.newGP()
	k.prepare("n", px, py)
	unzip := k.unzipper()
	accs := k.newVecs(k.lanes)
	down := func(terms func(accs []vec, x, y gp)) {
		k.move(px, x)
		k.move(py, y)
		for i := range accs {
			if i > 0 {
				k.add(px, xs)
				k.add(py, ys)
			}
			terms(accs[i:i+1], px, py)
		}
	}
	k.repeat(count, k.lanes, func() {
		k.addStrides(xNext, x, xs, k.lanes)
		k.addStrides(yNext, y, ys, k.lanes)
		k.reset(accs...)
		k.arg(left, "n")
		k.while(left, k.bytes, func() {
			down(k.terms)
			k.advance(k.bytes, x, y)
		})
		k.ifTail(left, func() { down(k.tailTerms) })
		k.storeSums(out, accs, unzip)
		k.move(x, xNext)
		k.move(y, yNext)
	})
}

// addStrides sets dst to base + n·stride.
func (k *kernel) addStrides(dst, base, stride gp, n int) {
	k.set(dst, n)
	k.times(dst, stride)
	k.add(dst, base)
}

// packedRows sums rows of n elements that lie end to end, several in a vector.
func (k *kernel) packedRows(n int) {
	out, x, y, count := k.param("out"), k.param("x"), k.param("y"), k.param("count")
	spare0, spare1 := k.newGP(), k.newGP()
	k.loadSign(spare0)
	if n == 3 && k.triples(out, x, y, count) {
		return
	}
	padded := 1 << bits.Len(uint(n-1))
	step := k.bytes / padded * n
	load := func(v vec, p gp, offset int) { k.load(v, p, offset, k.bytes) }
	pad := func(vec) {}
	if n != padded {
		k.set(spare0, step)
		k.setTail(spare0, spare1)
		load, pad = k.loadTail, k.padder(n, padded)
	}
	unzip := k.unzipper()
	products := k.newVecs(padded)
	k.repeat(count, k.lanes, func() {
		for i, v := range products {
			load(k.vx, x, i*step)
			load(k.vy, y, i*step)
			k.product(v, k.vx, k.vy, false)
			pad(v)
		}
		k.advance(padded*step, x, y)
		k.storeSums(out, products, unzip)
	})
}

// triples is packedRows for rows of three, by whole vectors, if the machine can
// take them apart. It reports whether it could.
func (k *kernel) triples(out, x, y, count gp) bool {
	third := k.everyThird()
	if third == nil {
		return false
	}
	products, total := k.newVecs(3), k.newVec()
	k.repeat(count, k.lanes, func() {
		for i, v := range products {
			k.load(k.vx, x, i*k.bytes, k.bytes)
			k.load(k.vy, y, i*k.bytes, k.bytes)
			k.product(v, k.vx, k.vy, false)
		}
		third(total, products, 0)
		for first := 1; first < 3; first++ {
			third(k.vx, products, first)
			k.sum(total, total, k.vx)
		}
		k.store(total, out, 0, k.bytes)
		k.advance(3*k.bytes, x, y)
		k.advance(k.bytes, out)
	})
	return true
}

// columns gives each column a lane. It sweeps across depth rows at a time, so
// memory streams through once while the sums go between registers and acc.
func (k *kernel) columns() {
	x, y, n, xs, ys := k.param("x"), k.param("y"), k.param("n"), k.param("xs"), k.param("ys")
	src, dst, left, depth, started := k.newGP(), k.newGP(), k.newGP(), k.newGP(), k.newGP()
	px, py, rows := k.newGP(), k.newGP(), k.newGP()
	k.prepare("count", px, py)
	accs := k.newVecs(unroll)
	down := func(accs []vec, terms func(accs []vec, x, y gp), resume func()) {
		k.reset(accs...)
		k.unless(started, eq, 0, resume)
		k.move(px, x)
		k.move(py, y)
		k.move(rows, depth)
		k.repeat(rows, 1, func() {
			terms(accs, px, py)
			k.add(px, xs)
			k.add(py, ys)
		})
	}
	strip := func(accs []vec) func() {
		return func() {
			down(accs, k.terms, func() {
				for i, acc := range accs {
					k.load(acc, src, i*k.bytes, k.bytes)
				}
			})
			for i, acc := range accs {
				k.store(acc, dst, i*k.bytes, k.bytes)
			}
			k.advance(len(accs)*k.bytes, x, y, src, dst)
		}
	}

	// shallow emits the strips of a sweep of one or two rows, which needs no loop over
	// the rows.
	shallow := func(rows int, resume bool) func() {
		return func() {
			pointers := []gp{x, y, src, dst}
			if rows == 2 {
				k.move(px, x)
				k.add(px, xs)
				k.move(py, y)
				k.add(py, ys)
				pointers = append(pointers, px, py)
			}
			k.while(left, unroll*k.bytes, func() {
				for i, acc := range accs {
					if resume {
						k.load(acc, src, i*k.bytes, k.bytes)
					} else {
						k.reset(acc)
					}
				}
				if k.terms(accs, x, y); rows == 2 {
					k.terms(accs, px, py)
				}
				for i, acc := range accs {
					k.store(acc, dst, i*k.bytes, k.bytes)
				}
				k.advance(unroll*k.bytes, pointers...)
			})
		}
	}

	k.set(started, 0)
	k.arg(depth, "depth")
	sweep := k.newLabel("sweep")
	k.label(sweep)
	k.arg(src, "acc")
	k.move(dst, src)
	k.sub(n, depth)
	k.unless(n, gt, 0, func() {
		k.add(depth, n)
		k.arg(dst, "out")
	})
	k.arg(left, "count")
	// The first of these loops to run handles all whole strips, so the others do
	// nothing.
	for rows := 1; rows <= 2; rows++ {
		k.unless(depth, gt, rows, func() {
			k.unless(started, eq, 0, shallow(rows, true))
			shallow(rows, false)()
		})
	}
	k.while(left, unroll*k.bytes, strip(accs))
	for m := unroll / 2; m > 0; m /= 2 {
		k.ifBit(left, m*k.bytes, strip(accs[:m]))
	}
	k.ifTail(left, func() {
		down(accs[:1], k.tailTerms, func() { k.loadTail(accs[0], src, 0) })
		k.storeTail(accs[0], dst)
	})
	k.arg(left, "count")
	k.andImm(left, -k.bytes)
	for _, operand := range [][2]gp{{x, xs}, {y, ys}} {
		k.move(px, operand[1])
		k.times(px, depth)
		k.sub(px, left)
		k.add(operand[0], px)
	}
	k.set(started, 1)
	k.jumpIf(n, gt, 0, sweep)
}

// crossed pairs an operand that is stored by rows with one that is stored by
// columns, by transposing square blocks of the first in registers.
func (k *kernel) crossed(byRows, byColumns string) {
	out, count := k.param("out"), k.param("count")
	r, rs, c, cs := k.param(byRows), k.param(byRows+"s"), k.param(byColumns), k.param(byColumns+"s")
	pr, pc, p, left := k.newGP(), k.newGP(), k.newGP(), k.newGP()
	k.loadSign(p)
	unzip := k.unzipper()
	accs, block := k.newVecs(2), k.newVecs(k.lanes)
	k.repeat(count, k.lanes, func() {
		k.load(accs[0], out, 0, k.bytes)
		k.zero(accs[1])
		k.move(pr, r)
		k.move(pc, c)
		k.arg(left, "n")
		k.repeat(left, k.bytes, func() {
			k.move(p, pr)
			for _, v := range block {
				k.load(v, p, 0, k.bytes)
				k.add(p, rs)
			}
			for i, v := range transposed(block, unzip) {
				k.load(k.vy, pc, 0, k.bytes)
				k.add(pc, cs)
				if byRows == "x" {
					k.product(accs[i%2], v, k.vy, true)
				} else {
					k.product(accs[i%2], k.vy, v, true)
				}
			}
			k.advance(k.bytes, pr)
		})
		k.sum(accs[0], accs[0], accs[1])
		k.store(accs[0], out, 0, k.bytes)
		k.advance(k.bytes, out, c)
		k.addStrides(p, r, rs, k.lanes)
		k.move(r, p)
	})
}

// transposed transposes a square block, and returns its registers in their new
// order. Each round rotates the bits of every element's place by one.
func transposed(block []vec, unzip func(a, b vec)) []vec {
	for m := 1; m < len(block); m *= 2 {
		var even, odd []vec
		for i := 0; i < len(block); i += 2 {
			unzip(block[i], block[i+1])
			even, odd = append(even, block[i]), append(odd, block[i+1])
		}
		block = append(even, odd...)
	}
	return block
}
