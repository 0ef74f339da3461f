// Gradient fits a linear model by data-parallel gradient descent.
//
//	gradient -samples 8192 -features 512 -ranks 4
//	mpiexec -n 2 gradient -backend cuda
//
// Each rank has all the weights and some of the samples. The gradient is worked
// out in buckets, as a network's is layer by layer, and the ranks average each
// bucket while they compute the next. The last line of output has the mean
// squared error.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/mpipe-go/mpipe/batch"
	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/examples/internal/cli"
	"github.com/mpipe-go/mpipe/kernel"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/views"
)

var (
	samples  = cli.Int("samples", 2048, 1, 1<<18, "the samples of all ranks together")
	features = cli.Int("features", 256, 1, 1<<13, "the features of a sample")
	buckets  = cli.Int("buckets", 4, 1, 1024, "the parts that the gradient is averaged in")
	steps    = cli.Int("steps", 50, 0, math.MaxInt32, "the steps of descent")
	bfloat16 = flag.Bool("bfloat16", false, "average the gradient in 16 bits, a quarter of its bytes")
)

func main() {
	cli.Main("gradient fits a linear model to random samples.", cli.Backend(run[device.Host], run[device.CUDA], run[device.OpenCL]))
}

// A model has a row of x and an element of y for each of the rank's samples.
type model[B device.Backend] struct {
	x, y, residual    device.View[float64, B]
	weights, gradient device.View[float64, B]
	rate              float64
}

// forward sets the residual to x·weights − y.
func (m *model[B]) forward() error {
	return cmp.Or(device.Copy(m.residual, m.y), runGemv(m.x.Queue(), kernel.Range(m.y.Len()), 1, m.x, m.weights, -1, m.residual))
}

// step moves the weights against the gradient's mean over all samples.
func (m *model[B]) step(world *comm.Comm) error {
	err := m.forward()
	var averaging []*comm.Request
	for b := 0; b < *buckets && err == nil; b++ {
		lo, hi := *features*b / *buckets, *features*(b+1) / *buckets
		bucket := m.gradient.Slice(0, lo, hi)
		// Dividing by the number of all samples makes the sum over ranks a mean, however
		// the samples are divided.
		err = runGemv(m.x.Queue(), kernel.Range(hi-lo), 1/float64(*samples), m.x.Transpose().Slice(0, lo, hi), m.residual, 0, bucket)
		if inPlace := bucket.Then(views.Kokkos()); *bfloat16 {
			narrow := views.Convert[pipe.BFloat16](inPlace)
			averaging = append(averaging, comm.Iallreduce(world, narrow, narrow, comm.Sum))
		} else {
			averaging = append(averaging, comm.Iallreduce(world, inPlace, inPlace, comm.Sum))
		}
	}
	if err != nil {
		return err
	}
	return cmp.Or(comm.WaitAll(averaging...), batch.Axpy(-m.rate, m.gradient, m.weights))
}

// loss returns the mean squared error over all samples.
func (m *model[B]) loss(world *comm.Comm) (float64, error) {
	squares, err := device.NewView[float64](m.x.Queue())
	if err != nil {
		return 0, err
	}
	var sum float64
	err = cmp.Or(m.forward(), batch.Dot(m.residual, m.residual, squares),
		comm.Allreduce(world, squares.Then(views.Kokkos()), views.Value(&sum), comm.Sum))
	return sum / float64(*samples), err
}

// sample returns the ith sample, whichever rank asks. The true weights are cos j.
func sample(i int) (x []float64, y float64) {
	r := rand.New(rand.NewPCG(uint64(i), 1))
	for j := range *features {
		x = append(x, 2*r.Float64()-1)
		y += x[j] * math.Cos(float64(j))
	}
	return x, y
}

func newModel[B device.Backend](world *comm.Comm, q *device.Queue[B]) (*model[B], error) {
	var xs, ys []float64
	for i := world.Rank(); i < *samples; i += world.Size() {
		x, y := sample(i)
		xs, ys = append(xs, x...), append(ys, y)
	}
	// The curvature is at most about (1 + √(features/samples))²/3, so this rate is stable.
	m := model[B]{rate: 2 / math.Pow(1+math.Sqrt(float64(*features)/float64(*samples)), 2)}
	var errs [5]error
	m.x, errs[0] = device.Clone(q, device.ViewOf(xs, len(ys), *features))
	m.y, errs[1] = device.Clone(q, device.ViewOf(ys))
	m.residual, errs[2] = device.NewView[float64](q, len(ys))
	m.weights, errs[3] = device.NewView[float64](q, *features)
	m.gradient, errs[4] = device.NewView[float64](q, *features)
	return &m, cmp.Or(errs[:]...)
}

func run[B device.Backend](world *comm.Comm) error {
	q, err := device.Open[B](device.ForRank(world))
	if err != nil {
		return err
	}
	world.AtShutdown(q.Close)
	m, err := newModel(world, q)
	for step := 0; step < *steps && err == nil; step++ {
		err = m.step(world)
	}
	if err != nil {
		return err
	}
	loss, err := m.loss(world)
	if err == nil && world.Rank() == 0 {
		_, err = fmt.Printf("steps=%d loss=%.9e\n", *steps, loss)
	}
	return err
}
