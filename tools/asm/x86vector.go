package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

type instruction = func(...operand.Op)

func (m *x86) width() int { return m.bytes }
func (m *x86) wide() bool { return m.bytes == 64 }

func (m *x86) temp() reg.VecVirtual {
	if m.wide() {
		return m.c.ZMM()
	}
	return m.c.YMM()
}

func (m *x86) newVec() vec {
	m.vecs = append(m.vecs, m.temp())
	return vec(len(m.vecs) - 1)
}

func (m *x86) at(base gp, offset int) operand.Mem {
	return operand.Mem{Base: m.gps[base], Disp: offset}
}

// mover returns the instruction that moves the given number of bytes, and the part
// of v that it takes.
func (m *x86) mover(v vec, bytes int) (instruction, reg.Register) {
	switch r := m.vecs[v]; bytes {
	case 4:
		return m.c.VMOVSS, r.AsX()
	case 8:
		return m.c.VMOVSD, r.AsX()
	case 16:
		return m.c.VMOVUPS, r.AsX()
	case 32:
		return m.c.VMOVUPS, r.AsY()
	default:
		return m.c.VMOVUPS, r
	}
}

func (m *x86) load(dst vec, base gp, offset, bytes int) {
	if bytes < m.bytes {
		// The load clears the other lanes anyway, but avo does not know that,
		// and would keep their old value alive.
		m.zero(dst)
	}
	move, r := m.mover(dst, bytes)
	move(m.at(base, offset), r)
}

func (m *x86) store(src vec, base gp, offset, bytes int) {
	move, r := m.mover(src, bytes)
	move(r, m.at(base, offset))
}

func (m *x86) splat(dst vec, base gp) {
	switch from, to := m.at(base, 0), m.vecs[dst]; {
	case m.t.size == 4:
		m.c.VBROADCASTSS(from, to)
	case m.t.size == 8:
		m.c.VBROADCASTSD(from, to)
	case m.wide():
		m.c.VBROADCASTF32X4(from, to)
	default:
		m.c.VBROADCASTF128(from, to)
	}
}

// setTail loads the mask from an offset in a table of ones followed by zeros.
func (m *x86) setTail(bytes, spare gp) {
	ones := m.table("ones", m.bytes/2, func(i int) int { return i/(m.bytes/4) - 1 })
	m.c.LEAQ(ones.Offset(m.bytes), m.gps[spare])
	m.sub(spare, bytes)
	mask := m.temp()
	m.c.VMOVUPS(m.at(spare, 0), mask)
	m.tail = mask
	if m.wide() {
		m.tail = m.c.K()
		m.c.VPMOVD2M(mask, m.tail)
	}
}

func (m *x86) loadTail(dst vec, base gp, offset int) {
	if m.wide() {
		m.c.VMOVUPS_Z(m.at(base, offset), m.tail, m.vecs[dst])
	} else {
		m.c.VMASKMOVPS(m.at(base, offset), m.tail, m.vecs[dst])
	}
}

func (m *x86) storeTail(src vec, base gp) {
	if m.wide() {
		m.c.VMOVUPS(m.vecs[src], m.tail, m.at(base, 0))
	} else {
		m.c.VMASKMOVPS(m.vecs[src], m.tail, m.at(base, 0))
	}
}

// sized returns four or eight, according to the size of the element's real parts.
func (m *x86) sized(four, eight instruction) instruction {
	if m.t.part() == 4 {
		return four
	}
	return eight
}

func (m *x86) binary(f instruction, dst, a, b vec) { f(m.vecs[b], m.vecs[a], m.vecs[dst]) }

func (m *x86) zero(dst vec)      { m.xor(dst, dst, dst) }
func (m *x86) xor(dst, a, b vec) { m.binary(m.c.VXORPS, dst, a, b) }
func (m *x86) and(dst, a, b vec) { m.binary(m.c.VANDPS, dst, a, b) }
func (m *x86) or(dst, a, b vec)  { m.binary(m.c.VORPS, dst, a, b) }
func (m *x86) div(dst, a, b vec) { m.binary(m.sized(m.c.VDIVPS, m.c.VDIVPD), dst, a, b) }

func (m *x86) sum(dst, a, b vec) {
	if m.t.kind == integer {
		m.binary(m.sized(m.c.VPADDD, m.c.VPADDQ), dst, a, b)
	} else {
		m.binary(m.sized(m.c.VADDPS, m.c.VADDPD), dst, a, b)
	}
}

func (m *x86) mul(dst, a, b vec) {
	switch {
	case m.t.kind != integer:
		m.binary(m.sized(m.c.VMULPS, m.c.VMULPD), dst, a, b)
	case m.t.size == 4 || m.wide():
		m.binary(m.sized(m.c.VPMULLD, m.c.VPMULLQ), dst, a, b)
	default: // AVX2 multiplies only 32-bit halves
		x, y, high, other := m.vecs[a], m.vecs[b], m.temp(), m.temp()
		m.c.VPSRLQ(operand.U8(32), x, high)
		m.c.VPMULUDQ(y, high, high)
		m.c.VPSRLQ(operand.U8(32), y, other)
		m.c.VPMULUDQ(x, other, other)
		m.c.VPADDQ(other, high, high)
		m.c.VPSLLQ(operand.U8(32), high, high)
		m.c.VPMULUDQ(y, x, other)
		m.c.VPADDQ(other, high, m.vecs[dst])
	}
}

func (m *x86) mulAdd(acc, a, b vec) {
	if m.t.kind != integer {
		m.binary(m.sized(m.c.VFMADD231PS, m.c.VFMADD231PD), acc, a, b)
		return
	}
	product := m.newVec()
	m.mul(product, a, b)
	m.sum(acc, acc, product)
}

// least applies VMINPS in both orders, since it returns its second operand for a
// NaN or two zeros. The bitwise or of the results keeps a NaN, and −0.
func (m *x86) least(dst, a, b vec) {
	if m.t.kind == integer {
		m.pick(m.sized(m.c.VPMINSD, m.c.VPMINSQ), dst, a, b, b, a)
		return
	}
	least, other := m.sized(m.c.VMINPS, m.c.VMINPD), m.newVec()
	m.binary(least, other, b, a)
	m.binary(least, dst, a, b)
	m.or(dst, dst, other)
}

// greatest is −min(−a, −b) for floating point.
func (m *x86) greatest(dst, a, b vec) {
	if m.t.kind == integer {
		m.pick(m.sized(m.c.VPMAXSD, m.c.VPMAXSQ), dst, a, b, a, b)
		return
	}
	words, sign, minusA, minusB := m.t.size/4, m.newVec(), m.newVec(), m.newVec()
	m.c.VMOVUPS(m.table("sign", m.bytes/4, func(i int) int { return (i%words + 1) / words << 31 }), m.vecs[sign])
	m.xor(minusA, a, sign)
	m.xor(minusB, b, sign)
	m.least(dst, minusA, minusB)
	m.xor(dst, dst, sign)
}

// pick emits direct if the machine has it. On AVX2, which may not, it emits a > b
// ? then : otherwise.
func (m *x86) pick(direct instruction, dst, a, b, then, otherwise vec) {
	if m.t.size == 4 || m.wide() {
		m.binary(direct, dst, a, b)
		return
	}
	greater := m.newVec()
	m.binary(m.c.VPCMPGTQ, greater, a, b)
	m.c.VBLENDVPD(m.vecs[greater], m.vecs[then], m.vecs[otherwise], m.vecs[dst])
}

func (m *x86) zeroWhere(v, test vec) {
	const unequal = operand.U8(4) // as a NaN is
	compare, mask := m.sized(m.c.VCMPPS, m.c.VCMPPD), m.newVec()
	if m.zero(mask); m.wide() {
		k := m.c.K()
		compare(unequal, m.vecs[mask], m.vecs[test], k)
		expand := m.c.VPMOVM2Q
		if m.t.size == 4 {
			expand = m.c.VPMOVM2D
		}
		expand(k, m.vecs[mask])
	} else {
		compare(unequal, m.vecs[mask], m.vecs[test], m.vecs[mask])
	}
	m.and(v, v, mask)
}

// Selectors that exchange four items as neighbours, and as halves.
const swapNeighbours, swapHalves = operand.U8(0xB1), operand.U8(0x4E)

func (m *x86) swap(dst, src vec, bytes int) {
	switch s, d := m.vecs[src], m.vecs[dst]; {
	case bytes == 4:
		m.c.VPERMILPS(swapNeighbours, s, d)
	case bytes == 8:
		m.c.VPERMILPS(swapHalves, s, d)
	case !m.wide():
		m.c.VPERM2F128(operand.U8(1), s, s, d)
	case bytes == 16:
		m.c.VSHUFF64X2(swapNeighbours, s, s, d)
	default:
		m.c.VSHUFF64X2(swapHalves, s, s, d)
	}
}

func (m *x86) dup(dst, src vec, part int) {
	selectors := map[int][2]operand.U8{4: {0xA0, 0xF5}, 8: {0x44, 0xEE}}
	m.c.VPERMILPS(selectors[m.t.part()][part], m.vecs[src], m.vecs[dst])
}

// indices loads a permutation of 32-bit words that takes element i from source(i).
func (m *x86) indices(name string, source func(i int) int) reg.VecVirtual {
	words, v := m.t.size/4, m.temp()
	m.c.VMOVUPS(m.table(name, m.bytes/4, func(i int) int { return source(i/words)*words + i%words }), v)
	return v
}

func (m *x86) unzipper() func(a, b vec) {
	if !m.wide() {
		return m.unzipAVX2
	}
	// VPERMT2D overwrites its first table, so the odd one takes b first.
	even := m.indices("even", func(i int) int { return 2 * i })
	odd := m.indices("odd", func(i int) int { return (2*i + 1) ^ (m.bytes / m.t.size) })
	return func(a, b vec) {
		saved := m.temp()
		m.c.VMOVAPS(m.vecs[b], saved)
		m.c.VPERMT2D(m.vecs[a], odd, m.vecs[b])
		m.c.VPERMT2D(saved, even, m.vecs[a])
	}
}

func (m *x86) unzipAVX2(a, b vec) {
	x, y, even := m.vecs[a], m.vecs[b], m.temp()
	if m.t.size == 16 {
		m.c.VPERM2F128(operand.U8(0x20), y, x, even)
		m.c.VPERM2F128(operand.U8(0x31), y, x, y)
		m.c.VMOVAPS(even, x)
		return
	}
	// VSHUFPS stays within 128-bit halves, which leaves the middle quarters
	// in each other's places.
	selectors := map[int][2]operand.U8{4: {0x88, 0xDD}, 8: {0x44, 0xEE}}[m.t.size]
	m.c.VSHUFPS(selectors[0], y, x, even)
	m.c.VSHUFPS(selectors[1], y, x, y)
	m.c.VPERMPD(operand.U8(0xD8), even, x)
	m.c.VPERMPD(operand.U8(0xD8), y, y)
}

// everyThird permutes twice: once over the first two vectors, and once to add the
// third.
func (m *x86) everyThird() func(dst vec, from []vec, first int) {
	if !m.wide() {
		return nil
	}
	lanes := m.bytes / m.t.size
	var early, late [3]reg.VecVirtual
	for first := range 3 {
		early[first] = m.indices(fmt.Sprint("early", first), func(i int) int { return (3*i + first) % (2 * lanes) })
		late[first] = m.indices(fmt.Sprint("late", first), func(i int) int {
			if at := 3*i + first; at >= 2*lanes {
				return at - lanes
			}
			return i
		})
	}
	return func(dst vec, from []vec, first int) {
		m.c.VMOVAPS(m.vecs[from[0]], m.vecs[dst])
		m.c.VPERMT2D(m.vecs[from[1]], early[first], m.vecs[dst])
		m.c.VPERMT2D(m.vecs[from[2]], late[first], m.vecs[dst])
	}
}

func (m *x86) padder(n, padded int) func(v vec) {
	order := m.indices(fmt.Sprint("pad", n), func(i int) int {
		if i%padded >= n {
			return m.bytes/m.t.size - 1
		}
		return i/padded*n + i%padded
	})
	return func(v vec) { m.c.VPERMD(m.vecs[v], order, m.vecs[v]) }
}
