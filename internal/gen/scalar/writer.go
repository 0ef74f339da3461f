// Package scalar prints a kernel as C for devices, and as Go for the host.
package scalar

import (
	"fmt"
	"strings"

	"github.com/mpipe-go/mpipe/internal/gen/ir"
)

// A writer collects indented lines, and names things in the order of their first use,
// so that a small change in a kernel makes a small change in its text.
type writer struct {
	strings.Builder
	depth    int
	values   map[*ir.Node]int
	memories map[*ir.Memory]int
}

func (w *writer) line(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if strings.HasPrefix(text, "}") {
		w.depth--
	}
	w.WriteString(strings.Repeat("\t", w.depth) + text + "\n")
	if strings.HasSuffix(text, "{") {
		w.depth++
	}
}

func numbered[K comparable](m *map[K]int, k K) int {
	if *m == nil {
		*m = map[K]int{}
	}
	if _, ok := (*m)[k]; !ok {
		(*m)[k] = len(*m)
	}
	return (*m)[k]
}

func (w *writer) name(n *ir.Node) string  { return fmt.Sprint("v", numbered(&w.values, n)) }
func (w *writer) label(n *ir.Node) string { return fmt.Sprint("end", numbered(&w.values, n)) }

// memory names an array, or a variable that is addressed by computed offsets.
func (w *writer) memory(m *ir.Memory) string {
	if m.Space == ir.Global {
		return fmt.Sprint("array", m.ID)
	}
	return fmt.Sprint("local", numbered(&w.memories, m))
}

// variable names a number that has a variable of its own.
func (w *writer) variable(access *ir.Node) string {
	return strings.ReplaceAll(fmt.Sprintf("%s_%d_%v", w.memory(access.Memory), access.Offset, access.Accessed()), "-", "m")
}

// inMemory returns the memories of a list that are not split into variables.
func inMemory(list []*ir.Node) map[*ir.Memory]bool {
	all := ir.Indexed(list)
	for n := range ir.All(list) {
		if m := n.Memory; m != nil && (m.Space == ir.Global || m.Space == ir.Shared) {
			all[m] = true
		}
	}
	return all
}

// accesses returns the first access of a list to each thing that needs a declaration.
func (w *writer) accesses(list []*ir.Node) (first []*ir.Node) {
	whole, seen := inMemory(list), map[string]bool{}
	for n := range ir.All(list) {
		if n.Memory == nil {
			continue
		}
		name := w.memory(n.Memory)
		if !whole[n.Memory] {
			name = w.variable(n)
		}
		if !seen[name] {
			seen[name], first = true, append(first, n)
		}
	}
	return first
}

func words(bytes int) int { return max((bytes+7)/8, 1) }

var symbols = map[ir.Op]string{
	ir.Add: "+", ir.Sub: "-", ir.Mul: "*", ir.Div: "/", ir.Rem: "%", ir.And: "&", ir.Or: "|", ir.Xor: "^",
	ir.Shl: "<<", ir.Shr: ">>", ir.Equal: "==", ir.Less: "<", ir.LessEq: "<=",
}

// displaced adds a constant to the text of an offset.
func displaced(at string, by int) string {
	switch {
	case by == 0:
		return at
	case by < 0:
		return fmt.Sprintf("%s - %d", at, -uint64(by))
	}
	return fmt.Sprintf("%s + %d", at, by)
}
