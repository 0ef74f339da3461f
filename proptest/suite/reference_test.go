package suite_test

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"testing"

	"github.com/samber/lo"
	"pgregory.net/rapid"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/dist"
	"github.com/mpipe-go/mpipe/proptest"
)

// A history is what the ranks do with the references of one manager.
type history struct {
	// Interval is the number of creations between safe points, or zero for none.
	Interval int
	Events   []event
}

type event struct {
	// Kind is "new", "adopt", "release", "drop", "linger", "gc" or "check". To adopt
	// is to create an object that takes over a reference, and releases it when
	// destroyed. To linger is to release and check while still using the object.
	Kind string
	// Age picks an object, counting back from the newest.
	Age int
	// Except has a bit for each rank that takes no part, where that is allowed.
	Except uint8
}

func drawHistory(t *rapid.T, ranks int) history {
	events := rapid.Custom(func(t *rapid.T) event {
		e := event{Kind: pick(t, "kind", "new", "release", "new", "drop", "check", "adopt", "release", "new", "drop", "gc", "linger"), Age: upTo(t, "age", 5)}
		if oneIn(t, "some ranks", 2) {
			e.Except = uint8(upTo(t, "except", 1<<ranks-1))
		}
		return e
	})
	return history{pick(t, "interval", 0, 0, 1, 3), rapid.SliceOfN(events, pick(t, "least", 1, 12), 40).Draw(t, "events")}
}

// A ledger is the model: who holds each object, and so which must be destroyed.
type ledger struct {
	// direct has a bit for each rank that holds an object itself, and owners has
	// the objects that hold it.
	direct []uint8
	owners [][]int
	dead   []bool
}

func (l *ledger) free(object int) bool {
	return l.direct[object] == 0 && lo.EveryBy(l.owners[object], func(owner int) bool { return l.dead[owner] })
}

// sweep returns the objects that a safe point destroys: newest first, in rounds.
func (l *ledger) sweep() (order []int) {
	for {
		round := lo.Filter(lo.Range(len(l.dead)), func(object, _ int) bool { return !l.dead[object] && l.free(object) })
		if len(round) == 0 {
			return order
		}
		for _, object := range slices.Backward(round) {
			l.dead[object], order = true, append(order, object)
		}
	}
}

// A world is one rank's objects, beside the model of all ranks'.
type world struct {
	ledger
	c       *comm.Comm
	manager *dist.Manager
	refs    []*dist.Ref[*object]
	ids     []int
	// peak is the most objects that have been alive at once, which bounds the ids.
	peak      int
	destroyed []int
	errs      []error
}

type object struct {
	w       *world
	number  int
	adopted *dist.Ref[*object]
}

func (w *world) note(errs ...error) { w.errs = append(w.errs, errs...) }

func (o *object) Destroy() error {
	w := o.w
	everyone, err := comm.AllgatherValue(w.c, nil, o.number)
	w.note(err, compare("the ranks' objects", everyone, slices.Repeat([]int{o.number}, w.c.Size())))
	if !w.free(o.number) || slices.Contains(w.destroyed, o.number) {
		w.note(fmt.Errorf("object %d is destroyed while held, or twice", o.number))
	}
	w.dead[o.number], w.destroyed = true, append(w.destroyed, o.number)
	o.adopted.Release()
	return nil
}

func (w *world) create(adopted *dist.Ref[*object]) {
	number := len(w.refs)
	w.direct, w.owners, w.dead = append(w.direct, 1<<w.c.Size()-1), append(w.owners, nil), append(w.dead, false)
	w.peak = max(w.peak, lo.Count(w.dead, false))
	ref := get(dist.NewIn(w.manager, &object{w, number, adopted}))
	live := lo.Filter(w.ids, func(_, object int) bool { return !w.dead[object] })
	if slices.Contains(live, ref.ID()) || ref.ID() > w.peak {
		w.note(fmt.Errorf("the new id is %d, and those in use are %v", ref.ID(), live))
	}
	w.refs, w.ids = append(w.refs, ref), append(w.ids, ref.ID())
}

func (w *world) check() {
	before, ahead := len(w.destroyed), ledger{w.direct, w.owners, slices.Clone(w.dead)}
	want := ahead.sweep()
	w.note(w.manager.CheckAndDestroy())
	got := slices.Clone(w.destroyed[before:])
	// A collection may or may not be needed to see a cascade, which changes its order.
	if slices.ContainsFunc(want, func(object int) bool { return w.owners[object] != nil }) {
		slices.Sort(got)
		slices.Sort(want)
	}
	w.note(compare("what was destroyed", got, want), expect("Len", w.manager.Len(), lo.Count(w.dead, false)))
}

func (w *world) linger(ref *dist.Ref[*object]) {
	if ref == nil {
		w.check()
		return
	}
	w.note(ref.Use(func(*object) error {
		ref.Release()
		w.check()
		return nil
	}))
}

func (w *world) apply(e event) {
	takesPart, number := e.Except>>w.c.Rank()&1 == 0, len(w.refs)-1-e.Age%max(1, len(w.refs))
	switch {
	case e.Kind == "check":
		w.check()
		return
	case e.Kind == "gc" && takesPart:
		runtime.GC()
		return
	case e.Kind == "gc":
		return
	case e.Kind == "new" || number < 0:
		w.create(nil)
		return
	}
	var ref *dist.Ref[*object]
	if takesPart {
		ref, w.refs[number] = w.refs[number], nil
	}
	if ref != nil {
		w.note(ref.Use(func(o *object) error { return expect("the object in use", o.number, number) }))
	}
	if e.Kind == "linger" {
		w.linger(ref)
	}
	if e.Kind == "adopt" && w.direct[number]&^e.Except != 0 {
		w.owners[number] = append(w.owners[number], len(w.refs))
	}
	w.direct[number] &= e.Except
	switch {
	case e.Kind == "adopt":
		w.create(ref)
	case e.Kind == "release" && ref != nil:
		ref.Release()
		ref.Release()
		w.note(expectError(ref.Use(func(*object) error { return errors.New("it ran") }), dist.ErrReleased))
	}
}

func TestReferences(t *testing.T) {
	effort(t, 0.6, 0.2)
	proptest.Check(t, drawHistory, func(c *comm.Comm, h history) error {
		w := &world{c: c, manager: dist.NewManager(c)}
		w.manager.SetCheckInterval(h.Interval)
		for _, e := range h.Events {
			w.apply(e)
		}
		for age := range w.refs {
			w.apply(event{Kind: "release", Age: age})
		}
		w.check()
		return cmp.Or(append(w.errs, expect("the number destroyed", len(w.destroyed), len(w.refs)))...)
	}, between(1, 4))
}
