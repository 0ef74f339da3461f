package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/mpipe-go/mpipe/batch"
	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/views"
)

// A solver runs conjugate gradients on all its systems in step, one in each
// column of its blocks. Its slices have an element for each system, and hold the
// same values on every rank, so the ranks take the same decisions.
type solver[B device.Backend] struct {
	config
	world *comm.Comm
	a     *operator[B]
	// The usual names: residual r, preconditioned residual z, direction p, q = A·p.
	b, x, r, z, p, q block[B]
	// jacobi is the inverse of the diagonal. perSystem has one number for each system.
	jacobi, perSystem device.View[float64, B]
	perSystemPipe     *pipe.Buffer[float64, device.View[float64, B]]

	bb, rz, lastRZ, pq, step []float64
	residual                 []float64
	iterations               []int
}

func newSolver[B device.Backend](world *comm.Comm, q *device.Queue[B], p part, c config) (*solver[B], error) {
	a, err := newOperator(world, q, p, c.rhs)
	if err != nil {
		return nil, err
	}
	rows := p.hi - p.lo
	s := &solver[B]{config: c, world: world, a: a, p: a.in.Slice(0, 0, rows), iterations: make([]int, c.rhs)}
	s.maxIter = cmp.Or(c.maxIter, 100+10*p.n)
	for _, v := range []*[]float64{&s.bb, &s.rz, &s.lastRZ, &s.pq, &s.step, &s.residual} {
		*v = make([]float64, c.rhs)
	}
	for _, v := range []*block[B]{&s.b, &s.x, &s.r, &s.z, &s.q} {
		if *v, err = device.NewView[float64](q, rows, c.rhs); err != nil {
			return nil, err
		}
	}

	// Element i of right-hand side k is cos(i·k), so the first is all ones.
	b, jacobi := make([]float64, rows*c.rhs), make([]float64, rows)
	for e := range b {
		b[e] = math.Cos(float64((p.lo + e/c.rhs) * (e % c.rhs)))
	}
	for _, e := range p.entries {
		if e.Row == e.Col {
			jacobi[e.Row-p.lo] = 1 / e.Value
		}
	}
	if s.jacobi, err = device.Clone(q, device.ViewOf(jacobi)); err != nil {
		return nil, err
	}
	if s.perSystem, err = device.NewView[float64](q, c.rhs); err != nil {
		return nil, err
	}
	s.perSystemPipe = pipe.Pipe(s.perSystem, views.Kokkos())
	return s, device.Copy(s.b, device.ViewOf(b, rows, c.rhs))
}

// solve returns nil once b − A·x is small enough in every system. Rounding makes
// the residual that the iteration carries drift from that, so solve measures it
// anew, and iterates again for as long as this helps.
func (s *solver[B]) solve(show func(iteration int, residual float64)) error {
	if err := s.dot(s.b, s.b, s.bb); err != nil {
		return err
	}
	for iteration, before := 0, math.Inf(1); ; {
		if err := s.restart(); err != nil {
			return err
		}
		worst := slices.Max(s.residual)
		switch {
		case worst <= s.tol:
			return nil
		case math.IsNaN(worst):
			return fmt.Errorf("no convergence: the numbers overflowed by iteration %d: the matrix is singular or badly scaled", iteration)
		case iteration == s.maxIter:
			return fmt.Errorf("no convergence: the residual is %.3e after %d iterations: raise -maxiter or -tol", worst, iteration)
		case worst >= before:
			return fmt.Errorf("no convergence: the residual stopped falling at %.3e, after %d iterations: -tol is too small, or the matrix is singular", worst, iteration)
		}
		before = worst
		// Far below rounding, the carried residual would only go on to underflow.
		for goal := max(s.tol, worst*1e-16); slices.Max(s.residual) > goal && iteration < s.maxIter; iteration++ {
			show(iteration, slices.Max(s.residual))
			if err := s.iterate(goal); err != nil {
				return err
			}
		}
	}
}

// restart sets r to b − A·x, and forgets the earlier directions.
func (s *solver[B]) restart() error {
	clear(s.rz)
	if err := cmp.Or(device.Copy(s.p, s.x), device.Copy(s.r, s.b), s.perSystem.Fill(1)); err != nil {
		return err
	}
	if err := s.a.apply(s.q); err != nil {
		return err
	}
	return s.lowerResidual()
}

// iterate takes one step in each system whose residual is above goal.
func (s *solver[B]) iterate(goal float64) error {
	s.rz, s.lastRZ = s.lastRZ, s.rz
	if err := batch.Scale(s.jacobi, s.r, s.z); err != nil {
		return err
	}
	if err := s.dot(s.r, s.z, s.rz); err != nil {
		return err
	}
	// p = z + β·p
	if err := cmp.Or(s.setSteps(s.rz, s.lastRZ, goal), batch.Aypx(s.perSystem, s.z, s.p, batch.Transpose)); err != nil {
		return err
	}
	if err := s.a.apply(s.q); err != nil {
		return err
	}
	if err := s.dot(s.p, s.q, s.pq); err != nil {
		return err
	}
	for k, residual := range s.residual {
		if residual > goal {
			s.iterations[k]++
			if s.pq[k] <= 0 {
				return fmt.Errorf("%w: iteration %d found a vector p with pᵀ·A·p = %.3g", errIndefinite, s.iterations[k], s.pq[k])
			}
		}
	}
	// x = x + α·p
	if err := cmp.Or(s.setSteps(s.rz, s.pq, goal), batch.Axpy(s.perSystem, s.p, s.x, batch.Transpose)); err != nil {
		return err
	}
	return s.lowerResidual()
}

// dot sets sums to the inner products of the columns of u and v, over all ranks.
func (s *solver[B]) dot(u, v block[B], sums []float64) error {
	if err := batch.Dot(u, v, s.perSystem, batch.Transpose); err != nil {
		return err
	}
	return comm.Allreduce(s.world, s.perSystemPipe, pipe.Of(sums), comm.Sum)
}

// setSteps sets perSystem to num/den. A system that has reached the goal gets 0, which
// leaves it as it is while the others go on, and so does a den of 0.
func (s *solver[B]) setSteps(num, den []float64, goal float64) error {
	clear(s.step)
	for k := range s.step {
		if s.residual[k] > goal && den[k] != 0 {
			s.step[k] = num[k] / den[k]
		}
	}
	return device.Copy(s.perSystem, device.ViewOf(s.step))
}

// lowerResidual subtracts perSystem·q from r, and sets residual to ‖r‖₂/‖b‖₂.
func (s *solver[B]) lowerResidual() error {
	if err := batch.Axpy(s.perSystem, s.q, s.r, batch.Transpose, batch.Subtract); err != nil {
		return err
	}
	err := s.dot(s.r, s.r, s.residual)
	for k, rr := range s.residual {
		s.residual[k] = math.Sqrt(rr / s.bb[k])
	}
	return err
}

// firstNorm returns ‖x‖₂ of the first system.
func (s *solver[B]) firstNorm() (float64, error) {
	if err := batch.Norm(s.x, s.perSystem, batch.Transpose); err != nil {
		return 0, err
	}
	norms := make([]float64, s.rhs)
	err := comm.Allreduce(s.world, s.perSystemPipe, pipe.Of(norms), comm.Func(math.Hypot))
	return norms[0], err
}
