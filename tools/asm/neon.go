package main

import (
	"bytes"
	"fmt"
	"math/bits"
	"slices"
)

// neon is arm64's Advanced SIMD, written out as text since avo knows only x86.
type neon struct {
	text      bytes.Buffer
	t         element
	params    []string
	gps, vecs int
	labels    int
}

const (
	neonTail = "R19" // the bytes in a tail
	neonAddr = "R20"
	neonTemp = vec(31)
)

// supports leaves int64 to Go, since NEON cannot multiply it.
func (m *neon) supports(t element) bool { return t.name != "int64" }

func (m *neon) emit(format string, args ...any) { fmt.Fprintf(&m.text, "\t"+format+"\n", args...) }

func (m *neon) begin(name string, t element, p params) {
	m.t, m.params, m.gps, m.vecs, m.labels = t, slices.Concat(p.pointers, p.ints), 0, 0, 0
	fmt.Fprintf(&m.text, "\n// func %s%s\nTEXT ·%[1]s(SB), NOSPLIT, $0-%[3]d\n", name, p.signature(t), 8*len(m.params))
}

func (m *neon) end() { m.emit("RET") }

func (m *neon) assembly() ([]byte, error) {
	return append([]byte("#include \"textflag.h\"\n"), m.text.Bytes()...), nil
}

func (m *neon) newGP() gp {
	if m.gps++; m.gps > 16 {
		panic("out of general registers")
	}
	return gp(m.gps - 1)
}

func (m *neon) arg(dst gp, name string) {
	m.emit("MOVD %s+%d(FP), R%d", name, 8*slices.Index(m.params, name), dst)
}

func (m *neon) set(dst gp, value int)   { m.emit("MOVD $%d, R%d", value, dst) }
func (m *neon) move(dst, src gp)        { m.emit("MOVD R%d, R%d", src, dst) }
func (m *neon) add(dst, src gp)         { m.emit("ADD R%d, R%d", src, dst) }
func (m *neon) sub(dst, src gp)         { m.emit("SUB R%d, R%d", src, dst) }
func (m *neon) times(dst, src gp)       { m.emit("MUL R%d, R%d", src, dst) }
func (m *neon) andImm(dst gp, mask int) { m.emit("AND $%d, R%d", mask, dst) }
func (m *neon) label(name string)       { fmt.Fprintf(&m.text, "\n%s:\n", name) }

func (m *neon) addImm(dst gp, value int) {
	if value < 0 {
		m.emit("SUB $%d, R%d", -value, dst)
	} else {
		m.emit("ADD $%d, R%d", value, dst)
	}
}

func (m *neon) jumpIf(r gp, c cond, value int, label string) {
	m.emit("CMP $%d, R%d", value, r)
	m.emit("B%s %s", c, label)
}

func (m *neon) jumpIfClear(r gp, bit int, label string) {
	m.emit("TBZ $%d, R%d, %s", bits.TrailingZeros(uint(bit)), r, label)
}

func (m *neon) width() int { return 16 }

func (m *neon) newVec() vec {
	if m.vecs++; m.vecs > int(neonTemp) {
		panic("out of vector registers")
	}
	return vec(m.vecs - 1)
}

var (
	neonMoves = map[int]string{4: "FMOVS", 8: "FMOVD", 16: "FMOVQ"}
	neonLanes = map[int]string{4: "S4", 8: "D2"}
)

func (m *neon) load(dst vec, base gp, offset, bytes int) {
	m.emit("%s %d(R%d), F%d", neonMoves[bytes], offset, base, dst)
}

func (m *neon) store(src vec, base gp, offset, bytes int) {
	m.emit("%s F%d, %d(R%d)", neonMoves[bytes], src, offset, base)
}

func (m *neon) splat(dst vec, base gp) {
	if m.t.size == 16 {
		m.load(dst, base, 0, 16)
	} else {
		m.emit("VLD1R (R%d), [V%d.%s]", base, dst, neonLanes[m.t.size])
	}
}

func (m *neon) setTail(bytes, _ gp) { m.emit("MOVD R%d, %s", bytes, neonTail) }

func (m *neon) loadTail(dst vec, base gp, offset int) {
	m.tail(base, offset, func(bytes int) { m.load(dst, base, offset, bytes) },
		fmt.Sprintf("VLD1 (%s), V%d.S[2]", neonAddr, dst))
}

func (m *neon) storeTail(src vec, base gp) {
	m.tail(base, 0, func(bytes int) { m.store(src, base, 0, bytes) },
		fmt.Sprintf("VST1 V%d.S[2], (%s)", src, neonAddr))
}

// tail branches on whether there are 4, 8 or 12 bytes, since NEON has no masks.
func (m *neon) tail(base gp, offset int, move func(bytes int), moveThird string) {
	if m.t.size == 8 {
		move(8)
		return
	}
	m.labels++
	one, done := fmt.Sprint("one", m.labels), fmt.Sprint("moved", m.labels)
	m.emit("TBZ $3, %s, %s", neonTail, one)
	move(8)
	m.emit("TBZ $2, %s, %s", neonTail, done)
	m.emit("ADD $%d, R%d, %s", offset+8, base, neonAddr)
	m.emit("%s", moveThird)
	m.emit("B %s", done)
	m.label(one)
	move(4)
	m.label(done)
}

func (m *neon) binary(name, lanes string, dst, a, b vec) {
	m.emit("%s V%[3]d.%[2]s, V%[4]d.%[2]s, V%[5]d.%[2]s", name, lanes, b, a, dst)
}

// encoded emits an instruction that Go's assembler lacks, from its 4S form.
func (m *neon) encoded(name string, code uint32, dst, a, b vec) {
	if m.t.part() == 8 {
		code |= 1 << 22
	}
	code |= uint32(b<<16 | a<<5 | dst)
	m.emit("WORD $0x%08x // %s V%[4]d.%[3]s, V%[5]d.%[3]s, V%[6]d.%[3]s", code, name, m.parts(), b, a, dst)
}

func (m *neon) parts() string { return neonLanes[m.t.part()] }

func (m *neon) zero(dst vec)      { m.emit("VMOVI $0, V%d.B16", dst) }
func (m *neon) xor(dst, a, b vec) { m.binary("VEOR", "B16", dst, a, b) }
func (m *neon) and(dst, a, b vec) { m.binary("VAND", "B16", dst, a, b) }
func (m *neon) or(dst, a, b vec)  { m.binary("VORR", "B16", dst, a, b) }
func (m *neon) div(dst, a, b vec) { m.encoded("VFDIV", 0x6e20fc00, dst, a, b) }

func (m *neon) sum(dst, a, b vec) {
	if m.t.kind == integer {
		m.binary("VADD", m.parts(), dst, a, b)
	} else {
		m.encoded("VFADD", 0x4e20d400, dst, a, b)
	}
}

func (m *neon) mul(dst, a, b vec) {
	if m.t.kind == integer {
		m.encoded("VMUL", 0x4ea09c00, dst, a, b)
	} else {
		m.encoded("VFMUL", 0x6e20dc00, dst, a, b)
	}
}

func (m *neon) mulAdd(acc, a, b vec) {
	if m.t.kind == integer {
		m.encoded("VMLA", 0x4ea09400, acc, a, b)
	} else {
		m.binary("VFMLA", m.parts(), acc, a, b)
	}
}

func (m *neon) least(dst, a, b vec) {
	if m.t.kind == integer {
		m.encoded("VSMIN", 0x4ea06c00, dst, a, b)
	} else {
		m.encoded("VFMIN", 0x4ea0f400, dst, a, b)
	}
}

func (m *neon) greatest(dst, a, b vec) {
	if m.t.kind == integer {
		m.encoded("VSMAX", 0x4ea06400, dst, a, b)
	} else {
		m.encoded("VFMAX", 0x4e20f400, dst, a, b)
	}
}

// zeroWhere flips the bits that are set in the lanes to be cleared.
func (m *neon) zeroWhere(v, test vec) {
	m.zero(neonTemp)
	m.encoded("VFCMEQ", 0x4e20e400, neonTemp, test, neonTemp)
	m.and(neonTemp, neonTemp, v)
	m.xor(v, v, neonTemp)
}

func (m *neon) swap(dst, src vec, bytes int) {
	if bytes == 4 {
		m.emit("VREV64 V%d.S4, V%d.S4", src, dst)
	} else {
		m.binary("VEXT $8,", "B16", dst, src, src)
	}
}

func (m *neon) dup(dst, src vec, part int) {
	m.binary(fmt.Sprint("VTRN", part+1), m.parts(), dst, src, src)
}

func (m *neon) unzipper() func(a, b vec) {
	return func(a, b vec) {
		m.binary("VUZP1", neonLanes[m.t.size], neonTemp, a, b)
		m.binary("VUZP2", neonLanes[m.t.size], b, a, b)
		m.emit("VMOV V%d.B16, V%d.B16", neonTemp, a)
	}
}

func (m *neon) everyThird() func(vec, []vec, int) { return nil }

func (m *neon) padder(int, int) func(vec) {
	panic("four lanes never hold two rows that need padding")
}
