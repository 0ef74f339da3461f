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
	"io"
	"os"
	"time"

	"golang.org/x/term"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
)

const maxRHS = 4096

type config struct {
	matrix, backend     string
	rhs, ranks, maxIter int
	tol                 float64
}

var backends = map[string]func(*comm.Comm, config) error{
	"host": run[device.Host], "cuda": run[device.CUDA], "opencl": run[device.OpenCL],
}

func main() {
	var c config
	flags := flag.NewFlagSet("cg", flag.ContinueOnError)
	flags.StringVar(&c.matrix, "matrix", "", "a Matrix Market coordinate `file` (default: a Poisson problem)")
	flags.StringVar(&c.backend, "backend", "host", "host, cuda or opencl")
	flags.IntVar(&c.rhs, "rhs", 1, "the number of right-hand sides")
	flags.IntVar(&c.ranks, "ranks", 0, "the number of ranks, if no launcher sets it (default: one for each core)")
	flags.IntVar(&c.maxIter, "maxiter", 0, "the most iterations (default: 100, and 10 for each row)")
	flags.Float64Var(&c.tol, "tol", 1e-8, "the relative residual to reach")
	// Every process of a job parses the flags, so it is left to Main to complain once.
	flags.SetOutput(io.Discard)
	err := c.parse(flags)
	var opts []comm.Option
	switch {
	case err != nil:
		opts = append(opts, comm.Ranks(1))
	case c.ranks > 0:
		opts = append(opts, comm.Ranks(c.ranks))
	}
	comm.Main(func(world *comm.Comm) error {
		switch {
		case err == nil:
			return backends[c.backend](world, c)
		case !errors.Is(err, flag.ErrHelp):
			return fmt.Errorf("%w (see cg -help)", err)
		case world.Rank() == 0:
			fmt.Println("cg solves A·x = b by conjugate gradients. Its flags are:")
			flags.SetOutput(os.Stdout)
			flags.PrintDefaults()
		}
		return nil
	}, opts...)
}

func (c *config) parse(flags *flag.FlagSet) error {
	switch err := flags.Parse(os.Args[1:]); {
	case err != nil:
		return err
	case flags.NArg() > 0:
		return fmt.Errorf("%q is not a flag: name a file with -matrix", flags.Arg(0))
	case backends[c.backend] == nil:
		return fmt.Errorf("-backend is %q, not host, cuda or opencl", c.backend)
	case c.rhs < 1 || c.rhs > maxRHS:
		return fmt.Errorf("-rhs is %d, not from 1 to %d", c.rhs, maxRHS)
	case c.ranks < 0 || c.maxIter < 0:
		return errors.New("-ranks and -maxiter cannot be negative")
	case !(c.tol > 0 && c.tol < 1):
		return fmt.Errorf("-tol is %g, not between 0 and 1", c.tol)
	}
	return nil
}

func run[B device.Backend](world *comm.Comm, c config) (err error) {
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
		fmt.Printf("rows=%d rhs=%d ranks=%d backend=%s device=%q\n", part.n, c.rhs, world.Size(), c.backend, q.Info().Name)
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
