package ser_test

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/internal/testing/mpitest"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/proptest"
	"github.com/mpipe-go/mpipe/ser"
)

func TestMain(m *testing.M) { proptest.Main(m) }

func TestUnderMPI(t *testing.T) {
	mpitest.Relaunch(t, "^Test(PointToPoint|BadMessages|Bcast|Collectives)", 2, 3)
}

func onRanks(t *testing.T, test func(t *testing.T, c *comm.Comm)) {
	t.Helper()
	proptest.Run(t, func(c *comm.Comm) error { test(t, c); return nil })
}

type payload struct {
	From, To int
	Words    map[string][]int
}

// payloadFor differs in size for every pair of ranks.
func payloadFor(from, to int) payload {
	return payload{from, to, map[string][]int{fmt.Sprint(from): make([]int, 1+from*700+to)}}
}

func payloads(n int, f func(i int) payload) (all []payload) {
	for i := range n {
		all = append(all, f(i))
	}
	return all
}

func expect[T any](t *testing.T, err error, got, want T) {
	t.Helper()
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %.60s and %v, want %.60s", fmt.Sprint(got), err, fmt.Sprint(want))
	}
}

func neighbours(c *comm.Comm) (previous, next int) {
	return (c.Rank() + c.Size() - 1) % c.Size(), (c.Rank() + 1) % c.Size()
}

func TestPointToPoint(t *testing.T) {
	onRanks(t, func(t *testing.T, c *comm.Comm) {
		previous, next := neighbours(c)
		text := "short"
		out := pipe.Pipe(ser.Value(&text), ser.Serialize())
		long := ser.Deserialize[string]()
		posted := comm.Irecv(c, long, previous, 2)
		first := comm.Isend(c, out, next, 1)
		text = strings.Repeat("x", 1<<20)
		second := comm.Isend(c, out, next, 2)
		text = "changed in flight"

		var short string
		_, err := comm.Recv(c, pipe.Pipe(ser.Value(&short), ser.Serialize()), comm.AnySource, 1)
		expect(t, err, short, "short")
		err = comm.WaitAll(posted, first, second)
		expect(t, err, long.Underlying(), strings.Repeat("x", 1<<20))
	})
}

func TestBadMessagesFailTheReceive(t *testing.T) {
	onRanks(t, func(t *testing.T, c *comm.Comm) {
		previous, next := neighbours(c)
		whole := encoded(t, new(payloadFor(1, 1)))
		sends := []*comm.Request{
			comm.Isend(c, ser.Const(7).Then(ser.Serialize()), next, 0),
			comm.Isend(c, pipe.Of(whole[:len(whole)-1]), next, 0),
			comm.Isend(c, pipe.Of([]byte{}), next, 0),
		}
		dst := payloadFor(0, 0)
		for _, want := range []error{ser.ErrType, ser.ErrCorrupt, ser.ErrCorrupt} {
			if _, err := comm.Irecv(c, ser.Value(&dst).Then(ser.Serialize()), previous, 0).Wait(); !errors.Is(err, want) {
				t.Errorf("want %v, got %v", want, err)
			}
		}
		_, err := comm.Recv(c, ser.Value(&dst).Then(ser.Serialize()), comm.ProcNull, 0)
		expect(t, errors.Join(err, comm.WaitAll(sends...)), dst, payloadFor(0, 0))
	})
}

func TestBcast(t *testing.T) {
	onRanks(t, func(t *testing.T, c *comm.Comm) {
		var v payload
		buf := pipe.Pipe(ser.Value(&v), ser.Serialize())
		for root := range c.Size() {
			v = payloadFor(c.Rank(), root)
			err := comm.Bcast(c, buf, root)
			expect(t, err, v, payloadFor(root, root))
		}

		var hooks []func()
		if c.Rank() == 0 {
			hooks = append(hooks, func() {})
		}
		if err := comm.Bcast(c, ser.Value(&hooks).Then(ser.Serialize()), 0); !strings.Contains(fmt.Sprint(err), "[0] cannot travel") {
			t.Errorf("rank %d learned of the root's refusal as %v", c.Rank(), err)
		}
	})
}

func TestCollectivesOfValues(t *testing.T) {
	onRanks(t, func(t *testing.T, c *comm.Comm) {
		rank, size, root := c.Rank(), c.Size(), c.Size()/2
		own := ser.Const(payloadFor(rank, root)).Then(ser.Serialize())
		outgoing := ser.Each(payloads(size, func(to int) payload { return payloadFor(rank, to) })).Then(ser.Serialize())
		toRoot := payloads(size, func(from int) payload { return payloadFor(from, root) })
		toMe := payloads(size, func(from int) payload { return payloadFor(from, rank) })
		all, one := ser.DeserializeEach[payload](), ser.Deserialize[payload]()

		err := comm.Gatherv(c, own, all, root)
		if rank == root {
			expect(t, err, all.Underlying(), toRoot)
		} else {
			expect(t, err, all.Underlying(), nil)
		}
		err = comm.Allgatherv(c, own, all)
		expect(t, err, all.Underlying(), toRoot)
		err = comm.Alltoallv(c, outgoing, all)
		expect(t, err, all.Underlying(), toMe)
		err = comm.Scatterv(c, outgoing, one, root)
		expect(t, err, one.Underlying(), payloadFor(root, rank))

		again := ser.DeserializeEach[payload]()
		err = comm.WaitAll(comm.Ialltoallv(c, outgoing, again), comm.Iallgatherv(c, own, all), comm.Iscatterv(c, outgoing, one, 0))
		expect(t, err, again.Underlying(), toMe)
		expect(t, err, all.Underlying(), toRoot)
		expect(t, err, one.Underlying(), payloadFor(0, rank))
	})
}
