// Md melts a crystal of Lennard-Jones atoms, which is the standard benchmark of molecular dynamics.
//
//	md -cells 20 -steps 100 -ranks 4
//	mpiexec -n 2 md -backend cuda
//
// The periodic box is cut into a block for each rank. Atoms, ghosts and lists of neighbours stay
// on the backend. The last line of output has the energies for each atom, which depend on the
// ranks and the backend only through rounding.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/examples/internal/cli"
	"github.com/mpipe-go/mpipe/file"
	"github.com/mpipe-go/mpipe/kernel"
	"github.com/mpipe-go/mpipe/layout"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/views"
)

const density, temperature, timeStep, stepsPerList = 0.8442, 1.44, 0.005, 20

var (
	cells = cli.Int("cells", 20, 1, 512, "the lattice's cells along each side, of 4 atoms each")
	steps = cli.Int("steps", 100, 0, math.MaxInt32, "the time steps")
	load  = flag.String("load", "", "a .npy `file` of the atoms to start from")
	save  = flag.String("save", "", "a .npy `file` to save the atoms in at the end")
)

func main() {
	cli.Main("md simulates a melting crystal.", cli.Backend(run[device.Host], run[device.CUDA], run[device.OpenCL]))
}

// crystal returns the atoms of a box of cells. Each draws its velocity from its place in the
// lattice. Over all the ranks they then have no momentum, and the right temperature.
func crystal(world *comm.Comm, box layout.Box, spacing, total float64) (atoms []atom, err error) {
	var sums [4]float64
	// The sites are half a cell apart, and those whose coordinates have an even sum have atoms.
	for i := 2 * box.Lo[0]; i < 2*box.Hi[0]; i++ {
		for j := 2 * box.Lo[1]; j < 2*box.Hi[1]; j++ {
			for k := 2*box.Lo[2] + (i+j)%2; k < 2*box.Hi[2]; k += 2 {
				a, r := atom{}, rand.New(rand.NewChaCha8([32]byte{byte(i), byte(j), byte(k), byte(i >> 8), byte(j >> 8), byte(k >> 8)}))
				for axis, site := range [3]int{i, j, k} {
					a.x[axis], a.v[axis] = float64(site)*spacing/2, r.Float64()-0.5
					sums[axis] += a.v[axis] / total
				}
				atoms, sums[3] = append(atoms, a), sums[3]+squared(a.v)/total
			}
		}
	}
	sums, err = comm.AllreduceValue(world, sums, comm.Each[[4]float64](comm.Sum[float64]))
	scale := math.Sqrt(3 * temperature * (1 - 1/total) / (sums[3] - squared(vec(sums[:3]))))
	for i := range atoms {
		for axis, mean := range sums[:3] {
			atoms[i].v[axis] = (atoms[i].v[axis] - mean) * scale
		}
	}
	return atoms, err
}

func run[B device.Backend](world *comm.Comm) error {
	q, errQueue := device.Open[B](device.ForRank(world))
	grid, errGrid := world.Cart([]int{0, 0, 0}, []bool{true, true, true})
	if err := cmp.Or(errQueue, errGrid); err != nil {
		return err
	}
	world.AtShutdown(q.Close)
	n, spacing := *cells, math.Cbrt(4/density)
	total := float64(4 * n * n * n)
	shares, errShares := layout.Even([]int{n, n, n}, grid.Dims()...)
	atoms, errAtoms := crystal(world, shares.Box(grid.Rank()), spacing, total)
	if *load != "" {
		// Each rank takes any atoms in place of its own, and the first step sends them where they belong.
		errAtoms = file.LoadSequence(world, *load, pipe.Of(atoms))
	}
	b, errBlock := newBlock(grid, q, float64(n)*spacing, atoms)
	if err := cmp.Or(errShares, errAtoms, errBlock); err != nil {
		return err
	}

	// This is velocity Verlet, in which the half kicks on either side of a step are joined.
	for step := 0; step <= *steps; step++ {
		update, kick, drift := b.updateGhosts, timeStep, timeStep
		if step%stepsPerList == 0 {
			update = b.rebuild
		}
		if step == 0 {
			kick -= timeStep / 2
		}
		if step == *steps {
			kick, drift = kick-timeStep/2, 0
		}
		if err := update(); err != nil {
			return err
		}
		own, x := kernel.Range(b.atoms.Len()), b.x.View()
		err := cmp.Or(runForce(q, own, x, b.counts.View(), b.lists, b.forces), runAdvance(q, own, b.atoms.View(), x, b.forces, kick, drift))
		if err != nil {
			return err
		}
	}

	if *save != "" {
		if err := file.SaveSequence(world, *save, pipe.Pipe(b.atoms, views.Thrust())); err != nil {
			return err
		}
	}
	e, errEnergy := runEnergy(q, kernel.Range(b.atoms.Len()), b.x.View(), b.counts.View(), b.lists, b.atoms.View())
	sums, err := comm.ReduceValue(world, vec{e[0], e[0] + e[1], float64(b.atoms.Len())}, comm.Each[vec](comm.Sum[float64]), 0)
	if err := cmp.Or(errEnergy, err); err != nil || world.Rank() != 0 {
		return err
	}
	_, err = fmt.Printf("grid=%v\natoms=%.0f pe=%.9f total=%.9f\n", grid.Dims(), sums[2], sums[0]/total, sums[1]/total)
	return err
}
