package exact

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// A fault is the error for a part of a value that cannot be sent. For speed, walks
// do not track their path. A fault therefore has a test that recognizes the part,
// and explain searches the value for it.
type fault struct {
	plan *plan
	why  error
	is   func(at addr) bool
}

func (f *fault) Error() string { return f.why.Error() }

func (p *plan) mustBeZero(at addr) {
	if p.variable(at).IsZero() {
		return
	}
	what := p.typ.String()
	advice := "leave it nil, or give its struct MarshalBinary and UnmarshalBinary methods"
	switch p.typ.Kind() {
	case reflect.Func:
		what = "function"
	case reflect.Chan:
		what = "channel"
	case reflect.Struct:
		advice = "send its contents instead"
	default:
	}
	why := fmt.Errorf("it is a %s, which means nothing in another process: %s", what, advice)
	fail(&fault{p, why, func(at addr) bool { return !p.variable(at).IsZero() }})
}

func unregistered(iface, inner *plan, missing reflect.Type) *fault {
	why := fmt.Errorf("it holds a %s, which is not registered: %s", inner.typ, registerAdvice(missing))
	if inner.kind == kindRefused {
		why = fmt.Errorf("it holds a %s, which means nothing in another process", inner.typ)
	}
	return &fault{iface, why, func(at addr) bool {
		held, _ := iface.held(at)
		return held == inner
	}}
}

// registerAdvice spells out the call to ser.Register only if it would compile.
// reflect also prints types that are private to another package, or generic.
func registerAdvice(t reflect.Type) string {
	path, name := t.PkgPath(), t.Name()
	dirs := strings.Split(path, "/")
	switch {
	case name == "" || strings.Contains(name, "["):
	case path == "main" || strings.HasSuffix(path, "_test"):
		return fmt.Sprintf("call ser.Register[%s]() on every rank", name)
	case strings.IndexFunc(name, unicode.IsUpper) == 0 && !slices.Contains(dirs, "internal") && !slices.Contains(dirs, "vendor"):
		return fmt.Sprintf("call ser.Register[%s]() on every rank", t)
	}
	return "call ser.Register for it on every rank, from a package that can name it; if none of yours can, send its data in a type of your own"
}

func misplaced(r reference) *fault {
	why := errors.New("it points into a value that has its own encoding, or into memory that is also used as another type")
	// A pointer, a slice and a map all start with their target's address.
	return &fault{r.via, why, func(at addr) bool { return *as[addr](at) == r.at }}
}

// explain turns the error of a walk over a value into one that names the part.
func explain(err error, p *plan, at addr) error {
	where := &pathNode{step: p.typ.String()}
	if f, ok := errors.AsType[*fault](err); ok {
		s := search{fault: f, seen: map[block]bool{}, queue: []pending{{block{p, at, 1}, where, false}}}
		if found := s.run(); found != nil {
			where = found
		}
		err = f.why
	}
	return Refusal(where.steps(), err)
}

// Refusal returns the error for a part of a value that cannot be sent.
func Refusal(path []string, why error) error {
	return fmt.Errorf("%s %w: %w", Path(path), ErrUnsupported, why)
}

// Path joins the steps to a part. It leaves out the middle of a long path.
func Path(steps []string) string {
	const shown = 12
	if n := len(steps); n > 2*shown {
		return fmt.Sprintf("%s…(%d more)…%s", strings.Join(steps[:shown], ""), n-2*shown, strings.Join(steps[n-shown:], ""))
	}
	return strings.Join(steps, "")
}

// KeyStep returns the step of a path that selects a map's entry.
func KeyStep(key reflect.Value) string {
	if key.Kind() == reflect.Interface && !key.IsNil() {
		key = key.Elem()
	}
	switch k := key.Kind(); {
	case k == reflect.String:
		return fmt.Sprintf("[%.40q]", key.String())
	case k <= reflect.Complex128:
		return fmt.Sprintf("[%v]", key)
	default:
		return "[key]"
	}
}

// A pathNode is the last step of a path, and links to the steps before it.
type pathNode struct {
	parent *pathNode
	step   string
}

func (t *pathNode) steps() (steps []string) {
	for ; t != nil; t = t.parent {
		steps = append(steps, t.step)
	}
	slices.Reverse(steps)
	return steps
}

// A search finds the path to a fault. It follows references breadth first and
// visits each target once, so it finds the shortest path and ends on cycles.
type search struct {
	*fault
	seen         map[block]bool
	queue        []pending
	here, result *pathNode
	depth        int
}

// A pending is a block that a search has yet to visit.
type pending struct {
	block
	path    *pathNode
	indexed bool
}

func (s *search) run() *pathNode {
	for ; len(s.queue) > 0 && s.result == nil; s.queue = s.queue[1:] {
		switch next := s.queue[0]; {
		case next.isMap():
			s.here = next.path
			next.plan.entries.each(next.at, s)
		case next.indexed:
			s.elements(next.plan, next.at, next.n, next.path)
		default:
			s.value(next.plan, next.at, next.path)
		}
	}
	return s.result
}

func (s *search) entry(p *plan, key, value addr) {
	s.value(p.key, key, &pathNode{s.here, "{key}"})
	s.value(p.elem, value, &pathNode{s.here, KeyStep(p.key.variable(key))})
}

func (s *search) elements(p *plan, first addr, n int, t *pathNode) {
	for i := 0; i < n && !p.flat && s.result == nil; i++ {
		s.value(p, plus(first, i*p.size), &pathNode{t, "[" + strconv.Itoa(i) + "]"})
	}
}

func (s *search) value(p *plan, at addr, t *pathNode) {
	switch {
	case s.result != nil || p.flat:
	case p == s.plan && s.is(at):
		s.result = t
	case p.kind == kindStruct:
		for _, f := range p.fields {
			s.value(f.plan, plus(at, f.offset), &pathNode{t, "." + f.name})
		}
	case p.kind == kindArray:
		s.elements(p.elem, at, p.count, t)
	case p.kind == kindPointer:
		s.enqueue(pending{block{p.elem, *as[addr](at), 1}, t, false})
	case p.kind == kindSlice && as[sliceHeader](at).len > 0:
		s.enqueue(pending{block{p.elem, as[sliceHeader](at).data, as[sliceHeader](at).len}, t, true})
	case p.kind == kindMap:
		s.enqueue(pending{block{plan: p, at: *as[addr](at)}, t, false})
	case p.kind == kindInterface && s.depth < MaxDepth:
		if inner, data := p.held(at); inner != nil {
			s.depth++
			s.value(inner, data, &pathNode{t, ".(" + inner.typ.String() + ")"})
			s.depth--
		}
	}
}

func (s *search) enqueue(next pending) {
	if next.at != nil && !next.plan.flat && !s.seen[next.block] {
		s.seen[next.block] = true
		s.queue = append(s.queue, next)
	}
}
