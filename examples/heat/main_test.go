package main

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"math"
	"math/big"
	"os"
	"path/filepath"
	"testing"

	"github.com/mpipe-go/mpipe/examples/internal/extest"
	"github.com/mpipe-go/mpipe/internal/testing/mpitest"
)

func TestMain(m *testing.M) { extest.Main(m, main) }

// sequential returns the cube after some steps. Cells beyond the walls read as 0.
func sequential(n, steps int) map[[3]int]float64 {
	*side = n
	u := map[[3]int]float64{}
	for e := range n * n * n {
		u[[3]int{e / n / n, e / n % n, e % n}] = initial(e/n/n, e/n%n, e%n)
	}
	for range steps {
		next := map[[3]int]float64{}
		for cell, own := range u {
			around := 0.0
			for way := range 6 {
				near := cell
				near[way/2] += way%2*2 - 1
				around += u[near]
			}
			next[cell] = own/4 + around/8
		}
		u = next
	}
	return u
}

func checkHeat(t *testing.T, l mpitest.Launcher, ranks int, backend string, n int) {
	t.Helper()
	const steps = 25
	want, total, hottest := sequential(n, steps), new(big.Float).SetPrec(2200), 0.0
	for cell, x := range want {
		if total.Add(total, big.NewFloat(x)); cell[0] == n/2 {
			hottest = max(hottest, x)
		}
	}
	heat, _ := total.Float64()
	path := filepath.Join(t.TempDir(), "slice.png")
	line := extest.LastLine(t, l, ranks, "-backend", backend, "-o", path, fmt.Sprint("-n=", n), fmt.Sprint("-steps=", steps))
	if line != fmt.Sprint("heat=", heat) || heat == 0 {
		t.Errorf("on %d ranks: %q, want %v", ranks, line, heat)
	}
	file, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	picture, err := png.Decode(bytes.NewReader(file))
	if err != nil {
		t.Fatal(err)
	}
	zoom := picture.Bounds().Dx() / n
	for e := range n * n {
		got, shade := picture.(*image.Paletted).ColorIndexAt(e%n*zoom, e/n*zoom), 255*want[[3]int{n / 2, e / n, e % n}]/hottest
		if math.Abs(float64(got)-shade) > 1.001 {
			t.Fatalf("on %d ranks: cell (%d, %d) has shade %d, want %.1f", ranks, e/n, e%n, got, shade)
		}
	}
}

func TestMatchesSequentialBits(t *testing.T) {
	extest.Backends(t, func(t *testing.T, l mpitest.Launcher, ranks int, backend string) { checkHeat(t, l, ranks, backend, 13) })
}

func TestRestartsOnOtherRanks(t *testing.T) {
	dir := t.TempDir()
	cube := filepath.Join(dir, "cube.npy")
	heat := func(t *testing.T, l mpitest.Launcher, ranks int, args ...string) string {
		return extest.LastLine(t, l, ranks, append(args, "-n=13", "-o", filepath.Join(dir, "a.png"))...)
	}
	want := heat(t, mpitest.Embedded, 1, "-steps=25")
	extest.Backends(t, func(t *testing.T, l mpitest.Launcher, ranks int, backend string) {
		heat(t, mpitest.Embedded, 8, "-steps=10", "-save", cube)
		heat(t, l, ranks, "-steps=7", "-load", cube, "-save", cube, "-backend", backend)
		if got := heat(t, mpitest.Embedded, 2, "-steps=8", "-load", cube); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	})
	extest.Fails(t, mpitest.Embedded, "has shape (13, 13, 13), but the ranks want (12, 12, 12)", "-n=12", "-load", cube)
}

func TestThinAndEmptyBlocks(t *testing.T) {
	checkHeat(t, mpitest.Embedded, 8, "host", 5)
	checkHeat(t, mpitest.Embedded, 7, "host", 3)
}

func TestMistakes(t *testing.T) {
	extest.Fails(t, mpitest.Embedded, "not host, cuda or opencl", "-backend", "abacus")
	extest.Fails(t, mpitest.Embedded, "absent", "-n=2", "-o", filepath.Join(t.TempDir(), "absent", "a.png"))
}
