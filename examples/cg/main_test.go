package main

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/internal/testing/mpitest"
)

const banner = "%%MatrixMarket matrix coordinate real symmetric\n"

func writeFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "a.mtx")
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

// A sample is a file, and the solutions for its first right-hand sides.
type sample struct {
	path string
	x    *mat.Dense
}

// newSample draws a matrix whose entries lie anywhere, and solves it directly.
// A ring's rows are all alike, so its first system is solved in one step.
func newSample(t *testing.T, n, rhs int, ring bool) sample {
	t.Helper()
	r, a := rand.New(rand.NewPCG(7, uint64(n))), mat.NewDense(n, n, nil)
	for i := range n {
		j, weight := (i+1)%n, 4.0
		if !ring {
			j, weight = r.IntN(n), 9*r.Float64()
		}
		a.Set(i, i, a.At(i, i)+weight+1)
		a.Set(j, j, a.At(j, j)+weight)
		a.Set(i, j, a.At(i, j)-weight)
		a.Set(j, i, a.At(j, i)-weight)
	}
	if !ring {
		a.Set(0, 0, a.At(0, 0)+50)
	}
	var lines []string
	b := mat.NewDense(n, rhs, nil)
	for i := range n {
		for j := range i + 1 {
			if a.At(i, j) != 0 {
				lines = append(lines, fmt.Sprintln(i+1, j+1, a.At(i, j)))
			}
		}
		for k := range rhs {
			b.Set(i, k, math.Cos(float64(i*k)))
		}
	}
	s := sample{writeFile(t, banner+fmt.Sprintln(n, n, len(lines))+strings.Join(lines, "")), new(mat.Dense)}
	if err := s.x.Solve(a, b); err != nil {
		t.Fatal(err)
	}
	return s
}

func TestEverySystemIsSolved(t *testing.T) {
	t.Run("host", testEverySystem[device.Host])
	t.Run("cuda", testEverySystem[device.CUDA])
	t.Run("opencl", testEverySystem[device.OpenCL])
}

func testEverySystem[B device.Backend](t *testing.T) {
	mpitest.NeedBackend[B](t)
	const rhs = 3
	for _, c := range []struct {
		n, ranks int
		ring     bool
	}{{50, 1, false}, {50, 3, false}, {3, 7, false}, {1, 2, false}, {40, 4, true}} {
		want := newSample(t, c.n, rhs, c.ring)
		err := comm.Run(func(world *comm.Comm) error {
			s, p, err := solved[B](world, config{matrix: want.path, rhs: rhs, tol: 1e-12})
			if err != nil {
				return err
			}
			if c.ring && (s.iterations[0] != 1 || s.iterations[1] < 10) {
				t.Errorf("%+v: the systems took %v iterations", c, s.iterations)
			}
			got, err := s.x.ToSlice()
			for e, x := range got {
				if row, k := p.lo+e/rhs, e%rhs; !(math.Abs(x-want.x.At(row, k)) < 1e-10) {
					return fmt.Errorf("x[%d, %d] is %v, want %v", row, k, x, want.x.At(row, k))
				}
			}
			return errors.Join(err, s.x.Queue().Close())
		}, comm.Ranks(c.ranks))
		if err != nil {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func solved[B device.Backend](world *comm.Comm, c config) (*solver[B], part, error) {
	p, err := distribute(world, c.matrix)
	if err != nil {
		return nil, p, err
	}
	q, err := device.Open[B]()
	if err != nil {
		return nil, p, err
	}
	s, err := newSolver(world, q, p, c)
	if err != nil {
		return nil, p, err
	}
	return s, p, s.solve(func(int, float64) {})
}

// A Poisson matrix's inner ranks need one row of the grid from each neighbour.
func TestHalosHoldOnlyWhatIsNeeded(t *testing.T) {
	err := comm.Run(func(world *comm.Comm) error {
		p, err := distribute(world, "")
		if err != nil {
			return err
		}
		q, _ := device.Open[device.Host]()
		a, err := newOperator(world, q, p, 1)
		if err != nil {
			return err
		}
		peers := []int{1, 2, 2, 1}[world.Rank()]
		if a.in.Len() != 128*(32+peers) {
			return fmt.Errorf("the rows and ghosts are %v", a.in)
		}
		return nil
	}, comm.Ranks(4))
	if err != nil {
		t.Error(err)
	}
}

// wantNorm checks a job's last line, and returns its iterations.
func wantNorm(t *testing.T, r mpitest.Result, want float64) (iterations int) {
	t.Helper()
	lines := strings.Split(strings.TrimSpace(r.Stdout), "\n")
	var residual, norm float64
	_, err := fmt.Sscanf(lines[len(lines)-1], "iterations=%d residual=%g norm=%g", &iterations, &residual, &norm)
	if err != nil || r.Status != 0 || !(residual <= 1e-8 && math.Abs(norm-want) <= 1e-6*want) {
		t.Errorf("want norm %.9e, got %v", want, r)
	}
	return iterations
}

// poissonNorm sums the solution's sine series, in which b has only odd terms.
func poissonNorm(side int) float64 {
	h, sum := math.Pi/float64(2*side+2), 0.0
	for i := 1.0; i <= float64(side); i += 2 {
		for j := 1.0; j <= float64(side); j += 2 {
			b := 2 / float64(side+1) / math.Tan(i*h) / math.Tan(j*h)
			sum += math.Pow(b/(4*math.Pow(math.Sin(i*h), 2)+4*math.Pow(math.Sin(j*h), 2)), 2)
		}
	}
	return math.Sqrt(sum)
}

func TestProgram(t *testing.T) {
	cg := mpitest.Build(t, ".")
	t.Run("solves", func(t *testing.T) { testSolves(t, cg) })
	t.Run("references", func(t *testing.T) { testReferences(t, cg) })
	t.Run("refuses", func(t *testing.T) { testRefuses(t, cg) })
}

func testSolves(t *testing.T, cg string) {
	small := newSample(t, 3, 1, false)
	mpitest.All(t, func(t *testing.T, l mpitest.Launcher) {
		wantNorm(t, l.Run(t, 3, nil, cg, "-rhs", "2"), poissonNorm(128))
		wantNorm(t, l.Run(t, 4, nil, cg, "-matrix", small.path), mat.Norm(small.x, 2))
		mpitest.NeedBackend[device.OpenCL](t)
		wantNorm(t, l.Run(t, 2, nil, cg, "-matrix", small.path, "-backend", "opencl"), mat.Norm(small.x, 2))
	})
	if r := mpitest.Embedded.Run(t, 1, nil, cg, "-matrix", small.path, "-ranks", "5"); !strings.Contains(r.Stdout, "ranks=5") {
		t.Errorf("-ranks 5 gave %v", r)
	}
}

// The references are SciPy's, for matrices of the SuiteSparse collection.
func testReferences(t *testing.T, cg string) {
	data := func(name string) string { return filepath.Join("..", "..", "..", "shared", "data", name+".mtx") }
	if _, err := os.Stat(data("LFAT5")); err != nil {
		t.Skip("the matrices are not beside the repository: ", err)
	}
	mpitest.All(t, func(t *testing.T, l mpitest.Launcher) {
		for _, m := range []struct {
			name             string
			iterations, norm float64
		}{{"LFAT5", 10, 9.701882247}, {"1138_bus", 1042, 9.573843125e3}, {"bcsstk13", 1506, 5.755180271e-3}} {
			for _, ranks := range []int{1, 3, 4} {
				got := wantNorm(t, l.Run(t, ranks, nil, cg, "-matrix", data(m.name)), m.norm)
				if math.Abs(float64(got)-m.iterations) > 1+m.iterations/10 {
					t.Errorf("%s on %d ranks took %d iterations, not about %v", m.name, ranks, got, m.iterations)
				}
			}
		}
		wantNorm(t, l.Run(t, 15, nil, cg, "-matrix", data("LFAT5")), 9.701882247)
		if r := l.Run(t, 3, nil, cg, "-matrix", data("ani4")); r.Status != 0 {
			t.Errorf("a matrix that is symmetric up to rounding gave %v", r)
		}
		wantRefusal(t, l.Run(t, 3, nil, cg, "-matrix", data("west0067")), "not symmetric")
	})
}

func wantRefusal(t *testing.T, r mpitest.Result, message string) {
	t.Helper()
	if r.Status <= 0 || strings.Count(r.Stderr, message) != 1 || strings.Contains(r.Stdout, "norm=") {
		t.Errorf("want a failure that says %q once, got %v", message, r)
	}
}

func testRefuses(t *testing.T, cg string) {
	matrix := func(text string) []string { return []string{"-matrix", writeFile(t, text)} }
	general := strings.Replace(banner, "symmetric", "general", 1)
	cases := []struct {
		message string
		args    []string
	}{
		{"rank 0: open missing.mtx: no such file", []string{"-matrix", "missing.mtx"}},
		{"not defined: -rsh", []string{"-rsh", "2"}},
		{"after 5 iterations: raise -maxiter", []string{"-maxiter", "5"}},
		{"found a vector p", matrix(banner + "3 3 6\n1 1 1\n2 2 1\n3 3 1\n2 1 -.9\n3 1 -.9\n3 2 -.9\n")},
		{"line 3: the value", matrix(banner + "1 1 1\n1 1 one\n")},
		{"entry (2, 1) is 1 but (1, 2) is 0", matrix(general + "2 2 3\n1 1 4\n2 2 4\n2 1 1\n")},
		{"must be square", matrix(general + "2 3 0\n")},
		{"not empty", matrix(general + "0 0 0\n")},
		{"diagonal entry 2 is 0", matrix(banner + "2000000000 2000000000 1\n1 1 1\n")},
		{"outweighs", matrix(banner + "2 2 3\n1 1 1\n2 2 1\n2 1 2\n")},
		{"overflowed", matrix(banner + "1 1 1\n1 1 1e-320\n")},
		{"stopped falling", []string{"-tol", "1e-300", "-matrix", newSample(t, 50, 1, false).path}},
		{"-tol is NaN", []string{"-tol", "nan"}},
		{"-rhs: it is not a whole number from 1", []string{"-rhs", "0"}},
		{"-ranks: it is not a whole number from 0", []string{"-ranks", "-1"}},
		{"not host, cuda or opencl", []string{"-backend", "gpu"}},
		{`"a.mtx" is not a flag`, []string{"a.mtx"}},
	}
	mpitest.All(t, func(t *testing.T, l mpitest.Launcher) {
		for k, c := range cases {
			// A job is slow to fail under MPI, and the first cases cover every stage.
			if k < 4 || l.Path == "" {
				wantRefusal(t, l.Run(t, 3, nil, append([]string{cg}, c.args...)...), c.message)
			}
		}
	})
}
