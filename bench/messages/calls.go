//go:build linux

package main

import (
	"errors"
	"slices"
	"strings"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/views"
)

// A call is what is timed.
type call func(root int) error

func drop[T any](_ T, err error) error { return err }

// roundTrip returns a call in which each even rank sends to the next rank and waits
// for its reply.
func roundTrip(c *comm.Comm, send, recv func(peer int) error) call {
	first, second, peer := send, recv, c.Rank()^1
	if c.Rank()%2 == 1 {
		first, second = recv, send
	}
	if peer >= c.Size() {
		return func(int) error { return nil }
	}
	return func(int) error {
		if err := first(peer); err != nil {
			return err
		}
		return second(peer)
	}
}

func pingPong[B pipe.SendRecvBuffer[float64]](c *comm.Comm, buf B) call {
	return roundTrip(c, func(to int) error { return comm.Send(c, buf, to, 0) }, func(from int) error { return drop(comm.Recv(c, buf, from, 0)) })
}

// prepare returns a case on blocks of n float64, or a cube of side n, or nil
// for one that is only a peer's. sent is the memory to rewrite between calls.
func prepare(c *comm.Comm, name string, n int) (run call, sent []float64, err error) {
	switch {
	case strings.HasSuffix(name, "Packed"):
	case strings.HasSuffix(name, "Bare"):
		run = prepareBare(c, strings.TrimSuffix(name, "Bare"), n)
	case strings.HasPrefix(name, "Face"):
		axis := map[string]int{"FaceRows": 1, "FaceCells": 2}[name]
		run = pingPong(c, pipe.Pipe(device.ViewOf(numbers(n*n*n), n, n, n).Index(axis, 1), views.Kokkos()))
	case strings.HasPrefix(name, "GPU"):
		run, err = prepareGPU(c, name, n)
	case strings.HasPrefix(name, "Stage"):
		run = prepareStage(c, name, n)
	case strings.HasPrefix(name, "Halo"):
		run, err = prepareHalo(c, name, n)
	case strings.HasPrefix(name, "Cube"):
		run, err = prepareMove(c, name, n)
	default:
		in, out := numbers(n*max(c.Size(), 2)), numbers(n*max(c.Size(), 2))
		if sent = in[:rewritten(name, n, c.Size())]; strings.HasPrefix(name, "Planned") {
			run, err = preparePlanned(c, name, n, in, out)
		} else if name == "NeighborAlltoall" {
			run, err = prepareNeighbors(c, in[:2*n], out[:2*n])
		} else {
			run = preparePlain(c, name, n, in[:n*c.Size()], out[:n*c.Size()])
		}
	}
	return run, sent, err
}

// rewritten returns how many elements are rewritten before each call, as the peers' function of that name
// does. Under 4 KiB, reading the clock would take too much of the time.
func rewritten(name string, n, ranks int) int {
	switch name = strings.ToLower(name); {
	case n < 512 || strings.HasPrefix(name, "pingpong"):
		return 0
	case strings.Contains(name, "neighbor"):
		return 2 * n
	case strings.Contains(name, "scatter") || strings.Contains(name, "alltoall"):
		return n * ranks
	}
	return n
}

func preparePlain(c *comm.Comm, name string, n int, in, out pipe.Slice[float64]) call {
	rank, size := c.Rank(), c.Size()
	one, other := in[:n], out[:n]
	counts := views.Counts(slices.Repeat([]int{n}, size))
	inV, outV := pipe.Pipe(in, counts), pipe.Pipe(out, counts)
	view, otherView := device.ViewOf(one, n), device.ViewOf(other, n)
	piped, otherPiped := pipe.Pipe(view, views.Kokkos()), pipe.Pipe(otherView, views.Kokkos())
	add := comm.Func(func(a, b float64) float64 { return a + b })
	neighbours := map[int][]float64{(rank + 1) % size: one, (rank + size - 1) % size: one}
	return map[string]call{
		"PingPong": pingPong(c, one),
		"PingPongRewritten": roundTrip(c,
			func(to int) error { clear(one); return comm.Send(c, one, to, 0) },
			func(from int) error { return drop(comm.Recv(c, one, from, 0)) }),
		"Sendrecv": func(int) error { return drop(comm.Sendrecv(c, one, (rank+1)%size, 0, other, (rank+size-1)%size, 0)) },

		"Barrier":       func(int) error { return comm.Barrier(c) },
		"Bcast":         func(root int) error { return comm.Bcast(c, one, root) },
		"Gather":        func(root int) error { return comm.Gather(c, one, out, root) },
		"Scatter":       func(root int) error { return comm.Scatter(c, in, other, root) },
		"Allgather":     func(int) error { return comm.Allgather(c, one, out) },
		"Alltoall":      func(int) error { return comm.Alltoall(c, in, out) },
		"Alltoallv":     func(int) error { return comm.Alltoallv(c, inV, outV) },
		"Reduce":        func(root int) error { return comm.Reduce(c, one, other, comm.Sum, root) },
		"Allreduce":     func(int) error { return comm.Allreduce(c, one, other, comm.Sum) },
		"ReduceScatter": func(int) error { return comm.ReduceScatter(c, in, other, comm.Sum) },
		"Scan":          func(int) error { return comm.Scan(c, one, other, comm.Sum) },

		"Ibarrier":       func(int) error { return drop(comm.Ibarrier(c).Wait()) },
		"Ibcast":         func(root int) error { return drop(comm.Ibcast(c, one, root).Wait()) },
		"Igather":        func(root int) error { return drop(comm.Igather(c, one, out, root).Wait()) },
		"Iscatter":       func(root int) error { return drop(comm.Iscatter(c, in, other, root).Wait()) },
		"Iallgather":     func(int) error { return drop(comm.Iallgather(c, one, out).Wait()) },
		"Ialltoall":      func(int) error { return drop(comm.Ialltoall(c, in, out).Wait()) },
		"Ialltoallv":     func(int) error { return drop(comm.Ialltoallv(c, inV, outV).Wait()) },
		"Ireduce":        func(root int) error { return drop(comm.Ireduce(c, one, other, comm.Sum, root).Wait()) },
		"Iallreduce":     func(int) error { return drop(comm.Iallreduce(c, one, other, comm.Sum).Wait()) },
		"IreduceScatter": func(int) error { return drop(comm.IreduceScatter(c, in, other, comm.Sum).Wait()) },
		"Iscan":          func(int) error { return drop(comm.Iscan(c, one, other, comm.Sum).Wait()) },

		"PingPongPiped":      pingPong(c, piped),
		"PingPongSelfSizing": pingPong(c, pipe.Pipe(one, views.Resize())),
		"PingPongNewPipe": roundTrip(c,
			func(to int) error { return comm.Send(c, pipe.Pipe(view, views.Kokkos()), to, 0) },
			func(from int) error { return drop(comm.Recv(c, pipe.Pipe(view, views.Kokkos()), from, 0)) }),
		"AllreducePiped": func(int) error { return comm.Allreduce(c, piped, otherPiped, comm.Sum) },
		"AllreduceFunc":  func(int) error { return comm.Allreduce(c, one, other, add) },
		"AllreduceMax":   func(int) error { return comm.Allreduce(c, one, other, comm.Max) },
		"AllgatherSlice": func(int) error { return drop(comm.AllgatherSlice(c, out, one)) },
		"AlltoallSparse": func(int) error { return drop(comm.AlltoallSparse(c, neighbours)) },
	}[name]
}

func prepareGPU(c *comm.Comm, name string, n int) (call, error) {
	q, err := device.Open[device.CUDA](device.ForRank(c))
	if err != nil {
		return nil, err
	}
	if strings.HasPrefix(name, "GPUHalo") {
		return prepareGPUHalo(c, q, name, n)
	}
	host := numbers(n)
	v, err := device.Clone(q, device.ViewOf(host, n))
	if err != nil {
		return nil, err
	}
	piped := pipe.Pipe(v, views.Kokkos())
	switch name {
	case "GPUPingPong":
		return pingPong(c, piped), nil
	case "GPUSelectAccumulate":
		eighth := piped.Select(scattered(n / 8))
		return shift(c, views.Convert[float32](eighth), views.Convert[float32](eighth.Accumulate(comm.Sum))), nil
	case "GPUPingPongHost":
		return pingPong(c, host), nil
	case "GPUBcast":
		return func(root int) error { return comm.Bcast(c, piped, root) }, nil
	case "GPUAllreduce":
		return func(int) error { return comm.Allreduce(c, piped, piped, comm.Max) }, nil
	}
	// What a program would do by itself, with the driver's copies from and to plain memory.
	out, in, err := driverCopies(v, host)
	return roundTrip(c,
		func(to int) error { return errors.Join(out(), comm.Send(c, host, to, 0)) },
		func(from int) error { return errors.Join(drop(comm.Recv(c, host, from, 0)), in()) }), err
}
