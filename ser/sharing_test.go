package ser_test

import (
	"container/list"
	"container/ring"
	"errors"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/mpipe-go/mpipe/ser"
)

type link struct {
	value int
	next  *link
}

func TestSharedPointersAndMaps(t *testing.T) {
	type env map[string]int
	x, m := new(1.0), map[string]int{"k": 1}
	got := copied(t, &struct {
		a, b, other *float64
		converted   *celsius
		held        any
		m           map[string]int
		named       env
		keyed       map[*float64]bool
	}{x, x, new(1.0), (*celsius)(x), x, m, m, map[*float64]bool{x: true}})
	*got.a, got.m["k"] = 2, 2
	if *got.b != 2 || *got.converted != 2 || got.held != any(got.a) || got.named["k"] != 2 || !got.keyed[got.a] {
		t.Errorf("sharing was lost: %+v", got)
	}
	if *got.other != 1 || *x != 1 {
		t.Error("separate values came to share")
	}
}

func TestCycles(t *testing.T) {
	root := link{value: 1}
	root.next = &link{2, &root}
	if got := copied(t, &root); got.next.value != 2 || got.next.next != got {
		t.Error("the cycle does not return to the destination")
	}

	m := map[string]any{}
	m["self"] = m
	gotMap := *copied(t, &m)
	gotMap["mark"] = true
	if gotMap["self"].(map[string]any)["mark"] != true {
		t.Error("the map does not hold itself")
	}

	type nest []nest
	s := make(nest, 2)
	s[1] = s
	if got := *copied(t, &s); &got[1][0] != &got[0] {
		t.Error("the slice does not hold itself")
	}
}

func TestPointersIntoTheMiddle(t *testing.T) {
	l := list.New()
	for i := range 3 {
		l.PushBack(i)
	}
	got := copied(t, l)
	got.Remove(got.Front())
	got.PushBack(3)
	var items []any
	for e := got.Front(); e != nil; e = e.Next() {
		items = append(items, e.Value)
	}
	if !slices.Equal(items, []any{1, 2, 3}) {
		t.Errorf("the list holds %v", items)
	}

	if r := *copied(t, new(ring.New(5))); r.Len() != 5 || r.Next().Prev() != r {
		t.Error("the ring is broken")
	}

	type cell struct {
		name  string
		grid  [2][2]int
		inner struct{ back *cell }
	}
	cells := []cell{{name: "a"}, {name: "b"}}
	cells[1].inner.back = &cells[1]
	parts := copied(t, &struct {
		number *int
		row    []int
		array  *[2]int
		name   *string
		cells  []cell
	}{&cells[1].grid[1][0], cells[1].grid[1][:], &cells[0].grid[1], &cells[0].name, cells})
	if c := parts.cells; parts.number != &c[1].grid[1][0] || &parts.row[1] != &c[1].grid[1][1] ||
		parts.array != &c[0].grid[1] || parts.name != &c[0].name {
		t.Error("a pointer left the slice that it pointed into")
	}
	if inner := copied(t, &cells[1].inner); inner.back.name != "b" || inner.back.inner.back != inner.back {
		t.Error("a value that points at what encloses it was damaged")
	}
}

// Each window must see writes through every other exactly where the originals do.
func TestOverlappingSlices(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		size := 1 + random.IntN(1<<random.IntN(13))
		numbers, pointers := make([]int32, size), make([]*int, size)
		for i := range size {
			numbers[i], pointers[i] = int32(i), new(i)
		}
		var sent struct {
			numbers  [][]int32
			pointers [][]*int
		}
		for range random.IntN(30) {
			lo := random.IntN(size)
			hi := min(size, lo+random.IntN(1<<random.IntN(12)))
			sent.numbers, sent.pointers = append(sent.numbers, numbers[lo:hi]), append(sent.pointers, pointers[lo:hi])
		}
		got := copied(t, &sent)
		for i, window := range sent.numbers {
			for k := range window {
				sent.numbers[i][k]++
				got.numbers[i][k]++
				*sent.pointers[i][k]++
				*got.pointers[i][k]++
			}
		}
		if !reflect.DeepEqual(got, &sent) {
			t.Fatalf("%d windows on %d elements overlap differently", len(sent.numbers), size)
		}
	}
}

func TestSharingIsNotMultiplied(t *testing.T) {
	top := &tree{}
	for range 200 {
		top = &tree{left: top, right: top}
	}
	if n := len(encoded(t, &top)); n > 10_000 {
		t.Errorf("200 nodes took %d bytes", n)
	}
}

func TestListsHaveNoLengthLimit(t *testing.T) {
	for _, n := range []int{ser.MaxDepth - 1, ser.MaxDepth, ser.MaxDepth + 1, 300_000} {
		var head *link
		for i := range n {
			head = &link{i, head}
		}
		want := n - 1
		for l := *copied(t, &head); l != nil && l.value == want; l = l.next {
			want--
		}
		if want != -1 {
			t.Errorf("a list of %d breaks at %d", n, want)
		}
	}
}

func TestInterfacesNestToTheLimit(t *testing.T) {
	var v any
	for range ser.MaxDepth {
		v = [1]any{v}
	}
	if *copied(t, &v) != v {
		t.Error("the deepest value allowed was changed")
	}
	v = [1]any{v}
	if _, err := ser.Append(ser.Serialize(), nil, &v); !errors.Is(err, ser.ErrUnsupported) || !strings.Contains(err.Error(), "10000 deep") {
		t.Errorf("one level more gave %v", err)
	}
}
