package csource

import (
	"strconv"
	"strings"
)

// evaluate returns the value of a constant integer expression, if it can. lookUp
// gives the values of names.
func evaluate(tokens []token, lookUp func(name string) (int64, bool)) (value int64, ok bool) {
	e := expression{tokens: tokens, lookUp: lookUp}
	value = e.binary(1)
	return value, !e.failed && len(e.tokens) == 0
}

type expression struct {
	tokens []token
	lookUp func(name string) (int64, bool)
	failed bool
}

var precedence = map[string]int{
	"||": 1, "&&": 2, "|": 3, "^": 4, "&": 5, "==": 6, "!=": 6, "<": 7, "<=": 7, ">": 7, ">=": 7,
	"<<": 8, ">>": 8, "+": 9, "-": 9, "*": 10, "/": 10, "%": 10,
}

func (e *expression) next() string {
	text := at(e.tokens, 0)
	e.tokens = e.tokens[min(1, len(e.tokens)):]
	return text
}

// binary reads operands joined by operators of at least the given precedence.
func (e *expression) binary(least int) int64 {
	a := e.operand()
	for precedence[at(e.tokens, 0)] >= least {
		op := e.next()
		b := e.binary(precedence[op] + 1)
		if b == 0 && (op == "/" || op == "%") {
			e.failed, b = true, 1
		}
		a = apply(op, a, b)
	}
	return a
}

func (e *expression) operand() (value int64) {
	var ok bool
	switch text := e.next(); {
	case text == "+" || text == "-":
		return apply(text, 0, e.operand())
	case text == "!":
		return apply("==", 0, e.operand())
	case text == "~":
		return ^e.operand()
	case text == "(":
		value = e.binary(1)
		ok = e.next() == ")"
	case isName(text):
		value, ok = e.lookUp(text)
	default:
		value, ok = integer(text)
	}
	e.failed = e.failed || !ok
	return value
}

func integer(text string) (value int64, ok bool) {
	value, err := strconv.ParseInt(strings.TrimRight(text, "uUlL"), 0, 64)
	return value, err == nil
}

func apply(op string, a, b int64) int64 {
	switch op {
	case "|":
		return a | b
	case "^":
		return a ^ b
	case "&":
		return a & b
	case "<<":
		return a << uint64(b)
	case ">>":
		return a >> uint64(b)
	case "+":
		return a + b
	case "-":
		return a - b
	case "*":
		return a * b
	case "/":
		return a / b
	case "%":
		return a % b
	}
	holds := map[string]bool{
		"||": a != 0 || b != 0, "&&": a != 0 && b != 0,
		"==": a == b, "!=": a != b, "<": a < b, "<=": a <= b, ">": a > b, ">=": a >= b,
	}
	if holds[op] {
		return 1
	}
	return 0
}
