// Heat lets hot spots cool in a cube with cold walls, and draws its middle slice.
//
//	heat -n 96 -steps 300 -o heat.png -ranks 8
//	mpiexec -n 2 heat -backend cuda -save cube.npy
//
// The cube is cut into a block for each rank. Each step refreshes the block's
// ghosts, and runs the kernel in diffuse.go. The last line of output has the heat
// that is left, whose digits depend on neither the number of ranks nor the backend.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"math"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/dist/algo"
	"github.com/mpipe-go/mpipe/examples/internal/cli"
	"github.com/mpipe-go/mpipe/file"
	"github.com/mpipe-go/mpipe/halo"
	"github.com/mpipe-go/mpipe/layout"
)

var (
	side   = cli.Int("n", 64, 1, 2048, "the cells along each side")
	steps  = cli.Int("steps", 100, 0, math.MaxInt32, "the time steps")
	output = flag.String("o", "heat.png", "the `file` to draw the slice in")
	load   = flag.String("load", "", "a .npy `file` of the cube to start from")
	save   = flag.String("save", "", "a .npy `file` to save the cube in at the end")
)

func main() {
	cli.Main("heat simulates diffusion in a cube.", cli.Backend(run[device.Host], run[device.CUDA], run[device.OpenCL]))
}

// initial is the temperature of a cell at the start: a ball and a bar are hot.
func initial(i, j, k int) float64 {
	n := float64(*side)
	z, y, x := (float64(i)+0.5)/n, (float64(j)+0.5)/n, (float64(k)+0.5)/n
	if math.Hypot(z-0.5, math.Hypot(y-0.38, x-0.38)) < 0.2 || y > 0.72 && y < 0.86 && x > 0.3 {
		return 1
	}
	return 0
}

func initialBlock(first, size [3]int) device.View[float64, device.Host] {
	cells := make([]float64, size[0]*size[1]*size[2])
	for e := range cells {
		cells[e] = initial(first[0]+e/size[2]/size[1], first[1]+e/size[2]%size[1], first[2]+e%size[2])
	}
	return device.ViewOf(cells, size[:]...)
}

// A field is one time level of a rank's block. Its ghosts beyond the walls stay 0.
type field[B device.Backend] struct {
	cells  device.View[float64, B]
	ghosts *halo.Exchange[float64, B]
}

func newField[B device.Backend](grid *comm.Cart, q *device.Queue[B], size [3]int) (f field[B], err error) {
	if f.cells, err = halo.NewField[float64](q, 1, size[:]...); err == nil {
		f.ghosts, err = halo.New(grid, f.cells, halo.FacesOnly())
	}
	return f, err
}

// advance sets next to f one step later.
func (f field[B]) advance(next field[B]) error {
	if err := f.ghosts.Update(); err != nil {
		return err
	}
	return runDiffuse(f.cells.Queue(), f.ghosts.Interior(), next.cells, f.cells)
}

func run[B device.Backend](world *comm.Comm) error {
	q, errQueue := device.Open[B](device.ForRank(world))
	grid, errGrid := world.Cart([]int{0, 0, 0}, nil)
	if err := cmp.Or(errQueue, errGrid); err != nil {
		return err
	}
	world.AtShutdown(q.Close)
	blocks, err := layout.Even([]int{*side, *side, *side}, grid.Dims()...)
	if err != nil {
		return err
	}
	first, size := [3]int(blocks.Box(grid.Rank()).Lo), [3]int(blocks.Local(grid.Rank()))
	now, errNow := newField(grid, q, size)
	next, errNext := newField(grid, q, size)
	if err := cmp.Or(errNow, errNext); err != nil {
		return err
	}
	if *load != "" {
		err = file.Load(grid.Comm, *load, now.ghosts.Owned(), blocks)
	} else {
		err = device.Copy(now.ghosts.Owned(), initialBlock(first, size))
	}
	for step := 0; step < *steps && err == nil; step++ {
		err, now, next = now.advance(next), next, now
	}
	if err == nil && *save != "" {
		err = file.Save(grid.Comm, *save, now.ghosts.Owned(), blocks)
	}
	if err != nil {
		return err
	}
	own, err := now.ghosts.Owned().MirrorCopy()
	if err != nil {
		return err
	}
	return report(grid, own, first)
}

// report draws the slice and prints the heat. own starts at cell first of the cube.
func report(grid *comm.Cart, own device.View[float64, device.Host], first [3]int) error {
	cells, err := own.ToSlice()
	if err != nil {
		return err
	}
	heat, errSum := algo.Sum(grid.Comm, cells)
	slice, errSlice := middleSlice(grid.Comm, own, first)
	if err := cmp.Or(errSum, errSlice); err != nil || grid.Rank() != 0 {
		return err
	}
	if err := draw(*output, slice); err != nil {
		return err
	}
	_, err = fmt.Printf("grid=%v picture=%s\nheat=%v\n", grid.Dims(), *output, heat)
	return err
}
