package csource

import (
	"slices"
	"strings"
)

// A token is a word, a number, a literal or an operator.
type token struct {
	text string
	// spaced says that white space comes before the token. That tells a macro with
	// parameters from one whose body starts with a parenthesis.
	spaced bool
	// from has the macros that produced the token, which cannot expand it again.
	from []string
}

var longOperators = []string{"...", "##", "&&", "||", "==", "!=", "<=", ">=", "<<", ">>", "->", "::", "++", "--", "+=", "-=", "*=", "/="}

// tokenize returns the tokens of each logical line, without comments.
func tokenize(source string) (lines [][]token) {
	source = strings.NewReplacer("\\\r\n", "", "\\\n", "").Replace(source)
	var line []token
	for spaced := false; source != ""; {
		n, blank := scan(source)
		if source[0] == '\n' && line != nil {
			lines, line = append(lines, line), nil
		}
		if !blank {
			line = append(line, token{text: source[:n], spaced: spaced})
		}
		source, spaced = source[n:], blank
	}
	if line != nil {
		lines = append(lines, line)
	}
	return lines
}

// scan returns the length of the token, space or comment that s starts with.
func scan(s string) (n int, blank bool) {
	switch c := s[0]; {
	case c <= ' ':
		return 1, true
	case strings.HasPrefix(s, "//"):
		comment, _, _ := strings.Cut(s, "\n")
		return len(comment), true
	case strings.HasPrefix(s, "/*"):
		_, rest, _ := strings.Cut(s[2:], "*/")
		return len(s) - len(rest), true
	case c == '"' || c == '\'':
		for n = 1; n < len(s) && s[n] != '\n'; n++ {
			if s[n] == c {
				return n + 1, false
			}
			if s[n] == '\\' {
				n++
			}
		}
	case isLetter(c) || isDigit(c):
		for n < len(s) && (isLetter(s[n]) || isDigit(s[n]) || s[n] == '.' && isDigit(c)) {
			n++
		}
		return n, false
	}
	if i := slices.IndexFunc(longOperators, func(op string) bool { return strings.HasPrefix(s, op) }); i >= 0 {
		return len(longOperators[i]), false
	}
	return 1, false
}

func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' || c == '_' || c >= 0x80 }
func isName(s string) bool { return s != "" && isLetter(s[0]) }

// at returns the text of token i, or "" if there is none.
func at(tokens []token, i int) string {
	if i < 0 || i >= len(tokens) {
		return ""
	}
	return tokens[i].text
}

// nesting returns 1 for an opening bracket of any kind, and -1 for a closing one.
func nesting(text string) int {
	switch text {
	case "(", "[", "{":
		return 1
	case ")", "]", "}":
		return -1
	}
	return 0
}

// enclosed returns what lies between the bracket that tokens start with and its
// partner, and what follows. A bracket with no partner encloses all the rest.
func enclosed(tokens []token) (inside, rest []token) {
	depth := 0
	for i, t := range tokens {
		if depth += nesting(t.text); depth == 0 && i > 0 {
			return tokens[1:i], tokens[i+1:]
		}
	}
	return tokens[1:], nil
}

// split cuts tokens at each separator that is outside all brackets.
func split(tokens []token, separator string) (parts [][]token) {
	depth, start := 0, 0
	for i, t := range tokens {
		if depth += nesting(t.text); depth == 0 && t.text == separator {
			parts, start = append(parts, tokens[start:i]), i+1
		}
	}
	return append(parts, tokens[start:])
}
