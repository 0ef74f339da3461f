// Cg solves A·x = b for a sparse symmetric positive definite matrix and several
// right-hand sides at once, by Jacobi-preconditioned conjugate gradients.
//
//	cg -matrix bcsstk13.mtx -rhs 8 -ranks 4
//	mpiexec -n 2 cg -backend cuda
//
// The rows are split among the ranks, and the solver is written once for every
// backend. The first right-hand side is all ones, and the last line of output
// gives that system's iterations, its residual ‖b − A·x‖₂/‖b‖₂, and ‖x‖₂.
package main

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"os"
	"time"

	"golang.org/x/term"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/examples/internal/cli"
)

type config struct {
	matrix       string
	rhs, maxIter int
	tol          float64
}

var (
	matrix  = flag.String("matrix", "", "a Matrix Market coordinate `file`, plain or .gz (default: a Poisson problem)")
	rhs     = cli.Int("rhs", 1, 1, 4096, "the right-hand sides")
	maxIter = cli.Int("maxiter", 0, 0, math.MaxInt32, "the most iterations, or 0 for 100 and 10 more for each row")
	tol     = flag.Float64("tol", 1e-8, "the relative residual to reach")
)

func main() {
	cli.Main("cg solves A·x = b by conjugate gradients.", cli.Backend(run[device.Host], run[device.CUDA], run[device.OpenCL]))
}

func run[B device.Backend](world *comm.Comm) (err error) {
	c := config{matrix: *matrix, rhs: *rhs, maxIter: *maxIter, tol: *tol}
	if !(c.tol > 0 && c.tol < 1) {
		return fmt.Errorf("-tol is %g, not between 0 and 1", c.tol)
	}
	part, err := distribute(world, c.matrix)
	if err != nil {
		return err
	}
	q, err := device.Open[B](device.ForRank(world))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, q.Close()) }()
	s, err := newSolver(world, q, part, c)
	if err != nil {
		return err
	}
	if world.Rank() == 0 {
		fmt.Printf("rows=%d rhs=%d ranks=%d backend=%v device=%q\n", part.n, c.rhs, world.Size(), *new(B), q.Info().Name)
	}
	bar := progress{on: world.Rank() == 0 && term.IsTerminal(int(os.Stderr.Fd()))}
	err = s.solve(bar.show)
	bar.clear()
	if err != nil {
		return err
	}
	norm, err := s.firstNorm()
	if err == nil && world.Rank() == 0 {
		_, err = fmt.Printf("iterations=%d residual=%.3e norm=%.9e\n", s.iterations[0], s.residual[0], norm)
	}
	return err
}

// progress keeps one line of a terminal up to date.
type progress struct {
	on    bool
	shown time.Time
}

func (p *progress) show(iteration int, residual float64) {
	if p.on && time.Since(p.shown) > 100*time.Millisecond {
		fmt.Fprintf(os.Stderr, "\riteration %d, largest residual %.3e\x1b[K", iteration, residual)
		p.shown = time.Now()
	}
}

func (p *progress) clear() {
	if p.on {
		fmt.Fprint(os.Stderr, "\r\x1b[K")
	}
}
