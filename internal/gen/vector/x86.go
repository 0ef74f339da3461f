package vector

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mpipe-go/mpipe/internal/gen/ir"
)

// x86 is AVX2 with FMA, or AVX-512 F, DQ and VL. DI has the frame, SI the row's index, DX
// its end and CX the end of a partial vector. AX and BX are temporaries.
type x86 struct{ bytes, lane int }

var x86Pointers = []string{"R8", "R9", "R10", "R11", "R12", "R13", "R14", "R15"}

func (m x86) width() int { return m.bytes }
func (m x86) wide() bool { return m.bytes == 64 }

func (m x86) registers() (vectors, pointers int) { return m.bytes / 2, len(x86Pointers) }

// spell replaces F by the letter of a whole register, H by that of half of one, and T by
// the one that holds a t, where each comes before a placeholder. It replaces ~ by the
// suffix for floats of t's size, and ^ by that for integers.
func (m x86) spell(t ir.Type, format string, args ...any) string {
	t = laneType(t, m.lane)
	letters := map[int]string{64: "Z{", 32: "Y{", 16: "X{"}
	suffixes := map[int][2]string{4: {"PS", "D"}, 8: {"PD", "Q"}}[t.Size()]
	return strings.NewReplacer("F{", letters[m.bytes], "H{", letters[m.bytes/2], "T{", letters[m.bytes*t.Size()/m.lane], "~", suffixes[0], "^", suffixes[1]).
		Replace(fmt.Sprintf(format, args...))
}

func (m x86) isHalf(t ir.Type) bool { return laneType(t, m.lane).Size() < m.lane }

// narrow packs the lower halves of an AVX2 register's lanes.
func narrow(from, to string) string {
	return fmt.Sprintf("VEXTRACTF128 $1, Y%s, X%s; VSHUFPS $0x88, X%[2]s, X%[1]s, X%[2]s; ", from, to)
}

// useMask keeps the mask in K2 on AVX-512. K1 is a temporary.
func (m x86) useMask() string {
	if m.wide() {
		return m.spell(ir.Bool, "VPMOV^2M F{a}, K2")
	}
	return ""
}

// maskFor makes the mask in use ready for numbers of type t, and returns its name.
func (m x86) maskFor(t ir.Type, mask string) (setup, name string) {
	switch {
	case m.wide():
		return "", "K2"
	case m.isHalf(t):
		return narrow(mask, "{t}"), "X{t}"
	}
	return "", "Y" + mask
}

var (
	x86Floats = map[ir.Op]string{
		ir.Add: "VADD~ T{b}, T{a}, T{d}", ir.Sub: "VSUB~ T{b}, T{a}, T{d}", ir.Mul: "VMUL~ T{b}, T{a}, T{d}", ir.Div: "VDIV~ T{b}, T{a}, T{d}",
		// VMIN returns its second operand for a NaN or two zeros. The or of both orders keeps a NaN, and −0.
		ir.Min: "VMIN~ T{b}, T{a}, T{t}; VMIN~ T{a}, T{b}, T{d}; VORPS T{t}, T{d}, T{d}",
	}
	x86Integers = map[ir.Op]string{
		ir.Add: "VPADD^", ir.Sub: "VPSUB^", ir.Mul: "VPMULL^", ir.And: "VANDPS", ir.Or: "VORPS", ir.Xor: "VXORPS", ir.Shl: "VPSLLV^", ir.Shr: "VPSRLV^",
	}
	x86Roundings = map[string]int{"RoundToEven": 8, "Floor": 9, "Ceil": 10, "Trunc": 11}
)

func (m x86) op(op ir.Op, name string, result, operand ir.Type) string {
	t := laneType(operand, m.lane)
	text := ""
	switch {
	case op == ir.Convert:
		return m.convert(result, t)
	case op == ir.Equal || op == ir.Less || op == ir.LessEq:
		return m.compare(op, t)
	case op == ir.Select:
		setup, mask := m.maskFor(t, "{a}")
		text = setup + "VBLENDVPS " + mask + ", T{b}, T{c}, T{d}"
		if m.wide() {
			text = m.spell(ir.Bool, "VPMOV^2M F{a}, K1; ") + "VPBLENDM^ T{b}, T{c}, K1, T{d}"
		}
	case name == "Sqrt":
		text = "VSQRT~ T{a}, T{d}"
	case name == "FMA":
		text = "VMOVAPS T{c}, T{d}; VFMADD231~ T{b}, T{a}, T{d}"
	case x86Roundings[name] != 0:
		text = fmt.Sprintf("%s~ $%d, T{a}, T{d}", map[bool]string{false: "VROUND", true: "VRNDSCALE"}[m.wide()], x86Roundings[name])
	case t.IsFloat():
		text = x86Floats[op]
	case op == ir.Mul && t.Size() == 8 && !m.wide(): // from the products of halves
		text = "VPSRLQ $32, Y{a}, Y{t}; VPMULUDQ Y{b}, Y{t}, Y{t}; VPSRLQ $32, Y{b}, Y{u}; VPMULUDQ Y{a}, Y{u}, Y{u}; " +
			"VPADDQ Y{u}, Y{t}, Y{t}; VPSLLQ $32, Y{t}, Y{t}; VPMULUDQ Y{b}, Y{a}, Y{d}; VPADDQ Y{t}, Y{d}, Y{d}"
	case op == ir.Shr && t == ir.Int64 && !m.wide(): // negative lanes are complemented before and after
		text = "VPXOR Y{t}, Y{t}, Y{t}; VPCMPGTQ Y{a}, Y{t}, Y{t}; VPXOR Y{t}, Y{a}, Y{d}; VPSRLVQ Y{b}, Y{d}, Y{d}; VPXOR Y{t}, Y{d}, Y{d}"
	case op == ir.Shr && t.IsSigned():
		text = "VPSRAV^ T{b}, T{a}, T{d}"
	case x86Integers[op] != "":
		text = x86Integers[op] + " T{b}, T{a}, T{d}"
	}
	return m.spell(t, "%s", text)
}

func (m x86) opFromMemory(op ir.Op, t ir.Type, a address) string {
	if !t.IsFloat() || op == ir.Min || x86Floats[op] == "" {
		return ""
	}
	setup, at := m.at(a)
	return m.spell(t, "%s%s", setup, strings.Replace(x86Floats[op], "T{b}", at, 1))
}

func (m x86) compare(op ir.Op, t ir.Type) string {
	predicate := map[ir.Op]int{ir.Equal: 0, ir.Less: 1, ir.LessEq: 2}[op]
	if m.wide() {
		return m.spell(t, "%s $%d, T{b}, T{a}, K1; ", map[bool]string{false: "VPCMP^", true: "VCMP~"}[t.IsFloat()], predicate) + m.spell(ir.Bool, "VPMOVM2^ K1, F{d}")
	}
	text := fmt.Sprintf("VCMP~ $%d, T{b}, T{a}, T{d}", predicate)
	if !t.IsFloat() {
		text = map[ir.Op]string{ir.Equal: "VPCMPEQ^", ir.Less: "VPCMPGT^"}[op] + " T{a}, T{b}, T{d}"
	}
	if m.isHalf(t) {
		text += "; VPMOVSXDQ X{d}, Y{d}"
	}
	return m.spell(t, "%s", text)
}

func (m x86) convert(to, from ir.Type) string {
	y := map[bool]string{false: "Y"}[m.wide()] // AVX2 names a narrowing by its source
	switch {
	case from.IsInteger() && to.IsInteger() && to.Size() == 8:
		return m.spell(to, "VPMOV%sXDQ H{a}, F{d}", map[bool]string{false: "Z", true: "S"}[from.IsSigned()])
	case from.IsInteger() && to.IsInteger() && m.wide():
		return "VPMOVQD Z{a}, Y{d}"
	case from.IsInteger() && to.IsInteger():
		return narrow("{a}", "{d}")
	case !m.wide() && (from == ir.Int64 || to == ir.Int64):
		return convertByLane(to, from)
	}
	return m.spell(to, "%s", map[[2]ir.Type]string{
		{ir.Float32, ir.Float64}: "VCVTPS2PD H{a}, F{d}", {ir.Float64, ir.Float32}: "VCVTPD2PS" + y + " F{a}, H{d}",
		{ir.Int32, ir.Float32}: "VCVTDQ2PS T{a}, T{d}", {ir.Float32, ir.Int32}: "VCVTTPS2DQ T{a}, T{d}",
		{ir.Int32, ir.Float64}: "VCVTDQ2PD H{a}, F{d}", {ir.Float64, ir.Int32}: "VCVTTPD2DQ" + y + " F{a}, H{d}",
		{ir.Int64, ir.Float32}: "VCVTQQ2PS F{a}, H{d}", {ir.Float32, ir.Int64}: "VCVTTPS2QQ H{a}, F{d}",
		{ir.Int64, ir.Float64}: "VCVTQQ2PD F{a}, F{d}", {ir.Float64, ir.Int64}: "VCVTTPD2QQ F{a}, F{d}",
	}[[2]ir.Type{from, to}])
}

// convertByLane converts between int64 and floats, which AVX2 does only one at a time.
func convertByLane(to, from ir.Type) string {
	text := fmt.Sprintf("VMOVUPS Y{a}, %d(DI); VPXOR X{u}, X{u}, X{u}; ", wordIndex)
	suffix := map[ir.Type]string{ir.Float32: "SS", ir.Float64: "SD"}
	for lane := range 4 {
		source, result := wordIndex+lane*from.Size(), wordLength+lane*to.Size()
		if to.IsFloat() {
			text += fmt.Sprintf("VCVTSI2%sQ %d(DI), X{u}, X{t}; VMOV%[1]s X{t}, %[3]d(DI); ", suffix[to], source, result)
		} else {
			text += fmt.Sprintf("VCVTT%s2SIQ %d(DI), AX; MOVQ AX, %d(DI); ", suffix[from], source, result)
		}
	}
	return text + fmt.Sprintf("VMOVUPS %d(DI), Y{d}", wordLength)
}

func (m x86) shiftLeft(t ir.Type, count int) string {
	return m.spell(t, "VPSLL^ $%d, T{a}, T{d}", count)
}
func (m x86) move() string { return m.spell(ir.Bool, "VMOVAPS F{a}, F{d}") }

func (m x86) save(register string, word int) string {
	return m.spell(ir.Bool, "VMOVUPS F%s, %d(DI)", register, word)
}

func (m x86) restore(register string, word int) string {
	return m.spell(ir.Bool, "VMOVUPS %d(DI), F%s", word, register)
}

// at returns what an address needs first, and then the address.
func (x86) at(a address) (setup, operand string) {
	base := "AX"
	switch {
	case a.inFrame:
		base = "DI"
	case a.register < 0:
		setup = fmt.Sprintf("MOVQ %d(DI), AX; ", a.word)
	case a.plus != 0 || a.offset != int(int32(a.offset)):
		setup = fmt.Sprintf("MOVQ %s, AX; ", x86Pointers[a.register])
	default:
		base = x86Pointers[a.register]
	}
	if a.plus != 0 {
		setup += fmt.Sprintf("ADDQ %d(DI), AX; ", a.plus)
	}
	if a.offset != int(int32(a.offset)) {
		setup, a.offset = setup+fmt.Sprintf("MOVQ $%d, BX; ADDQ BX, AX; ", a.offset), 0
	}
	if operand = fmt.Sprintf("%d(%s)", a.offset, base); a.step != 0 {
		operand += fmt.Sprintf("(SI*%d)", a.step)
	}
	return setup, operand
}

// dropReloads removes each load of AX from the frame that only vector instructions separate
// from the same load. A stencil with more rows than pointers is otherwise short of load slots.
func (x86) dropReloads(lines []string) []string {
	last := ""
	return slices.DeleteFunc(lines, func(line string) bool {
		repeated := line == last && strings.HasPrefix(line, "MOVQ ") && strings.HasSuffix(line, "(DI), AX")
		if !strings.HasPrefix(line, "V") || strings.HasSuffix(line, "AX") {
			last = line
		}
		return repeated
	})
}

func (m x86) load(t ir.Type, a address, masked bool) string {
	setup, at := m.at(a)
	maskSetup, mask := m.maskFor(t, "{a}")
	switch {
	case !masked:
		return m.spell(t, "%sVMOVUPS %s, T{d}", setup, at)
	case m.wide():
		return m.spell(t, "%s%sVMOVU~.Z %s, K2, T{d}", setup, maskSetup, at)
	}
	return m.spell(t, "%s%sVMASKMOV~ %s, %s, T{d}", setup, maskSetup, at, mask)
}

func (m x86) store(t ir.Type, a address, masked bool) string {
	setup, at := m.at(a)
	maskSetup, mask := m.maskFor(t, "{b}")
	if !masked {
		return m.spell(t, "%sVMOVUPS T{a}, %s", setup, at)
	}
	return m.spell(t, "%s%s%s T{a}, %s, %s", setup, maskSetup, map[bool]string{false: "VMASKMOV~", true: "VMOVU~"}[m.wide()], mask, at)
}

func (m x86) stream(a address) string {
	setup, at := m.at(a)
	return m.spell(ir.Bool, "%sVMOVNTPS F{a}, %s", setup, at)
}

func (m x86) broadcast(t ir.Type, a address) string {
	setup, at := m.at(a)
	return m.spell(t, "%sVPBROADCAST^ %s, F{d}", setup, at)
}

func (m x86) gather(t ir.Type, a address, masked bool) string {
	setup, at := m.at(a)
	setup += "VXORPS T{d}, T{d}, T{d}; " // so that the gather does not wait for the old value
	// A gather clears its mask, so it gets a copy.
	maskSetup, mask := m.maskFor(t, "{b}")
	if m.wide() {
		if maskSetup = "KMOVW K2, K1; "; !masked {
			maskSetup = "KXNORW K0, K0, K1; "
		}
		return m.spell(t, "%s%sVPGATHERQ^ %s(Z{a}*1), K1, T{d}", setup, maskSetup, at)
	}
	if maskSetup += "VMOVAPS " + mask + ", T{u}; "; !masked {
		maskSetup = "VPCMPEQD T{u}, T{u}, T{u}; "
	}
	return m.spell(t, "%s%sVPGATHERQ^ T{u}, %s(Y{a}*1), T{d}", setup, maskSetup, at)
}

func (x86) enter() string {
	return fmt.Sprintf("MOVQ frame+0(FP), DI; MOVQ %d(DI), DX; CMPQ %d(DI), DX; JLT row; SFENCE; RET", wordHi, wordLo)
}

func (x86) startRow() string { return fmt.Sprintf("MOVQ %d(DI), SI; MOVQ SI, CX", wordLo) }

func (m x86) align(a address) string {
	setup, at := m.at(a)
	return fmt.Sprintf("%sLEAQ %s, CX; NEGQ CX; ANDQ %d(DI), CX; SHRQ $%d, CX; ADDQ SI, CX; CMPQ CX, DX; CMOVQGT DX, CX", setup, at, wordAlignment, laneShift[m.lane])
}

func (x86) leave() string { return "VZEROUPPER; RET" }

func (x86) setPointer(register, word int) string {
	return fmt.Sprintf("MOVQ %d(DI), %s", word, x86Pointers[register])
}

func (x86) saveIndex(word int) string { return fmt.Sprintf("MOVQ SI, %d(DI)", word) }
func (x86) saveRemaining(word int) string {
	return fmt.Sprintf("MOVQ CX, AX; SUBQ SI, AX; MOVQ AX, %d(DI)", word)
}
func (x86) jumpIfAligned(label string) string { return "CMPQ SI, CX; JGE " + label }
func (x86) endPartial() string                { return "MOVQ CX, SI" }
func (x86) advance(indices int) string        { return fmt.Sprintf("ADDQ $%d, SI", indices) }
func (x86) jump(label string) string          { return "JMP " + label }

func (m x86) startTail(label string) string {
	return fmt.Sprintf("LEAQ %d(SI), CX; CMPQ CX, DX; CMOVQGT DX, CX; CMPQ SI, DX; JLT %s", m.bytes/m.lane, label)
}

func (x86) jumpIfLeft(indices int, label string) string {
	return fmt.Sprintf("MOVQ DX, AX; SUBQ SI, AX; CMPQ AX, $%d; JGE %s", indices, label)
}

func (x86) scalarOp(op ir.Op, result, a, b int) string {
	if op == ir.Less || op == ir.Equal {
		return fmt.Sprintf("XORL BX, BX; MOVQ %d(DI), AX; CMPQ AX, %d(DI); SET%s BX; NEGQ BX; MOVQ BX, %d(DI)", a, b, conditions[op], result)
	}
	name := map[ir.Op]string{ir.Add: "ADDQ", ir.Sub: "SUBQ", ir.Mul: "IMULQ", ir.And: "ANDQ", ir.Or: "ORQ", ir.Xor: "XORQ"}[op]
	return fmt.Sprintf("MOVQ %d(DI), AX; %s %d(DI), AX; MOVQ AX, %d(DI)", a, name, b, result)
}

var conditions = map[ir.Op]string{ir.Less: "LT", ir.Equal: "EQ"}

func (m x86) scalarLoad(t ir.Type, result int, a address) string {
	setup, at := m.at(a)
	return fmt.Sprintf("%s%s %s, AX; MOVQ AX, %d(DI)", setup, map[int]string{4: "MOVLQSX", 8: "MOVQ"}[t.Size()], at, result)
}

func (x86) scalarAdd(result, a, constant int) string {
	return fmt.Sprintf("MOVQ %d(DI), AX; ADDQ $%d, AX; MOVQ AX, %d(DI)", a, constant, result)
}

func (x86) scalarSet(word, constant int) string {
	return fmt.Sprintf("MOVQ $%d, %d(DI)", constant, word)
}

func (x86) jumpIfZero(word int, label string) string {
	return fmt.Sprintf("CMPQ %d(DI), $0; JEQ %s", word, label)
}

func (x86) jumpUnlessLess(a, b int, label string) string {
	return fmt.Sprintf("MOVQ %d(DI), AX; CMPQ AX, %d(DI); JGE %s", a, b, label)
}

func (m x86) jumpIfNone(label string) string {
	if m.wide() {
		return "VPTESTMD Z{a}, Z{a}, K1; KORTESTW K1, K1; JEQ " + label
	}
	return "VPTEST Y{a}, Y{a}; JEQ " + label
}
