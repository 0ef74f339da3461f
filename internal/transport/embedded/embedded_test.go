package embedded

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// linksOf returns the links of a job that does not run. One goroutine can then play
// all the ranks, in an order of its choosing.
func linksOf(ranks int) []*link {
	w := &world{config: job.Config{Ranks: ranks}, spinPolls: spinPolls}
	for rank := range ranks {
		w.ranks = append(w.ranks, newMailbox(w, rank))
	}
	return newGroup(w.ranks).links
}

// start begins a message, and returns it with a function that says whether it is over.
func start(l *link, mode transport.Mode, peer, tag int, data []byte) (m *transport.Message, over func() bool) {
	m = &transport.Message{Mode: mode, Peer: peer, Tag: tag, Region: mem.Of(data)}
	atOnce := l.Start(m)
	return m, func() bool { return atOnce || m.Done.Happened() }
}

func pattern(seed, n int) []byte {
	s := make([]byte, n)
	for i := range s {
		s[i] = byte(seed + i%251)
	}
	return s
}

// The lengths lie on both sides of each change of route, and the short ones fill the ring.
func TestMessagesKeepTheirOrderByEveryRoute(t *testing.T) {
	links := linksOf(2)
	lengths := slices.Concat(
		[]int{0, slotBytes, slotBytes + 1, transport.EagerBytes, transport.EagerBytes + 1},
		slices.Repeat([]int{8}, 3*ringSlots), []int{shareBytes + 1, 1})
	var sends []func() bool
	for i, n := range lengths {
		_, over := start(links[0], transport.Standard, 1, i, pattern(i, n))
		if sends = append(sends, over); over() != (n <= transport.EagerBytes) {
			t.Errorf("before its receive, a send of %d bytes is over: %v", n, over())
		}
	}
	for i, n := range lengths {
		got := make([]byte, 2*shareBytes)
		m, over := start(links[1], transport.Receive, transport.AnySource, transport.AnyTag, got)
		if !over() || !sends[i]() || m.Err != nil || m.Peer != 0 || m.Tag != i || !slices.Equal(got[:m.Bytes], pattern(i, n)) {
			t.Fatalf("message %d, of %d bytes, came with tag %d, %d bytes and error %v", i, n, m.Tag, m.Bytes, m.Err)
		}
	}
}

func TestACanceledSendNeverArrives(t *testing.T) {
	links := linksOf(2)
	send, sent := start(links[0], transport.Synchronous, 1, 0, []byte{1})
	if sent() || !links[0].Cancel(send) || !sent() || !errors.Is(send.Err, job.ErrCanceled) {
		t.Errorf("the send ended with %v", send.Err)
	}
	if _, received := start(links[1], transport.Receive, 0, 0, []byte{0}); received() {
		t.Error("it was received")
	}
}

func TestCancelDeliversAMessageThatIsInTheRing(t *testing.T) {
	links, got := linksOf(2), []byte{0}
	recv, received := start(links[1], transport.Receive, 0, 0, got)
	start(links[0], transport.Standard, 1, 0, []byte{7})
	if links[1].Cancel(recv); !received() || recv.Err != nil || got[0] != 7 {
		t.Errorf("got %v, %v", got, recv.Err)
	}
}

func run(ranks int, body func(l transport.Link, w *job.Waiter) error) *job.RankError {
	return Run(job.Config{Ranks: ranks, Grace: time.Second}, func(l transport.Link) error {
		return body(l, &job.Waiter{Link: l, Peer: transport.Nobody})
	})
}

func TestSplitOrdersEachColorByKey(t *testing.T) {
	colors := []int{0, 1, 0, -1, 0}
	want := [][]int{{4, 2, 0}, {1}, {4, 2, 0}, nil, {4, 2, 0}}
	failure := run(len(colors), func(l transport.Link, w *job.Waiter) error {
		child, err := l.Split(w, colors[l.Rank()], -l.Rank())
		var got []int
		for rank := 0; child != nil && rank < child.Size(); rank++ {
			got = append(got, child.WorldRank(rank))
		}
		if !slices.Equal(got, want[l.Rank()]) {
			t.Errorf("rank %d is among %v", l.Rank(), got)
		}
		return err
	})
	if failure != nil {
		t.Error(failure)
	}
}

func TestAFailureEndsTheOtherRanksWaits(t *testing.T) {
	cause := errors.New("out of cheese")
	failure := run(3, func(l transport.Link, w *job.Waiter) error {
		if l.Rank() == 2 {
			return cause
		}
		if err := transport.Butterfly(l, w, nil); !errors.Is(err, job.ErrAborted) {
			t.Errorf("rank %d's barrier ended with %v", l.Rank(), err)
		}
		return nil
	})
	if failure == nil || failure.Rank != 2 || !errors.Is(failure.Err, cause) {
		t.Errorf("got %v", failure)
	}
}

func TestAMessageThatNobodyReceivesFailsItsRank(t *testing.T) {
	failure := run(2, func(l transport.Link, _ *job.Waiter) error {
		if l.Rank() == 0 {
			start(l.(*link), transport.Standard, 1, 0, []byte{1})
		}
		return nil
	})
	if failure == nil || failure.Rank != 1 || !errors.Is(failure.Err, job.ErrMismatch) {
		t.Errorf("got %v", failure)
	}
}
