package comm_test

import (
	"context"
	"errors"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/samber/lo"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/internal/transport"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/proptest"
	"github.com/mpipe-go/mpipe/views"
)

// In these tests a pipeline's piece has 1,024 elements, and the buffers for CUDA IPC have 4,096 and 32,768.
func init() { transport.DeviceBytes = 4 << 10 }

var deviceLengths = []int{3, 512, 1025, 4097, 32768, 70000}

func TestNonblockingCallsDoNotWaitForTheQueue(t *testing.T) {
	conform(t, func(r *rank) {
		for _, n := range []int{1, 5000} {
			out, in, both, sum := onGPU(blank(n)).busy(), onGPU(blank(n)).busy(), onGPU(blank(n)).busy(), onGPU(blank(n)).busy()
			second, edge := blank(n), onGPU(blank(n)).busy()
			plan := lo.Must(comm.SendInit(r.Comm, out, r.right, 0))
			requests := []*comm.Request{
				comm.Irecv(r.Comm, in, r.left, 0), plan.Start(),
				// These two have nothing to wait for, and yet must not overtake.
				comm.Isend(r.Comm, pipe.Of(block(r.me, 2, n)), r.right, 0), comm.Irecv(r.Comm, pipe.Of(second), r.left, 0),
				comm.Isendrecv(r.Comm, both, r.right, 1, both, r.left, 1),
				comm.Isendrecv(r.Comm, edge, comm.ProcNull, 1, edge, comm.ProcNull, 1),
				comm.Iallreduce(r.Comm, sum, sum, comm.Sum),
			}
			_, found, err := comm.Iprobe[int64](r.Comm, comm.AnySource, comm.AnyTag)
			r.ok(err)
			is(r, found || lo.Must(comm.TestAll(requests...)), false)
			for _, s := range []*standIn{out, in, both, edge} {
				copy(s.values(), block(r.me, 1, n))
				s.work <- nil
			}
			sum.values()[n-1] = 1
			sum.work <- nil
			third := blank(n)
			r.okStatus(comm.Sendrecv(r.Comm, pipe.Of(block(r.me, 3, n)), r.right, 0, pipe.Of(third), r.left, 0))
			r.ok(comm.WaitAll(requests...))
			equal(r, slices.Concat(in.values(), second, third), slices.Concat(block(r.left, 1, n), block(r.left, 2, n), block(r.left, 3, n)))
			equal(r, both.values(), block(r.left, 1, n))
			is(r, sum.values()[n-1], int64(r.size))
		}
	})
}

func TestAFailedKernelFailsTheRequestsThatFollowIt(t *testing.T) {
	conformChecked(t, func(r *rank) {
		failure, out, in := errors.New("index out of range"), onGPU(blank(5000)).busy(), onGPU(blank(5000)).busy()
		requests := []*comm.Request{
			comm.Isend(r.Comm, out, r.right, 0), comm.Isendrecv(r.Comm, out, r.right, 0, in, r.left, 0), comm.Ibcast(r.Comm, out, 0),
		}
		canceled := comm.Irecv(r.Comm, in, r.left, 0)
		out.work <- failure
		in.work <- nil
		for _, request := range requests {
			r.fails(lo.T2(request.Wait()).B, comm.ErrArgument, failure.Error(), "device_test.go:")
		}
		r.ok(canceled.Cancel())
		r.fails(lo.T2(canceled.Wait()).B, comm.ErrCanceled)
		r.ok(comm.Barrier(r.Comm))
	})
}

func TestDeviceMemoryReachesAnyReceive(t *testing.T) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	conform(t, func(r *rank) {
		for _, n := range deviceLengths {
			want := block(r.left, 0, n)
			pass := func(c *comm.Comm, in pipe.RecvBuffer[int64]) error {
				sending := comm.Issend(r.Comm, onGPU(block(r.me, 0, n)), r.right, 0)
				_, err := comm.Recv(c, in, r.left, 0)
				r.okStatus(sending.Wait())
				return err
			}
			for _, c := range []*comm.Comm{r.Comm, r.WithContext(ctx)} {
				for _, isolated := range []bool{false, true} {
					in := onGPU(slices.Repeat([]int64{guard}, n+600))
					in.isolated = isolated
					r.ok(pass(c, in))
					equal(r, in.values(), append(want[:n:n], slices.Repeat([]int64{guard}, 600)...), n)
					if proptest.Launched() && !unchecked && os.Getenv("OMPI_MCA_osc") == "" {
						is(r, in.copies.Load() > 0, n >= 512 && r.size > 1 && c == r.Comm && !isolated)
					}
				}
			}
			sized, wide, onDevice := views.Auto[int64](), device.ViewOf(blank(5*n), n, 5).Index(1, 2), onGPU(blank(n))
			r.ok(errors.Join(pass(r.Comm, sized), pass(r.Comm, wide.Then(views.Kokkos()))))
			r.okStatus(comm.Sendrecv(r.Comm, pipe.Of(block(r.me, 0, n)), r.right, 0, onDevice, r.left, 0))
			equal(r, slices.Concat(sized.Underlying(), lo.Must(wide.ToSlice()), onDevice.values()), slices.Repeat(want, 3), n)

			short, intact := guarded(r, n-1, 8)
			r.fails(pass(r.Comm, onGPU(short)), comm.ErrTruncated)
			intact()
		}
	})
}

func TestMoreDeviceMessagesThanBuffers(t *testing.T) {
	conform(t, func(r *rank) {
		const messages = 25
		length := func(i int) int { return deviceLengths[i%len(deviceLengths)] }
		sends := lo.Times(messages, func(i int) *comm.Request {
			return comm.Isend(r.Comm, onGPU(block(r.me, i, length(i))), r.right, comm.Tag[int64](i))
		})
		for i := messages - 1; i >= 0; i-- {
			in := onGPU(blank(length(i)))
			r.okStatus(comm.Recv(r.Comm, in, r.left, comm.Tag[int64](i)))
			equal(r, in.values(), block(r.left, i, length(i)), i)
		}
		r.ok(comm.WaitAll(sends...))
	})
}

// A receive that gives up leaves a payload that is on its way to the next.
func TestDeviceMessagesOutliveReceivesThatGiveUp(t *testing.T) {
	conform(t, func(r *rank) {
		for _, n := range deviceLengths {
			sending, in := comm.Isend(r.Comm, onGPU(block(r.me, 0, n)), r.right, 0), onGPU(blank(n))
			for patience, err := time.Microsecond, context.DeadlineExceeded; errors.Is(err, context.DeadlineExceeded); patience *= 4 {
				ctx, cancel := context.WithTimeout(context.Background(), patience)
				_, err = comm.Recv(r.WithContext(ctx), in, r.left, 0)
				cancel()
			}
			r.okStatus(sending.Wait())
			equal(r, in.values(), block(r.left, 0, n), n)
		}
	})
}

func TestCollectivesOfDeviceMemory(t *testing.T) {
	conform(t, func(r *rank) {
		for _, n := range []int{3, 600, 40000} {
			out, in := onGPU(slices.Concat(lo.Times(r.size, func(to int) []int64 { return block(r.me, to, n) })...)), onGPU(blank(n*r.size))
			in.isolated = n == 600 && r.me == 1
			r.ok(comm.Alltoall(r.Comm, out, in))
			equal(r, in.values(), slices.Concat(lo.Times(r.size, func(from int) []int64 { return block(from, r.me, n) })...), n)
		}
	})
}
