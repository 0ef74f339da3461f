package csource

import (
	"fmt"
	"slices"
)

// A cType is a C type. The zero cType is an unknown one.
type cType struct {
	layout Layout
	align  int
	// A pointer also has the layout of what it points to.
	pointer bool
	target  Layout
}

func scalar(size int, kind byte) cType { return cType{layout: number(size, kind), align: size} }

// A scope has the types and constants declared so far, outside functions. A tag is
// listed as "struct name", whatever its keyword.
type scope struct {
	types     map[string]cType
	constants map[string]int64
	// packs says that structs may not have their natural layout.
	packs bool
}

func newScope(target Target) *scope {
	s := &scope{types: map[string]cType{}, constants: map[string]int64{}}
	for name, size := range map[string]int{"char": 1, "short": 2, "int": 4, "long": 8, "longlong": 8} {
		s.addVectors(target, name, scalar(size, 0))
		s.addVectors(target, "u"+name, scalar(size, 0))
		s.types[fmt.Sprintf("int%d_t", 8*size)], s.types[fmt.Sprintf("uint%d_t", 8*size)] = scalar(size, 0), scalar(size, 0)
	}
	s.addVectors(target, "float", scalar(4, floating))
	s.addVectors(target, "double", scalar(8, floating))
	s.types["bool"], s.types["size_t"], s.types["ptrdiff_t"] = scalar(1, 0), scalar(8, 0), scalar(8, 0)
	return s
}

// addVectors declares a type such as float, and float2, float3 and the rest.
func (s *scope) addVectors(target Target, name string, t cType) {
	s.types[name] = t
	for _, n := range []int{2, 3, 4, 8, 16} {
		v := cType{layout: t.layout.times(int64(n)), align: n * t.align}
		switch {
		case target != CUDA && n == 3:
			v.layout, v.align = v.layout+blank(t.align), 4*t.align
		case target == CUDA && n == 3:
			v.align = t.align
		case target == CUDA:
			v.align = min(v.align, 16)
		}
		s.types[fmt.Sprint(name, n)] = v
	}
}

var (
	// qualifiers do not change a type's layout.
	qualifiers = []string{
		"const", "volatile", "register", "restrict", "__restrict", "__restrict__", "__grid_constant__",
		"global", "__global", "local", "__local", "constant", "__constant", "private", "__private",
	}
	numberWords = []string{"signed", "unsigned", "char", "short", "int", "long", "float", "double"}
)

func skipQualifiers(tokens []token) []token {
	for slices.Contains(qualifiers, at(tokens, 0)) {
		tokens = tokens[1:]
	}
	return tokens
}

// specifier reads the type that a declaration starts with.
func (s *scope) specifier(tokens []token) (t cType, rest []token) {
	tokens = skipQualifiers(tokens)
	switch first := at(tokens, 0); {
	case first == "struct" || first == "union" || first == "enum":
		return s.tagged(first, tokens[1:])
	case !isName(first):
		return cType{}, tokens
	case !slices.Contains(numberWords, first):
		return s.types[first], tokens[1:]
	}
	t = s.types["int"]
	for long := false; slices.Contains(numberWords, at(tokens, 0)); tokens = skipQualifiers(tokens[1:]) {
		word := tokens[0].text
		if word != "int" && word != "signed" && word != "unsigned" {
			t = s.types[word]
		}
		if word == "double" && long {
			t = cType{}
		}
		long = word == "long"
	}
	return t, tokens
}

// tagged reads what follows struct, union or enum.
func (s *scope) tagged(keyword string, tokens []token) (t cType, rest []token) {
	tag := ""
	if isName(at(tokens, 0)) {
		tag, tokens = tokens[0].text, tokens[1:]
	}
	if at(tokens, 0) != "{" {
		return s.types["struct "+tag], tokens
	}
	body, rest := enclosed(tokens)
	switch {
	case keyword == "enum":
		t = s.enumeration(body)
	case !s.packs && !isAttribute(at(rest, 0)):
		t = s.record(body, keyword == "union")
	}
	if tag != "" {
		s.types["struct "+tag] = t
		// C++ lets the tag stand alone.
		if _, taken := s.types[tag]; !taken {
			s.types[tag] = t
		}
	}
	return t, rest
}

func isAttribute(word string) bool {
	return word == "__attribute__" || word == "__attribute" || word == "__align__" || word == "alignas"
}

func (s *scope) constant(name string) (value int64, ok bool) {
	value, ok = s.constants[name]
	return value, ok
}

func (s *scope) enumeration(body []token) cType {
	t, value, known := s.types["int"], int64(-1), true
	for _, item := range split(body, ",") {
		if value++; at(item, 1) == "=" {
			value, known = evaluate(item[2:], s.constant)
		}
		if known {
			s.constants[at(item, 0)] = value
		}
		if !known || value < -1<<31 || value >= 1<<32 {
			t = cType{}
		}
	}
	return t
}

// record lays out a struct or a union.
func (s *scope) record(body []token, union bool) cType {
	t := cType{align: 1}
	padTo := func(align int) { t.layout += blank((align - len(t.layout)%align) % align) }
	for _, declaration := range split(body, ";") {
		if len(declaration) == 0 {
			continue
		}
		base, rest := s.specifier(declaration)
		for _, d := range split(rest, ",") {
			name, member := s.declarator(base, d)
			// A tagged type with no name after it is not a member.
			if member.layout == "" || len(t.layout) > maxLayout || name == "" && at(declaration, 1) != "{" {
				return cType{}
			}
			if t.align = max(t.align, member.align); union {
				t.layout = blank(max(len(t.layout), len(member.layout)))
				continue
			}
			padTo(member.align)
			t.layout += member.layout
		}
	}
	padTo(t.align)
	return t
}

// declarator reads a name with its stars and array bounds. Anything more, such as an
// attribute or the width of a bit-field, makes the type unknown.
func (s *scope) declarator(t cType, tokens []token) (name string, declared cType) {
	for tokens = skipQualifiers(tokens); at(tokens, 0) == "*"; tokens = skipQualifiers(tokens[1:]) {
		t = cType{layout: number(8, 0), align: 8, pointer: true, target: t.layout}
	}
	if isName(at(tokens, 0)) {
		name, tokens = tokens[0].text, tokens[1:]
	}
	for at(tokens, 0) == "[" {
		var bound []token
		bound, tokens = enclosed(tokens)
		n, ok := evaluate(bound, s.constant)
		if !ok {
			return name, cType{}
		}
		t = cType{layout: t.layout.times(n), align: t.align}
	}
	if len(tokens) > 0 {
		return name, cType{}
	}
	return name, t
}

// declare records the types that a declaration outside functions defines, if any.
func (s *scope) declare(tokens []token) {
	if at(tokens, 0) != "typedef" {
		s.specifier(tokens)
		return
	}
	base, rest := s.specifier(tokens[1:])
	for _, d := range split(rest, ",") {
		if name, t := s.declarator(base, d); name != "" {
			s.types[name] = t
		}
	}
}
