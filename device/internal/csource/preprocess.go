package csource

import (
	"slices"
	"strings"
)

// maxExpansions stops macros whose text grows exponentially.
const maxExpansions = 1 << 20

// A macro has nil params if it takes no arguments and no parentheses.
type macro struct {
	params   []string
	variadic bool
	body     []token
}

// A preprocessor obeys directives and expands macros.
type preprocessor struct {
	macros map[string]*macro
	// Only the compiler knows its own macros and those of included files. guess says
	// whether to take them as defined, and guessed records that a condition asked.
	guess, guessed bool
	// includes and packs say that the text has an #include, and a #pragma pack.
	includes, packs bool
	expansions      int
}

// A branch is the state of one #if.
type branch struct{ active, taken bool }

// run returns the tokens that the compiler proper would see.
func (p *preprocessor) run(lines [][]token) (out []token) {
	var pending []token
	open := []branch{{active: true}}
	for _, line := range lines {
		top := &open[len(open)-1]
		if line[0].text != "#" {
			if top.active {
				pending = append(pending, line...)
			}
			continue
		}
		switch directive, rest := at(line, 1), line[min(2, len(line)):]; {
		case directive == "if" || directive == "ifdef" || directive == "ifndef":
			holds := top.active && p.holds(directive, rest)
			open = append(open, branch{holds, holds || !top.active})
		case len(open) > 1 && (directive == "elif" || directive == "else"):
			top.active = !top.taken && (directive == "else" || p.holds("if", rest))
			top.taken = top.taken || top.active
		case len(open) > 1 && directive == "endif":
			open = open[:len(open)-1]
		case !top.active:
		case directive == "define" || directive == "undef":
			out, pending = append(out, p.expand(pending)...), nil
			delete(p.macros, at(rest, 0))
			if directive == "define" && len(rest) > 0 {
				p.macros[rest[0].text] = newMacro(rest[1:])
			}
		case directive == "include":
			p.includes = true
		case directive == "pragma" && at(rest, 0) == "pack":
			p.packs = true
		}
	}
	return append(out, p.expand(pending)...)
}

func newMacro(tokens []token) *macro {
	if at(tokens, 0) != "(" || tokens[0].spaced {
		return &macro{body: tokens}
	}
	params, body := enclosed(tokens)
	m := &macro{body: body}
	for _, param := range split(params, ",") {
		name := at(param, 0)
		if m.variadic = at(param, len(param)-1) == "..."; name == "..." {
			name = "__VA_ARGS__"
		}
		m.params = append(m.params, name)
	}
	return m
}

// holds evaluates the condition of an #if, #ifdef or #ifndef.
func (p *preprocessor) holds(directive string, condition []token) bool {
	if directive != "if" {
		return p.defined(at(condition, 0)) == (directive == "ifdef")
	}
	var plain []token
	for i := 0; i < len(condition); i++ {
		t := condition[i]
		if t.text == "defined" {
			name := at(condition, i+1)
			if i++; name == "(" {
				name, i = at(condition, i+1), i+2
			}
			if t.text = "0"; p.defined(name) {
				t.text = "1"
			}
		}
		plain = append(plain, t)
	}
	value, ok := evaluate(p.expand(plain), func(name string) (int64, bool) {
		if p.defined(name) {
			return 1 << 30, true // later than any version
		}
		return 0, true
	})
	if !ok {
		p.guessed = true
		return p.guess
	}
	return value != 0
}

var compilerPrefixes = []string{"_", "cl_", "CL_", "CLK_", "FP_", "FLT_", "DBL_", "M_", "CUDA", "POCL"}

func (p *preprocessor) defined(name string) bool {
	if m, known := p.macros[name]; known {
		return m != nil
	}
	if p.includes || slices.ContainsFunc(compilerPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
		p.guessed = true
		return p.guess
	}
	return false
}

// expand replaces macros. The tokens still to be read are kept in reverse, so that
// putting a replacement before them does not move them.
func (p *preprocessor) expand(tokens []token) (out []token) {
	unread := slices.Clone(tokens)
	slices.Reverse(unread)
	for len(unread) > 0 && p.expansions < maxExpansions {
		t := unread[len(unread)-1]
		unread = unread[:len(unread)-1]
		m := p.macros[t.text]
		if m == nil || slices.Contains(t.from, t.text) || m.params != nil && at(unread, len(unread)-1) != "(" {
			out = append(out, t)
			continue
		}
		var args [][]token
		if m.params != nil {
			args, unread = m.takeArguments(unread)
		}
		from := append(slices.Clip(t.from), t.text)
		for _, r := range slices.Backward(p.substitute(m, args)) {
			r.from = from
			unread = append(unread, r)
			p.expansions++
		}
	}
	return out
}

// takeArguments removes a call's parentheses and arguments from the end of unread.
func (m *macro) takeArguments(unread []token) (args [][]token, rest []token) {
	args = make([][]token, len(m.params))
	k, depth := 0, 1
	for i := len(unread) - 2; i >= 0; i-- {
		t := unread[i]
		if t.text == "(" || t.text == ")" {
			depth += nesting(t.text)
		}
		switch {
		case depth == 0:
			return args, unread[:i]
		case depth == 1 && t.text == "," && k < len(args)-1:
			k++
		default:
			args[k] = append(args[k], t)
		}
	}
	return args, nil
}

// substitute returns m's body with the arguments in place.
func (p *preprocessor) substitute(m *macro, args [][]token) (out []token) {
	left := 0 // the number of tokens in the left operand of a ##
	for i, t := range m.body {
		if t.text == "##" {
			continue
		}
		part, pasted := []token{t}, at(m.body, i-1) == "##"
		if k := slices.Index(m.params, t.text); k >= 0 {
			if part = args[k]; !pasted && at(m.body, i+1) != "##" {
				part = p.expand(part)
			}
		}
		switch afterComma := pasted && left > 0 && out[len(out)-1].text == ","; {
		case !pasted:
			left = 0
		case afterComma && len(part) == 0 && m.variadic:
			out, left = out[:len(out)-1], 0
		case !afterComma && left > 0 && len(part) > 0:
			out[len(out)-1].text += part[0].text
			part = part[1:]
		}
		out, left = append(out, part...), left+len(part)
	}
	return out
}
