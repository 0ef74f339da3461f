package main

// An op is an elementwise operation, under its name in package simd.
type op string

const (
	scale          op = "Scale"
	axpy           op = "Axpy"
	axpby          op = "Axpby"
	sum            op = "Sum"
	quotient       op = "Quotient"
	quotientOrZero op = "QuotientOrZero"
	least          op = "Least"
	greatest       op = "Greatest"
	and            op = "And"
	or             op = "Or"
	xor            op = "Xor"
)

// perLaneOps returns the operations that have a kernel for t. The bitwise ones
// need only one type.
func perLaneOps(t element) []op {
	ops := []op{scale, axpy, axpby, sum}
	if t.kind == floating {
		ops = append(ops, quotient, quotientOrZero)
	}
	if t.kind != complexPair {
		ops = append(ops, least, greatest)
	}
	if t.name == "int32" {
		ops = append(ops, and, or, xor)
	}
	return ops
}

// binary returns o as a function of x and y, or nil if it has coefficients.
func (k *kernel) binary(o op) func(dst, x, y vec) {
	return map[op]func(dst, x, y vec){
		sum: k.sum, quotient: k.div, least: k.least, greatest: k.greatest, and: k.and, or: k.or, xor: k.xor,
		quotientOrZero: func(dst, x, y vec) {
			k.div(dst, x, y)
			k.zeroWhere(dst, y)
		},
	}[o]
}

// update applies o along each row. With perRow a row has one coefficient, and
// without it each element has its own.
//
// The end of a row is stored with moves of decreasing width. A masked store would
// stall the next row's load, because the processor treats the two as overlapping.
func (k *kernel) update(o op, perRow bool) {
	count, n, left := k.param("count"), k.param("n"), k.newGP()

	// An operand's skip takes it from the end of one row to the next row.
	type operand struct{ p, skip gp }
	var all []operand
	var moving []gp
	use := func(name string, skip gp, moves bool) gp {
		p := k.param(name)
		all = append(all, operand{p, skip})
		if moves {
			moving = append(moving, p)
		}
		return p
	}
	skip := func(name string, moves bool) gp {
		r := k.param(name)
		if moves {
			k.sub(r, n)
		}
		return r
	}
	out, x := use("out", skip("outs", true), true), use("x", skip("xs", true), true)
	var y gp
	if o != scale {
		y = use("y", skip("ys", true), true)
	}
	var coefficients []gp
	if k.binary(o) == nil {
		k.loadSign(left)
		as := skip("as", !perRow)
		coefficients = append(coefficients, use("a", as, !perRow))
		if o == axpby {
			coefficients = append(coefficients, use("b", as, !perRow))
		}
	}
	c, result := k.newVecs(2), k.newVec()

	run := func(bytes int) func() {
		return func() {
			size := min(bytes, k.bytes)
			for at := 0; at < bytes; at += size {
				for i, p := range coefficients {
					if !perRow {
						k.load(c[i], p, at, size)
					}
				}
				k.load(k.vx, x, at, size)
				switch o {
				case axpy:
					k.load(result, y, at, size)
					k.product(result, c[0], k.vx, true)
				case axpby:
					k.load(k.vy, y, at, size)
					k.product(result, c[1], k.vy, false)
					k.product(result, c[0], k.vx, true)
				case scale:
					k.product(result, c[0], k.vx, false)
				default:
					k.load(k.vy, y, at, size)
					k.binary(o)(result, k.vx, k.vy)
				}
				k.store(result, out, at, size)
			}
			k.advance(bytes, moving...)
		}
	}
	k.repeat(count, 1, func() {
		for i, p := range coefficients {
			if perRow {
				k.splat(c[i], p)
			}
		}
		k.move(left, n)
		k.while(left, unroll*k.bytes, run(unroll*k.bytes))
		for bytes := unroll / 2 * k.bytes; bytes >= k.t.size; bytes /= 2 {
			k.ifBit(left, bytes, run(bytes))
		}
		for _, o := range all {
			k.add(o.p, o.skip)
		}
	})
}
