package reduce

import (
	"reflect"
	"slices"
	"strings"
	"testing"
)

// digits is associative on the operands below, and shows their order.
var digits = Func(func(a, b [4]byte) (joined [4]byte) {
	copy(joined[:], strings.TrimRight(string(a[:]), "\x00")+string(b[:]))
	return joined
})

func operands(ranks int) (all [][]byte, of func(rank int) []byte) {
	for rank := range ranks {
		all = append(all, []byte{'0' + byte(rank), 0, 0, 0})
	}
	return all, func(rank int) []byte { return all[rank] }
}

func text(b []byte) string { return strings.TrimRight(string(b), "\x00") }

func TestTotalIntoAnyOperand(t *testing.T) {
	for ranks := 1; ranks <= 4; ranks++ {
		for dst := range ranks {
			all, of := operands(ranks)
			if digits.Total(all[dst], make([]byte, 4), ranks, of); text(all[dst]) != "0123"[:ranks] {
				t.Errorf("%d ranks, into operand %d: got %q", ranks, dst, all[dst])
			}
		}
	}
}

func TestPrefixesInPlace(t *testing.T) {
	all, of := operands(4)
	digits.Prefixes(4, of, of)
	for rank, prefix := range all {
		if text(prefix) != "0123"[:rank+1] {
			t.Errorf("rank %d: got %q", rank, prefix)
		}
	}
}

type gappy struct {
	A uint8
	B uint16
	_ uint8
	C uint8
}

func TestPadding(t *testing.T) {
	for typ, want := range map[reflect.Type][]int{
		reflect.TypeFor[[3]int32](): nil,
		reflect.TypeFor[gappy]():    {1, 4},
		reflect.TypeFor[struct {
			Pair [2]gappy
			Last uint8
		}](): {1, 4, 7, 10, 13},
	} {
		if got := paddingOf(typ); !slices.Equal(got, want) {
			t.Errorf("%v: got %v, want %v", typ, got, want)
		}
	}
}

func TestDigestSeesValuesButNotPadding(t *testing.T) {
	op := Func(func(a, _ gappy) gappy { return a })
	for i, isPadding := range slices.Repeat([]bool{false, true, false, false, true, false}, 2) {
		values := make([]byte, 12)
		before := op.Digest(0, values)
		values[i] = 9
		if same := op.Digest(0, values) == before; same != isPadding {
			t.Errorf("byte %d: the digest stays the same: %t", i, same)
		}
	}
}

type ring struct{}

func (ring) Add(a, b int) int { return a + b }

func TestFuncNames(t *testing.T) {
	if got, want := Func(ring{}.Add).Name, "the method reduce.ring.Add"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if !strings.HasPrefix(digits.Name, "the function at func_test.go:") {
		t.Errorf("got %q", digits.Name)
	}
}
