package vector

import (
	"fmt"

	"github.com/mpipe-go/mpipe/internal/gen/ir"
)

// neon is arm64's Advanced SIMD. R0 has the frame, R1 the row's index, R2 its end and R3
// the end of a partial vector. R4 to R6 are temporaries, and addresses are kept from R7 on.
// It has no masked loads or stores, so those go lane by lane.
type neon struct{ lane int }

const neonFirstPointer = 7

func (neon) width() int                         { return 16 }
func (neon) registers() (vectors, pointers int) { return 32, 9 }

// Go's assembler lacks most of these instructions. Each code is the one for four lanes of
// 32 bits, and neonDouble makes it the one for two of 64.
var neonCodes = map[string]uint32{
	"FADD": 0x4e20d400, "FSUB": 0x4ea0d400, "FMUL": 0x6e20dc00, "FDIV": 0x6e20fc00, "FMIN": 0x4ea0f400, "FMLA": 0x4e20cc00,
	"FSQRT": 0x6ea1f800, "FRINTM": 0x4e219800, "FRINTP": 0x4ea18800, "FRINTZ": 0x4ea19800, "FRINTN": 0x4e218800,
	"FCMEQ": 0x4e20e400, "FCMGE": 0x6e20e400, "FCMGT": 0x6ea0e400, "SCVTF": 0x4e21d800, "FCVTZS": 0x4ea1b800,
	"ADD": 0x4ea08400, "SUB": 0x6ea08400, "MUL": 0x4ea09c00, "NEG": 0x6ea0b800, "CMEQ": 0x6ea08c00, "CMGT": 0x4ea03400,
	"USHL": 0x6ea04400, "SSHL": 0x4ea04400,
	// These are between two lanes of 32 bits and two of 64.
	"SXTL": 0x0f20a400, "UXTL": 0x2f20a400, "XTN": 0x0ea12800, "FCVTL": 0x0e617800, "FCVTN": 0x0e616800,
}

const neonDouble = 1 << 22

// encoded spells an instruction for numbers of a size. Its registers are the result and then the operands.
func encoded(name string, size int, registers ...string) string {
	code := neonCodes[name]
	if size == 8 {
		code |= neonDouble
	}
	text := fmt.Sprintf("WORD $(%#08x", code)
	for i, register := range registers {
		text += fmt.Sprintf(" | %s<<%d", register, [...]int{0, 5, 16}[i])
	}
	return text + ") // " + name + "; "
}

var (
	neonFloats   = map[ir.Op]string{ir.Add: "FADD", ir.Sub: "FSUB", ir.Mul: "FMUL", ir.Div: "FDIV", ir.Min: "FMIN", ir.Equal: "FCMEQ", ir.Less: "FCMGT", ir.LessEq: "FCMGE"}
	neonIntegers = map[ir.Op]string{ir.Add: "ADD", ir.Sub: "SUB", ir.Mul: "MUL", ir.Shl: "USHL", ir.Equal: "CMEQ", ir.Less: "CMGT"}
	neonBitwise  = map[ir.Op]string{ir.And: "VAND", ir.Or: "VORR", ir.Xor: "VEOR"}
	neonCalls    = map[string]string{"Sqrt": "FSQRT", "Floor": "FRINTM", "Ceil": "FRINTP", "Trunc": "FRINTZ", "RoundToEven": "FRINTN"}
	neonLanes    = map[int]string{4: "S", 8: "D"}
)

func (m neon) op(op ir.Op, name string, result, operand ir.Type) string {
	t := laneType(operand, m.lane)
	size, instruction := t.Size(), neonIntegers[op]
	if t.IsFloat() {
		instruction = neonFloats[op]
	}
	switch {
	case op == ir.Convert:
		return neonConvert(result, t)
	case op == ir.Select && size < m.lane:
		return encoded("XTN", 4, "{d}", "{a}") + "VBSL V{c}.B16, V{b}.B16, V{d}.B16"
	case op == ir.Select:
		return m.move() + "; VBSL V{c}.B16, V{b}.B16, V{d}.B16"
	case neonBitwise[op] != "":
		return neonBitwise[op] + " V{b}.B16, V{a}.B16, V{d}.B16"
	case neonCalls[name] != "":
		return encoded(neonCalls[name], size, "{d}", "{a}")
	case name == "FMA":
		return "VMOV V{c}.B16, V{d}.B16; " + encoded("FMLA", size, "{d}", "{a}", "{b}")
	case op == ir.Shr: // a shift left by a negative count
		return encoded("NEG", size, "{t}", "{b}") + encoded(map[bool]string{false: "USHL", true: "SSHL"}[t.IsSigned()], size, "{d}", "{a}", "{t}")
	case instruction == "":
		return ""
	case instruction == "MUL" && size == 8:
		const lane = "VMOV V{a}.D[%d], R4; VMOV V{b}.D[%[1]d], R5; MUL R5, R4; VMOV R4, V{d}.D[%[1]d]; "
		return fmt.Sprintf(lane, 0) + fmt.Sprintf(lane, 1)
	case result == ir.Bool && size < m.lane:
		return encoded(instruction, size, "{d}", "{b}", "{a}") + encoded("SXTL", 4, "{d}", "{d}")
	case result == ir.Bool:
		return encoded(instruction, size, "{d}", "{b}", "{a}")
	}
	return encoded(instruction, size, "{d}", "{a}", "{b}")
}

func neonConvert(to, from ir.Type) string {
	resize := func(name, from string) string { return encoded(name, 4, "{d}", from) }
	switch {
	case from.IsInteger() && to.IsInteger() && to.Size() == 4:
		return resize("XTN", "{a}")
	case from.IsInteger() && to.IsInteger():
		return resize(map[bool]string{false: "UXTL", true: "SXTL"}[from.IsSigned()], "{a}")
	}
	return map[[2]ir.Type]string{
		{ir.Float32, ir.Float64}: resize("FCVTL", "{a}"), {ir.Float64, ir.Float32}: resize("FCVTN", "{a}"),
		{ir.Int32, ir.Float32}: encoded("SCVTF", 4, "{d}", "{a}"), {ir.Float32, ir.Int32}: encoded("FCVTZS", 4, "{d}", "{a}"),
		{ir.Int64, ir.Float64}: encoded("SCVTF", 8, "{d}", "{a}"), {ir.Float64, ir.Int64}: encoded("FCVTZS", 8, "{d}", "{a}"),
		{ir.Int32, ir.Float64}: resize("SXTL", "{a}") + encoded("SCVTF", 8, "{d}", "{d}"),
		{ir.Float64, ir.Int32}: encoded("FCVTZS", 8, "{d}", "{a}") + resize("XTN", "{d}"),
		{ir.Float32, ir.Int64}: resize("FCVTL", "{a}") + encoded("FCVTZS", 8, "{d}", "{d}"),
		// By way of float64 this would round twice.
		{ir.Int64, ir.Float32}: "VMOV V{a}.D[0], R4; VMOV V{a}.D[1], R5; SCVTFS R4, F{d}; SCVTFS R5, F{t}; VMOV V{t}.S[0], V{d}.S[1]",
	}[[2]ir.Type{from, to}]
}

func (neon) shiftLeft(t ir.Type, count int) string {
	return fmt.Sprintf("VSHL $%d, V{a}.%s%d, V{d}.%[2]s%[3]d", count, neonLanes[t.Size()], 16/t.Size())
}

func (neon) opFromMemory(ir.Op, ir.Type, address) string { return "" }
func (neon) useMask() string                             { return "" }

func (neon) move() string { return "VMOV V{a}.B16, V{d}.B16" }
func (neon) save(register string, word int) string {
	return fmt.Sprintf("FMOVQ F%s, %d(R0)", register, word)
}

func (neon) restore(register string, word int) string {
	return fmt.Sprintf("FMOVQ %d(R0), F%s", word, register)
}

// at leaves an address in R4.
func (neon) at(a address) (text string) {
	switch {
	case a.inFrame:
		text = fmt.Sprintf("ADD $%d, R0, R4; ", a.offset)
	case a.register < 0:
		text = fmt.Sprintf("MOVD %d(R0), R4; ADD $%d, R4; ", a.word, a.offset)
	default:
		text = fmt.Sprintf("ADD $%d, R%d, R4; ", a.offset, neonFirstPointer+a.register)
	}
	if a.plus != 0 {
		text += fmt.Sprintf("MOVD %d(R0), R5; ADD R5, R4; ", a.plus)
	}
	if a.step != 0 {
		text += fmt.Sprintf("ADD R1<<%d, R4; ", laneShift[a.step])
	}
	return text
}

// byLane moves one number between register and memory for each lane of a mask, which is
// "" for all. locate returns one instruction or two that leave a lane's address in R6.
func (m neon) byLane(t ir.Type, mask, move string, locate func(lane int) string) (text string) {
	for lane := range 16 / m.lane {
		text += locate(lane)
		if mask != "" {
			text += fmt.Sprintf("VMOV V%s.%s[%d], R5; CBZ R5, 2(PC); ", mask, neonLanes[m.lane], lane)
		}
		text += fmt.Sprintf(move, neonLanes[t.Size()], lane)
	}
	return text
}

const neonLoadLane, neonStoreLane = "VLD1 (R6), V{d}.%s[%d]; ", "VST1 V{a}.%s[%d], (R6); "

func consecutive(t ir.Type) func(int) string {
	return func(lane int) string { return fmt.Sprintf("ADD $%d, R4, R6; ", lane*t.Size()) }
}

func (m neon) whole(t ir.Type) string {
	return map[bool]string{false: "FMOVD", true: "FMOVQ"}[t.Size() == m.lane]
}

func (m neon) load(t ir.Type, a address, masked bool) string {
	if masked {
		return m.at(a) + m.byLane(t, "{a}", neonLoadLane, consecutive(t))
	}
	return m.at(a) + m.whole(t) + " (R4), F{d}"
}

func (m neon) store(t ir.Type, a address, masked bool) string {
	if masked {
		return m.at(a) + m.byLane(t, "{b}", neonStoreLane, consecutive(t))
	}
	return m.at(a) + m.whole(t) + " F{a}, (R4)"
}

// stream is a plain store: arm64's processors notice a run of whole cache lines by themselves.
func (m neon) stream(a address) string { return m.at(a) + "FMOVQ F{a}, (R4)" }

func (m neon) broadcast(t ir.Type, a address) string {
	return m.at(a) + fmt.Sprintf("VLD1R (R4), [V{d}.%s%d]", neonLanes[t.Size()], 16/t.Size())
}

func (m neon) gather(t ir.Type, a address, masked bool) string {
	return m.at(a) + m.byLane(t, map[bool]string{true: "{b}"}[masked], neonLoadLane, func(lane int) string {
		return fmt.Sprintf("VMOV V{a}.D[%d], R6; ADD R4, R6; ", lane)
	})
}

func (neon) enter() string {
	return fmt.Sprintf("MOVD frame+0(FP), R0; MOVD %d(R0), R1; MOVD %d(R0), R2; CMP R2, R1; BLT row; RET", wordLo, wordHi)
}

func (neon) startRow() string { return fmt.Sprintf("MOVD %d(R0), R1; MOVD R1, R3", wordLo) }

func (m neon) align(a address) string {
	return m.at(a) + fmt.Sprintf("NEG R4, R4; MOVD %d(R0), R5; AND R5, R4; ADD R4>>%d, R1, R3; CMP R2, R3; CSEL GT, R2, R3, R3", wordAlignment, laneShift[m.lane])
}

func (neon) leave() string { return "RET" }

func (neon) setPointer(register, word int) string {
	return fmt.Sprintf("MOVD %d(R0), R%d", word, neonFirstPointer+register)
}

func (neon) saveIndex(word int) string { return fmt.Sprintf("MOVD R1, %d(R0)", word) }
func (neon) saveRemaining(word int) string {
	return fmt.Sprintf("SUB R1, R3, R4; MOVD R4, %d(R0)", word)
}
func (neon) jumpIfAligned(label string) string { return "CMP R3, R1; BGE " + label }
func (neon) endPartial() string                { return "MOVD R3, R1" }
func (neon) advance(indices int) string        { return fmt.Sprintf("ADD $%d, R1", indices) }
func (neon) jump(label string) string          { return "B " + label }

func (m neon) startTail(label string) string {
	return fmt.Sprintf("ADD $%d, R1, R3; CMP R2, R3; CSEL GT, R2, R3, R3; CMP R2, R1; BLT %s", 16/m.lane, label)
}

func (neon) jumpIfLeft(indices int, label string) string {
	return fmt.Sprintf("SUB R1, R2, R4; CMP $%d, R4; BGE %s", indices, label)
}

func (neon) scalarOp(op ir.Op, result, a, b int) string {
	text := map[ir.Op]string{ir.Add: "ADD", ir.Sub: "SUB", ir.Mul: "MUL", ir.And: "AND", ir.Or: "ORR", ir.Xor: "EOR"}[op] + " R5, R4"
	if op == ir.Less || op == ir.Equal {
		text = fmt.Sprintf("CMP R5, R4; CSETM %s, R4", conditions[op])
	}
	return fmt.Sprintf("MOVD %d(R0), R4; MOVD %d(R0), R5; %s; MOVD R4, %d(R0)", a, b, text, result)
}

func (m neon) scalarLoad(t ir.Type, result int, a address) string {
	return m.at(a) + fmt.Sprintf("%s (R4), R4; MOVD R4, %d(R0)", map[int]string{4: "MOVW", 8: "MOVD"}[t.Size()], result)
}

func (neon) scalarAdd(result, a, constant int) string {
	return fmt.Sprintf("MOVD %d(R0), R4; ADD $%d, R4; MOVD R4, %d(R0)", a, constant, result)
}

func (neon) scalarSet(word, constant int) string {
	return fmt.Sprintf("MOVD $%d, R4; MOVD R4, %d(R0)", constant, word)
}

func (neon) jumpIfZero(word int, label string) string {
	return fmt.Sprintf("MOVD %d(R0), R5; CBZ R5, %s", word, label)
}

func (neon) jumpUnlessLess(a, b int, label string) string {
	return fmt.Sprintf("MOVD %d(R0), R4; MOVD %d(R0), R5; CMP R5, R4; BGE %s", a, b, label)
}

func (neon) jumpIfNone(label string) string {
	return "VMOV V{a}.D[0], R4; VMOV V{a}.D[1], R5; ORR R5, R4; CBZ R4, " + label
}
