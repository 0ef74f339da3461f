package ser_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/url"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"unique"
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/codec/exact"
	"github.com/mpipe-go/mpipe/ser"
)

type unregistered struct{ n int }

type job struct {
	Hooks  []struct{ done func() }
	Queues map[string]chan int
	Extra  any
	Err    error
	Log    *os.File
	Cache  *atomic.Pointer[int]
	Name   unique.Handle[string]
	Ticket *ticket
	Number *uint32
	Words  []uint64
	Bytes  []byte
	Next   *job
}

func TestRefusalsNameTheField(t *testing.T) {
	cache, k, words := new(atomic.Pointer[int]), new(ticket), make([]uint64, 4)
	cache.Store(new(int))
	loop := &job{}
	loop.Next = &job{Next: loop, Extra: func() {}}
	for want, v := range map[string]job{
		"ser_test.job.Hooks[1].done cannot travel: it is a function":      {Hooks: []struct{ done func() }{{}, {func() {}}}},
		`job.Queues["in"] cannot travel: it is a channel`:                 {Queues: map[string]chan int{"out": nil, "in": make(chan int)}},
		"job.Extra.([]interface {})[1] cannot travel":                     {Extra: []any{1, unregistered{1}}},
		"call ser.Register[unregistered]()":                               {Extra: map[string]*unregistered{}},
		"job.Err.(*fmt.wrapError).err.(*ser_test.codeError).Retry cannot": {Err: fmt.Errorf("x: %w", &codeError{Retry: func() {}})},
		"job.Log cannot travel":                                           {Log: os.Stdin},
		"job.Cache.v cannot travel":                                       {Cache: cache},
		"job.Name cannot travel":                                          {Name: unique.Make("x")},
		"job.Number cannot travel: it points into":                        {Ticket: k, Number: &k.number},
		"job.Bytes cannot travel: it points into":                         {Words: words, Bytes: unsafe.Slice((*byte)(unsafe.Pointer(&words[1])), 8)},
		"job.Next.Next.Extra cannot travel: it holds a func()":            {Next: loop},
	} {
		prefix := []byte("kept")
		data, err := ser.Append(ser.Serialize(), prefix, &v)
		if !errors.Is(err, ser.ErrUnsupported) || !strings.Contains(err.Error(), want) || string(data) != "kept" {
			t.Errorf("want %q, got %q and %v", want, data, err)
		}
	}
}

type box[T any] struct{ Item T }

func TestAdviceNamesOnlyTypesThatCanBeWritten(t *testing.T) {
	const general = "call ser.Register for it"
	for _, c := range []struct {
		held any
		want string
	}{
		{&unregistered{}, "ser.Register[unregistered]()"},
		{[]*url.URL{}, "ser.Register[url.URL]()"},
		{context.Background(), general},
		{exact.Buffer{}, general},
		{box[unregistered]{}, general},
		{struct{ n int }{}, general},
	} {
		_, err := ser.Append(ser.Serialize(), nil, &c.held)
		if !errors.Is(err, ser.ErrUnsupported) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%T: want %q, got %v", c.held, c.want, err)
		}
	}
}

// A nickname arrives in lower case.
type nickname struct{ text string }

func (n nickname) MarshalBinary() ([]byte, error) { return []byte(n.text), nil }

func (n *nickname) UnmarshalBinary(data []byte) error {
	n.text = strings.ToLower(string(data))
	return nil
}

// collide checks that a map with keys a and b is refused in both forms, and
// that it travels with either key alone.
func collide[K comparable](t *testing.T, a, b K) {
	t.Helper()
	type holder struct {
		Outer map[string]map[K][]map[int]int
		A, B  *int
	}
	for _, shared := range []*int{nil, new(1)} {
		inner := map[K][]map[int]int{a: {{1: 1}}, b: {{2: 2}}}
		v := holder{map[string]map[K][]map[int]int{"in": inner}, shared, shared}
		_, err := ser.Append(ser.Serialize(), nil, &v)
		if !errors.Is(err, ser.ErrUnsupported) || !strings.Contains(err.Error(), `.Outer["in"] cannot travel: two of its keys`) {
			t.Errorf("keys of type %T gave %v", a, err)
		}
		if delete(inner, b); len(copied(t, &v).Outer["in"]) != 1 {
			t.Errorf("one key of type %T did not arrive", a)
		}
	}
}

func TestKeysThatWouldCollideAreRefused(t *testing.T) {
	type event struct {
		ID   int
		When [1]time.Time
	}
	var empties struct {
		a struct{}
		_ int
		b struct{}
		_ int
	}
	now := time.Now()
	collide(t, now, now.Round(0))
	collide(t, event{1, [1]time.Time{now}}, event{1, [1]time.Time{now.Round(0)}})
	collide[any](t, now, now.Round(0))
	collide[any](t, [1]any{now}, [1]any{now.Round(0)})
	collide(t, ticket{1, make(chan struct{})}, ticket{number: 1})
	collide(t, nickname{"Al"}, nickname{"aL"})
	collide(t, &empties.a, &empties.b)
}

func TestKeysThatStayApartTravel(t *testing.T) {
	now := time.Now()
	sent := map[any]int{now: 1, now.Add(1): 2, now.UTC(): 3, new(now): 4, new(now): 5, math.NaN(): 6}
	if got := *copied(t, &sent); len(got) != len(sent) || got[now.Round(0)] != 1 || sent[now] != 1 {
		t.Errorf("sent %v, got %v", sent, got)
	}
}

func TestALongPathIsShortened(t *testing.T) {
	v := &job{Extra: unregistered{}}
	for range 20_000 {
		v = &job{Next: v}
	}
	_, err := ser.Append(ser.Serialize(), nil, v)
	if text := fmt.Sprint(err); len(text) > 400 || !strings.Contains(text, ".Next.Extra cannot travel") {
		t.Errorf("got %.1000s", text)
	}
}

func wrongType[Got, Sent any](t *testing.T, v Sent) {
	t.Helper()
	err := ser.Decode(ser.Serialize(), encoded(t, &v), new(Got))
	if !errors.Is(err, ser.ErrType) || !strings.Contains(err.Error(), reflect.TypeFor[Got]().String()) {
		t.Errorf("%T into %T gave %v", v, new(Got), err)
	}
}

func TestAnotherTypeIsAnError(t *testing.T) {
	wrongType[uint64](t, int64(1))
	wrongType[celsius](t, 1.0)
	wrongType[[]int32](t, []float32{})
	wrongType[*int](t, 1)
	wrongType[any](t, 1)
	wrongType[struct{ X, Y int }](t, struct{ Y, X int }{})

	// Two versions of one declaration, which differ behind a pointer.
	type inner struct{ N int }
	type config struct{ P *inner }
	old := config{&inner{1}}
	{
		type inner struct{ N float64 }
		type config struct{ P *inner }
		wrongType[config](t, old)
	}
}

func TestRegisterRefusesALookalike(t *testing.T) {
	type lookalike struct{ N int }
	ser.Register[lookalike]()
	ser.Register[lookalike]()
	defer func() {
		if text := fmt.Sprint(recover()); !strings.Contains(text, "rename one") {
			t.Errorf("got %s", text)
		}
	}()
	{
		type lookalike struct{ N int }
		ser.Register[lookalike]()
	}
}

func TestDamageIsAnErrorAndChangesNothing(t *testing.T) {
	type record struct {
		Name   string
		Values []float64
		Tags   map[string]int
	}
	before := func() record { return record{"old", []float64{9}, map[string]int{"old": 1}} }
	good := encoded(t, &record{"new", []float64{1, 2}, map[string]int{"new": 2}})
	damaged := [][]byte{slices.Concat(good, []byte{0}), slices.Concat(good, good)}
	for i := range good {
		damaged = append(damaged, good[:i])
		for bit := range 8 {
			flipped := slices.Clone(good)
			flipped[i] ^= 1 << bit
			damaged = append(damaged, flipped)
		}
	}
	dst := before()
	for _, data := range damaged {
		if err := ser.Decode(ser.Serialize(), data, &dst); !errors.Is(err, ser.ErrCorrupt) || !reflect.DeepEqual(dst, before()) {
			t.Fatalf("%x gave %v and left %v", data, err, dst)
		}
	}

	alias := dst
	if err := ser.Decode(ser.Serialize(), good, &dst); err != nil || len(dst.Tags) != 1 || dst.Tags["new"] != 2 {
		t.Errorf("the value was not replaced whole: %v, %v", dst, err)
	}
	if !reflect.DeepEqual(alias, before()) {
		t.Errorf("the old value's memory was overwritten: %v", alias)
	}
}
