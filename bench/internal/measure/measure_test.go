package measure

import (
	"math"
	"slices"
	"strings"
	"testing"
)

func TestAlternateKeepsEachBest(t *testing.T) {
	clock := []float64{5, 2, 3, 4, 9, 1}
	next := func() (float64, error) {
		v := clock[0]
		clock = clock[1:]
		return v, nil
	}
	if best, err := Alternate(3, next, next); err != nil || !slices.Equal(best, []float64{3, 1}) {
		t.Errorf("got %v, %v", best, err)
	}
}

func TestTable(t *testing.T) {
	var text strings.Builder
	mean := GeoMean([]float64{2, math.NaN(), 8})
	NewTable(&text, "case", "µs", "ratio", "absent").Row("a", Micros(12.34e-6), Ratio(mean), Ratio(GeoMean(nil)))
	if want := "| case | µs | ratio | absent |\n|---|--:|--:|--:|\n| a | 12.3 | 4.00× | – |\n"; text.String() != want {
		t.Errorf("got\n%swant\n%s", &text, want)
	}
}
