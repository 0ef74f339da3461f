package exact

import (
	"errors"
	"math"
	"math/big"
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func sumOf[T any](t rapid.TB, v T) Sum {
	t.Helper()
	sum, err := Digest(&v, nil)
	if err != nil {
		t.Fatal(err)
	}
	return sum
}

// Few choices at each level make equal draws common.
func smallValue(t *rapid.T, depth int) any {
	next := func() any { return smallValue(t, depth-1) }
	switch rapid.IntRange(0, 4+5*min(depth, 1)).Draw(t, "kind") {
	case 0:
		return nil
	case 1:
		return rapid.SampledFrom([]any{0, 1, int8(0), "", "a", false}).Draw(t, "leaf")
	case 2:
		return rapid.SampledFrom([][]string{nil, {}, {"ab"}, {"a", "b"}, {"ab", ""}}).Draw(t, "strings")
	case 3:
		return rapid.MapOfN(rapid.IntRange(0, 1), rapid.IntRange(0, 1), 0, 2).Draw(t, "map")
	case 4:
		return map[int]int(nil)
	case 5:
		return new(next())
	case 6:
		return []any{next(), next()}
	case 7:
		shared := []any{next()}
		return []any{shared, shared}
	case 8:
		return map[string]any{"a": next(), "b": next()}
	default:
		return []any{[]any{next()}, []any{next()}}
	}
}

func TestSumsAreEqualExactlyWhenValuesAre(t *testing.T) {
	draw := rapid.Custom(func(t *rapid.T) any { return smallValue(t, 2) })
	var values []any
	var sums []Sum
	for seed := range 700 {
		v := draw.Example(seed)
		values, sums = append(values, v), append(sums, sumOf(t, v))
		for i := range seed {
			if equal := reflect.DeepEqual(values[i], v); equal != (sums[i] == sums[seed]) {
				t.Fatalf("%#v and %#v: equal is %v, but the sums disagree", values[i], v, equal)
			}
		}
	}
}

func TestSumsIgnorePadding(t *testing.T) {
	type padded struct {
		A int8
		B int64
		_ int32
	}
	clean, dirty := make([]padded, 10_000), make([]padded, 10_000)
	raw := bytesAt(addrOf(&dirty[7]), int(reflect.TypeFor[padded]().Size()))
	raw[1], raw[len(raw)-1] = 0xff, 0xff
	if sumOf(t, clean) != sumOf(t, dirty) {
		t.Error("padding changed the sum")
	}
	if dirty[7].A++; sumOf(t, clean) == sumOf(t, dirty) {
		t.Error("a field did not change the sum")
	}
}

func TestSumsOfSpecialValues(t *testing.T) {
	now, five := time.Now(), big.NewInt(5)
	for i, c := range []struct {
		a, b  any
		equal bool
	}{
		{math.NaN(), math.NaN(), true},
		{0.0, math.Copysign(0, -1), false},
		{now, now.Round(0), true},
		{now, now.Add(1), false},
		{now.UTC(), now.In(time.FixedZone("x", 60)), false},
		{now.In(time.FixedZone("x", 60)), now.In(time.FixedZone("x", 60)), true},
		{new(big.Int), new(big.Int).Sub(five, five), true},
		{five, big.NewInt(-5), false},
		{map[*int]int{new(1): 2, new(3): 4}, map[*int]int{new(3): 4, new(1): 2}, true},
		{map[*int]int{new(1): 2, new(3): 4}, map[*int]int{new(1): 4, new(3): 2}, false},
		{strings.Repeat("a", 9999) + "b", strings.Repeat("a", 10_000), false},
	} {
		if (sumOf(t, c.a) == sumOf(t, c.b)) != c.equal {
			t.Errorf("case %d: equal should be %v", i, c.equal)
		}
	}
	if sumOf(t, int64(1)) == sumOf(t, uint64(1)) {
		t.Error("the type did not change the sum")
	}
}

type vertex struct {
	id   int
	next *vertex
	near map[*vertex]bool
}

func wheel(n int, id func(int) int, spokes bool) *vertex {
	all := make([]*vertex, n)
	for i := range all {
		all[i] = &vertex{id: id(i)}
	}
	for i, v := range all {
		v.next = all[(i+1)%n]
		if spokes {
			v.near = map[*vertex]bool{all[(i+2)%n]: true, all[(i+5)%n]: true, all[(i+7)%n]: true}
		}
	}
	return all[0]
}

func TestSumsOfCycles(t *testing.T) {
	own := func(i int) int { return i }
	for n, spokes := range map[int]bool{100_000: false, 50: true} {
		a, b := wheel(n, own, spokes), wheel(n, own, spokes)
		if sumOf(t, a) != sumOf(t, b) {
			t.Errorf("equal wheels of %d differ", n)
		}
		if sumOf(t, a) == sumOf(t, wheel(n, func(i int) int { return min(i, n-2) }, spokes)) {
			t.Errorf("a change far round a wheel of %d was missed", n)
		}
	}
	if _, err := Digest(wheel(50, func(int) int { return 0 }, true), nil); !errors.Is(err, errUnordered) {
		t.Errorf("keys that cannot be ordered gave %v", err)
	}
}
