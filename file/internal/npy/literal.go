package npy

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// A literal is a Python value of one of the kinds that a header has.
type literal struct {
	// kind is the bracket that opens a sequence or a dictionary, a quote for a string, or
	// zero for a word, such as a number or True.
	kind byte
	text string
	// items of a dictionary are its keys and values in turn.
	items []literal
}

const (
	word, str, tuple, list, dictionary = 0, '\'', '(', '[', '{'

	maxNesting = 64
	spaces     = " \t\r\n"
)

var closers = map[byte]string{tuple: ")", list: "]", dictionary: "}"}

// parseLiteral reads the literal at the start of s, and returns what follows it.
func parseLiteral(s string, depth int) (l literal, rest string, err error) {
	switch s = strings.TrimLeft(s, spaces); {
	case s == "":
		return l, "", errors.New("it ends too soon")
	case depth > maxNesting:
		return l, "", fmt.Errorf("it is nested more than %d deep", maxNesting)
	case s[0] == '\'' || s[0] == '"':
		return parseString(s)
	case strings.HasPrefix(s, "u'"): // from Python 2
		return parseString(s[1:])
	case closers[s[0]] != "":
		return parseItems(s, depth)
	}
	end := strings.IndexAny(s, ",:)]}"+spaces)
	if end <= 0 {
		return l, "", fmt.Errorf("it has a stray %.20q", s)
	}
	return literal{text: s[:end]}, s[end:], nil
}

func parseString(s string) (l literal, rest string, err error) {
	var text strings.Builder
	for rest = s[1:]; !strings.HasPrefix(rest, s[:1]); {
		var r rune
		if r, _, rest, err = strconv.UnquoteChar(rest, s[0]); err != nil {
			return l, "", errors.New("it has a bad string")
		}
		text.WriteRune(r)
	}
	return literal{kind: str, text: text.String()}, rest[1:], nil
}

func parseItems(s string, depth int) (l literal, rest string, err error) {
	l.kind, rest = s[0], s[1:]
	for {
		if after, closed := strings.CutPrefix(strings.TrimLeft(rest, spaces), closers[l.kind]); closed {
			return l, after, nil
		}
		var item literal
		if item, rest, err = parseLiteral(rest, depth+1); err != nil {
			return l, "", err
		}
		if l.items, rest = append(l.items, item), strings.TrimLeft(rest, spaces); rest != "" && (rest[0] == ',' || rest[0] == ':') {
			rest = rest[1:]
		}
	}
}

// get returns the value of a dictionary's key, or the zero literal.
func (l literal) get(key string) literal {
	for i := 0; l.kind == dictionary && i+1 < len(l.items); i += 2 {
		if l.items[i].text == key {
			return l.items[i+1]
		}
	}
	return literal{}
}

// extents reads a tuple of lengths.
func (l literal) extents() (all []int, err error) {
	if l.kind != tuple {
		return nil, errors.New("a shape is not a tuple")
	}
	for _, item := range l.items {
		n, err := strconv.Atoi(strings.TrimSuffix(item.text, "L"))
		if err != nil || n < 0 {
			return nil, fmt.Errorf("a shape has the length %.40q", item.text)
		}
		all = append(all, n)
	}
	return all, nil
}

// FormatShape writes extents as Python does.
func FormatShape(extents []int) string {
	text := strings.ReplaceAll(strings.Trim(fmt.Sprint(extents), "[]"), " ", ", ")
	if len(extents) == 1 {
		text += ","
	}
	return "(" + text + ")"
}
