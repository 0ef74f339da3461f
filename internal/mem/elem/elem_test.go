package elem

import (
	"strings"
	"testing"
)

func TestEachTypeHasOneDescription(t *testing.T) {
	type celsius float64
	first := Of[celsius]()
	if first == Of[float64]() || first.Hash == Of[float64]().Hash || first.Size != 8 || first.Name != "elem.celsius" {
		t.Errorf("%+v", first)
	}
	for i := range recent {
		recent[i].Store(Byte) // as if every slot had been taken by another type
	}
	if Of[celsius]() != first {
		t.Error("the type got a second description")
	}
}

func TestHashTellsLayoutsOfOneNameApart(t *testing.T) {
	seen := map[uint64]bool{}
	{
		type point struct{ X, Y int32 }
		seen[Of[point]().Hash] = true
	}
	{
		type point struct{ X, Y int32 }
		seen[Of[point]().Hash] = true
	}
	if len(seen) != 1 {
		t.Error("equal declarations have different hashes")
	}
	{
		type point struct{ Y, X int32 }
		seen[Of[point]().Hash] = true
	}
	{
		type point struct{ X, Y float32 }
		seen[Of[point]().Hash] = true
	}
	if len(seen) != 3 {
		t.Errorf("three layouts have %d hashes", len(seen))
	}
}

func TestErrNamesThePointer(t *testing.T) {
	type record struct {
		ID    int
		Parts [2]struct{ Name string }
	}
	for typ, want := range map[*Type]string{
		Of[record]():      "elem.record.Parts[i].Name holds a pointer",
		Of[[]int]():       "[]int holds a pointer",
		Of[map[int]int](): "holds a pointer",
		Of[error]():       "holds a pointer",
		Of[func()]():      "holds a pointer",
		Of[chan int]():    "holds a pointer",
		Of[struct{}]():    "has no size",
	} {
		if typ.Err == nil || !strings.Contains(typ.Err.Error(), want) {
			t.Errorf("%s: got %v, want %q", typ.Name, typ.Err, want)
		}
	}
}

func TestCountRoundsDown(t *testing.T) {
	for _, typ := range []*Type{Byte, Of[[3]byte](), Of[complex128](), Of[[3]float64]()} {
		for bytes := range 100 {
			if got := typ.Count(bytes); got != bytes/typ.Size || typ.Err != nil {
				t.Fatalf("%d bytes hold %d %s (%v)", bytes, got, typ.Name, typ.Err)
			}
		}
	}
}
