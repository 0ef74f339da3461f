package main

import (
	"fmt"
	"math"
	"path/filepath"
	"testing"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/examples/internal/extest"
	"github.com/mpipe-go/mpipe/internal/testing/mpitest"
	"github.com/mpipe-go/mpipe/layout"
)

func TestMain(m *testing.M) { extest.Main(m, main) }

func energies(t *testing.T, l mpitest.Launcher, ranks int, backend string, cells, steps int, flags ...string) (pe, total float64) {
	t.Helper()
	var atoms int
	line := extest.LastLine(t, l, ranks, append(flags, "-backend", backend, fmt.Sprint("-cells=", cells), fmt.Sprint("-steps=", steps))...)
	if _, err := fmt.Sscanf(line, "atoms=%d pe=%g total=%g", &atoms, &pe, &total); err != nil || atoms != 4*cells*cells*cells {
		t.Fatalf("on %d ranks: %q: %v", ranks, line, err)
	}
	return pe, total
}

// The figures are those of LAMMPS, whose random velocities are not ours.
func TestStandardMelt(t *testing.T) {
	if pe, _ := energies(t, mpitest.Embedded, 2, "host", 20, 0); pe != -6.773368053 {
		t.Errorf("the crystal has pe = %v", pe)
	}
	if pe, total := energies(t, mpitest.Embedded, 2, "host", 20, 100); math.Abs(pe+5.76) > 0.01 || math.Abs(total+4.62) > 0.005 {
		t.Errorf("after 100 steps pe = %v and total = %v", pe, total)
	}
}

// allPairs integrates with no lists, ghosts or bins. It agrees with the program until some
// pair crosses the skin between two rebuilds, which takes longer than 15 steps.
func allPairs(t *testing.T, cells, steps int) (pe, total float64) {
	t.Helper()
	spacing, n := math.Cbrt(4/density), 4*cells*cells*cells
	var atoms []atom
	err := comm.Run(func(c *comm.Comm) (err error) {
		atoms, err = crystal(c, layout.Box{Lo: []int{0, 0, 0}, Hi: []int{cells, cells, cells}}, spacing, float64(n))
		return err
	}, comm.Ranks(1))
	if err != nil {
		t.Fatal(err)
	}
	side := float64(cells) * spacing
	halfKick := func() {
		pe = 0
		for i := range atoms {
			for j := range atoms {
				var r vec
				for axis := range r {
					r[axis] = math.Remainder(atoms[i].x[axis]-atoms[j].x[axis], side)
				}
				if d := math.Hypot(r[0], math.Hypot(r[1], r[2])); i != j && d < 2.5 {
					pe += 2 * (math.Pow(d, -12) - math.Pow(d, -6)) / float64(n)
					for axis := range r {
						atoms[i].v[axis] += 0.005 / 2 * (48*math.Pow(d, -14) - 24*math.Pow(d, -8)) * r[axis]
					}
				}
			}
		}
	}
	for range steps {
		halfKick()
		for i := range atoms {
			for axis := range 3 {
				atoms[i].x[axis] += 0.005 * atoms[i].v[axis]
			}
		}
		halfKick()
	}
	total = pe
	for _, a := range atoms {
		total += (a.v[0]*a.v[0] + a.v[1]*a.v[1] + a.v[2]*a.v[2]) / 2 / float64(n)
	}
	return pe, total
}

func TestMatchesAllPairs(t *testing.T) {
	wantPE, wantTotal := allPairs(t, 4, 8)
	if pe, total := energies(t, mpitest.Embedded, 3, "host", 4, 8); !(math.Abs(pe-wantPE) < 2e-9 && math.Abs(total-wantTotal) < 2e-9) {
		t.Errorf("got %v and %v, want %v and %v", pe, total, wantPE, wantTotal)
	}
}

func TestRestartsOnOtherRanks(t *testing.T) {
	atoms := filepath.Join(t.TempDir(), "atoms.npy")
	wantPE, wantTotal := energies(t, mpitest.Embedded, 1, "host", 5, 60)
	energies(t, mpitest.Embedded, 4, "host", 5, 40, "-save", atoms)
	if pe, total := energies(t, mpitest.Embedded, 3, "host", 5, 20, "-load", atoms); !(math.Abs(pe-wantPE) < 1e-7 && math.Abs(total-wantTotal) < 1e-7) {
		t.Errorf("got %v and %v, want %v and %v", pe, total, wantPE, wantTotal)
	}
	extest.Fails(t, mpitest.Embedded, "has shape (500,), but the ranks want (256,)", "-cells=4", "-load", atoms)
}

func TestAlikeEverywhere(t *testing.T) {
	check := func(t *testing.T, l mpitest.Launcher, ranks int, backend string, cells int) {
		t.Helper()
		wantPE, wantTotal := energies(t, mpitest.Embedded, 1, "host", cells, 100)
		if pe, total := energies(t, l, ranks, backend, cells, 100); !(math.Abs(pe-wantPE) < 1e-7 && math.Abs(total-wantTotal) < 1e-7) {
			t.Errorf("%d cells on %d ranks: got %v and %v, want %v and %v", cells, ranks, pe, total, wantPE, wantTotal)
		}
	}
	extest.Backends(t, func(t *testing.T, l mpitest.Launcher, ranks int, backend string) { check(t, l, ranks, backend, 6) })
	// These blocks are thinner than the reach, and some have no atoms.
	check(t, mpitest.Embedded, 7, "host", 3)
	check(t, mpitest.Embedded, 27, "host", 1)
}
