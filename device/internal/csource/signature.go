// Package csource reads the signatures of kernels from their C text. It needs no
// compiler, so it serves the host, and CUDA where only the driver is installed.
//
// It knows the preprocessor, and the declarations of C that are outside functions.
// Whatever it cannot be sure of it reports as unknown, so that a right program is
// never refused.
package csource

import (
	"reflect"
	"slices"
	"strings"
)

// A Target is a compiler, as far as a program can tell by its macros.
type Target int

// The targets, and their number. OpenCLSingle has no double precision.
const (
	CUDA Target = iota
	OpenCL
	OpenCLSingle
	Targets
)

// A Signature is what a kernel takes.
type Signature struct {
	Params []Param
	// Subscripts has the integer constants in the kernel's subscripts.
	Subscripts []int64
}

// A Param is a parameter. The two that VIEW declares are one Param.
type Param struct {
	// Text is the declaration after its macros are expanded, as in "double a" or
	// "VIEW(double, x)".
	Text string
	// Layout is that of the value, or of a view's element.
	Layout Layout
	View   bool
	// Computes says that the kernel does more with the parameter than compare with it.
	Computes bool
}

// Read returns the signature of a kernel. It returns nil if it cannot tell, and then
// absent says whether the text certainly has no such kernel.
func Read(source, name string, target Target) (s *Signature, absent bool) {
	lines := tokenize(source)
	s, absent, guessed := read(lines, name, target, false)
	if !guessed {
		return s, absent
	}
	other, alsoAbsent, _ := read(lines, name, target, true)
	if s == nil || other == nil {
		return nil, absent && alsoAbsent
	}
	if len(s.Params) == len(other.Params) {
		for i, p := range other.Params {
			s.Params[i].Computes = s.Params[i].Computes || p.Computes
			other.Params[i].Computes = s.Params[i].Computes
		}
	}
	if !reflect.DeepEqual(s.Params, other.Params) {
		return nil, false
	}
	s.Subscripts = append(s.Subscripts, other.Subscripts...)
	return s, false
}

func read(lines [][]token, name string, target Target, guess bool) (s *Signature, absent, guessed bool) {
	// A nil macro is known to be undefined.
	p := preprocessor{guess: guess, macros: map[string]*macro{"__OPENCL_VERSION__": nil, "cl_khr_fp64": nil}}
	if target != CUDA {
		p.macros["__OPENCL_VERSION__"] = &macro{body: []token{{text: "__device_version"}}}
	}
	if target == OpenCL {
		p.macros["cl_khr_fp64"] = &macro{body: []token{{text: "1"}}}
	}
	tokens := p.run(lines)
	if p.expansions >= maxExpansions {
		return nil, false, false
	}
	sc := newScope(target)
	sc.packs = p.packs || slices.ContainsFunc(tokens, func(t token) bool { return strings.HasPrefix(t.text, `"pack`) })
	absent = !p.includes && !slices.ContainsFunc(tokens, func(t token) bool { return t.text == name })
	return sc.find(tokens, name), absent, p.guessed
}

// find reads declarations up to the definition of the kernel.
func (s *scope) find(tokens []token, name string) *Signature {
	for i := 0; i < len(tokens); i++ {
		switch text := tokens[i].text; {
		case text == ";" || text == "}" || text == "{" && at(tokens, i-1) == `"C"`:
			s.declare(tokens[:i])
			tokens, i = tokens[i+1:], -1
		case nesting(text) > 0:
			inside, rest := enclosed(tokens[i:])
			if text != "(" || at(rest, 0) != "{" || at(tokens, 0) == "typedef" {
				i = len(tokens) - len(rest) - 1
				continue
			}
			body, rest := enclosed(rest)
			if at(tokens, i-1) == name && slices.ContainsFunc(tokens[:i], marksKernel) {
				return s.signature(inside, body)
			}
			tokens, i = rest, -1
		}
	}
	return nil
}

func marksKernel(t token) bool {
	return t.text == "__kernel" || t.text == "kernel" || t.text == "__global__"
}

// signature returns nil if a parameter is a pointer that VIEW did not declare, since
// a view or an address may then be meant.
func (s *scope) signature(params, body []token) *Signature {
	sig := &Signature{Subscripts: s.subscripts(body)}
	if len(params) == 0 || len(params) == 1 && params[0].text == "void" {
		return sig
	}
	declarations := split(params, ",")
	for i := 0; i < len(declarations); i++ {
		d := declarations[i]
		last := at(d, len(d)-1)
		if view, ok := strings.CutSuffix(last, "_base"); ok && at(d, len(d)-2) == "*" &&
			i+1 < len(declarations) && at(declarations[i+1], 1) == view+"_offset" {
			_, t := s.declarator(s.specifier(d))
			sig.Params = append(sig.Params, Param{Text: "VIEW(" + spell(d[:len(d)-2]) + ", " + view + ")", Layout: t.target, View: true})
			i++
			continue
		}
		name, t := s.declarator(s.specifier(d))
		if t.pointer || slices.ContainsFunc(d, func(t token) bool { return t.text == "*" || t.text == "[" || t.text == "<" }) {
			return nil
		}
		sig.Params = append(sig.Params, Param{Text: spell(d), Layout: t.layout, Computes: t.layout == "" || computesWith(body, name)})
	}
	return sig
}

// spell leaves out what the macro GLOBAL expands to, which differs by target.
func spell(tokens []token) string {
	var words []string
	for _, t := range tokens {
		if t.text != "__global" {
			words = append(words, t.text)
		}
	}
	return strings.Join(words, " ")
}

// computesWith reports whether body uses name other than as a bound, as in i < (name).
func computesWith(body []token, name string) bool {
	for i, t := range body {
		if t.text != name {
			continue
		}
		before, after := i-1, i+1
		for at(body, before) == "(" && at(body, after) == ")" {
			before, after = before-1, after+1
		}
		if precedence[at(body, before)] != precedence["<"] || !slices.Contains([]string{";", ")", "&&", "||"}, at(body, after)) {
			return true
		}
	}
	return false
}

func (s *scope) subscripts(body []token) (constants []int64) {
	depth := 0
	for _, t := range body {
		if t.text == "[" || t.text == "]" {
			depth += nesting(t.text)
		}
		value, ok := s.constant(t.text)
		if depth > 0 && isDigit(t.text[0]) {
			value, ok = integer(t.text)
		}
		if depth > 0 && ok && !slices.Contains(constants, value) {
			constants = append(constants, value)
		}
	}
	return constants
}
