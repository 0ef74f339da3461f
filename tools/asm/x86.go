package main

import (
	"bytes"
	"fmt"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/pass"
	"github.com/mmcloughlin/avo/printer"
	"github.com/mmcloughlin/avo/reg"
)

// x86 is AVX2 with FMA, or AVX-512 F and DQ. avo allocates its registers.
type x86 struct {
	c      *build.Context
	bytes  int
	t      element
	gps    []reg.GPVirtual
	vecs   []reg.VecVirtual
	tail   reg.Register // a mask register on AVX-512, a vector on AVX2
	tables map[string]operand.Mem
}

func newX86(bytes int) *x86 {
	return &x86{c: build.NewContext(), bytes: bytes, tables: map[string]operand.Mem{}}
}

func (m *x86) supports(element) bool { return true }

func (m *x86) begin(name string, t element, p params) {
	m.t, m.gps, m.vecs = t, nil, nil
	m.c.Function(name)
	m.c.Attributes(attr.NOSPLIT)
	m.c.SignatureExpr("func" + p.signature(t))
}

func (m *x86) end() {
	m.c.VZEROUPPER()
	m.c.RET()
}

func (m *x86) assembly() ([]byte, error) {
	file, err := m.c.Result()
	if err != nil {
		return nil, err
	}
	if err := pass.Compile.Execute(file); err != nil {
		return nil, err
	}
	text, err := printer.NewGoAsm(printer.Config{}).Print(file)
	_, text, _ = bytes.Cut(text, []byte("\n\n")) // avo's own header
	return text, err
}

// table returns the address of n 32-bit constants.
func (m *x86) table(name string, n int, word func(i int) int) operand.Mem {
	name = fmt.Sprintf("%s_%d", name, m.t.size)
	if _, ok := m.tables[name]; !ok {
		m.tables[name] = m.c.StaticGlobal(name)
		m.c.DataAttributes(attr.RODATA | attr.NOPTR)
		for i := range n {
			m.c.AddDatum(4*i, operand.U32(uint32(word(i))))
		}
	}
	return m.tables[name]
}

func (m *x86) newGP() gp {
	m.gps = append(m.gps, m.c.GP64())
	return gp(len(m.gps) - 1)
}

func (m *x86) arg(dst gp, name string) { m.c.Load(m.c.Param(name), m.gps[dst]) }
func (m *x86) set(dst gp, value int)   { m.c.MOVQ(imm(value), m.gps[dst]) }
func (m *x86) move(dst, src gp)        { m.c.MOVQ(m.gps[src], m.gps[dst]) }
func (m *x86) add(dst, src gp)         { m.c.ADDQ(m.gps[src], m.gps[dst]) }
func (m *x86) sub(dst, src gp)         { m.c.SUBQ(m.gps[src], m.gps[dst]) }
func (m *x86) times(dst, src gp)       { m.c.IMULQ(m.gps[src], m.gps[dst]) }
func (m *x86) addImm(dst gp, v int)    { m.c.ADDQ(imm(v), m.gps[dst]) }
func (m *x86) andImm(dst gp, mask int) { m.c.ANDQ(imm(mask), m.gps[dst]) }
func (m *x86) label(name string)       { m.c.Label(name) }

func (m *x86) jumpIf(r gp, c cond, value int, label string) {
	m.c.CMPQ(m.gps[r], imm(value))
	jumps := map[cond]func(operand.Op){eq: m.c.JEQ, lt: m.c.JLT, ge: m.c.JGE, gt: m.c.JGT}
	jumps[c](operand.LabelRef(label))
}

func (m *x86) jumpIfClear(r gp, bit int, label string) {
	m.c.TESTQ(imm(bit), m.gps[r])
	m.c.JEQ(operand.LabelRef(label))
}

func imm(v int) operand.Op { return operand.I32(v) }
