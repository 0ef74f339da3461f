package suite_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/samber/lo"
	"pgregory.net/rapid"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/proptest"
	"github.com/mpipe-go/mpipe/views"
)

// A neighborhood is a topology and one collective on it.
type neighborhood struct {
	// Destinations has each rank's in a graph. It is nil for a grid of Dims.
	Destinations [][]int
	Dims         []int
	Periodic     []bool

	Alltoall, Varying, Nonblocking, Planned, Learns, Context, Dup bool
	Count                                                         int
	Send, Recv                                                    holder
}

func drawNeighborhood(t *rapid.T, ranks int) (n neighborhood) {
	if oneIn(t, "graph", 2) {
		n.Destinations = proptest.PerRank(rapid.SliceOfN(rapid.IntRange(0, ranks-1), 0, 4))(t, ranks)
	} else {
		n.Dims = make([]int, 1+upTo(t, "axes", 2))
		n.Periodic = lo.Times(len(n.Dims), func(int) bool { return oneIn(t, "periodic", 2) })
	}
	n.Alltoall, n.Varying, n.Nonblocking = oneIn(t, "alltoall", 2), oneIn(t, "varying", 2), oneIn(t, "nonblocking", 2)
	n.Learns, n.Context, n.Dup = n.Varying && oneIn(t, "learns", 2), oneIn(t, "context", 4), oneIn(t, "dup", 4)
	n.Planned = !n.Learns && oneIn(t, "planned", 3)
	n.Count, n.Send, n.Recv = length(t, 4), drawHolder(t), drawHolder(t)
	return n
}

// block returns what a rank sends as its i-th block.
func (n neighborhood) block(rank, i int) []int32 {
	if !n.Alltoall {
		i = 0
	}
	return generate(n.Count+lo.Ternary(n.Varying, (rank+2*i)%3, 0), integer[int32], rank, i)
}

// connect returns the communicator, and the sender and the sender's block of each block that arrives.
func (n neighborhood) connect(c *comm.Comm) (*comm.Comm, [][2]int) {
	var arrivals [][2]int
	if n.Destinations != nil {
		for rank, destinations := range n.Destinations {
			for i, to := range destinations {
				if to == c.Rank() {
					arrivals = append(arrivals, [2]int{rank, i})
				}
			}
		}
		return get(c.Graph(nil, n.Destinations[c.Rank()])), arrivals
	}
	grid := get(c.Cart(n.Dims, n.Periodic))
	for axis := range n.Dims {
		lower, upper := grid.Shift(axis, 1)
		arrivals = append(arrivals, [2]int{lower, 2*axis + 1}, [2]int{upper, 2 * axis})
	}
	return grid.Comm, arrivals
}

func (n neighborhood) call(t comm.Topology, send, recv pipe.SendRecvBuffer[int32]) error {
	type buffer = pipe.SendRecvBuffer[int32]
	which := lo.Ternary(n.Alltoall, 2, 0) + lo.Ternary(n.Varying, 1, 0)
	if n.Planned {
		return runOnce(n.Nonblocking)([]func(comm.Topology, buffer, buffer) (*comm.Plan, error){
			comm.NeighborAllgatherInit[int32, buffer, buffer], comm.NeighborAllgathervInit[int32, buffer, buffer],
			comm.NeighborAlltoallInit[int32, buffer, buffer], comm.NeighborAlltoallvInit[int32, buffer, buffer],
		}[which](t, send, recv))
	}
	if n.Nonblocking {
		return comm.WaitAll([]func(comm.Topology, buffer, buffer) *comm.Request{
			comm.IneighborAllgather[int32, buffer, buffer], comm.IneighborAllgatherv[int32, buffer, buffer],
			comm.IneighborAlltoall[int32, buffer, buffer], comm.IneighborAlltoallv[int32, buffer, buffer],
		}[which](t, send, recv))
	}
	return []func(comm.Topology, buffer, buffer) error{
		comm.NeighborAllgather[int32, buffer, buffer], comm.NeighborAllgatherv[int32, buffer, buffer],
		comm.NeighborAlltoall[int32, buffer, buffer], comm.NeighborAlltoallv[int32, buffer, buffer],
	}[which](t, send, recv)
}

func neighborsOn[B device.Backend](t *testing.T, qs *queues[B]) {
	effort(t, lo.Ternary(device.IsHost[B](), 6.0, 1), lo.Ternary(device.IsHost[B](), 0.6, 0.2))
	proptest.Check(t, drawNeighborhood, func(world *comm.Comm, n neighborhood) error {
		c, arrivals := n.connect(world)
		if n.Dup {
			original := c
			c = get(c.Dup())
			must(original.Free())
		}
		sources, destinations := c.Neighbors()
		err := compare("the sources", sources, lo.Map(arrivals, func(a [2]int, _ int) int { return a[0] }))

		sent := lo.Times(lo.Ternary(n.Alltoall, len(destinations), 1), func(i int) []int32 { return n.block(c.Rank(), i) })
		// A block from the null rank keeps what it had, unless its length is learned.
		want := lo.Map(arrivals, func(a [2]int, _ int) []int32 {
			if a[0] == comm.ProcNull {
				return slices.Repeat([]int32{-1}, lo.Ternary(n.Learns, 0, n.Count))
			}
			return n.block(a[0], a[1])
		})
		counts := func(blocks [][]int32, has bool) []pipe.Stage {
			return lo.Ternary(has, []pipe.Stage{views.Counts(lo.Map(blocks, func(b []int32, _ int) int { return len(b) }))}, nil)
		}
		k := keeperOn[int32, B]{qs.of(c), values[int32]{integer[int32], equal[int32]}}
		send := k.fixed(n.Send, lo.Flatten(sent), counts(sent, n.Varying && n.Alltoall)...)
		recv := k.fixed(n.Recv, slices.Repeat([]int32{-1}, len(lo.Flatten(want))), counts(want, n.Varying)...)
		if n.Learns {
			recv = k.sizing(n.Recv)
		}
		limited, cancel := cancelable(c, n.Context)
		defer cancel()
		return errors.Join(err, n.call(limited, send.pipe, recv.pipe), recv.holds(lo.Flatten(want)), send.holds(lo.Flatten(sent)), c.Free())
	}, between(1, 5), proptest.NoExplore())
}

func TestNeighborhoods(t *testing.T) {
	on(t, neighborsOn[device.Host])
	on(t, neighborsOn[device.OpenCL])
	on(t, neighborsOn[device.CUDA])
}
