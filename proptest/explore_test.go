package proptest_test

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/proptest"
)

func ring(c *comm.Comm, xs [][]int) error {
	if err := comm.SendSlice(c, xs[c.Rank()], (c.Rank()+1)%c.Size(), 0); err != nil {
		return err
	}
	_, _, err := comm.RecvSlice[int](c, nil, (c.Rank()+c.Size()-1)%c.Size(), 0)
	return err
}

func TestSendSendDeadlockIsFound(t *testing.T) {
	embeddedOnly(t)
	s := watch(t)
	check(s, lists, ring, proptest.Ranks(2, 5)).says("2 ranks with\n\t{{}, {}}", "deadlock",
		"rank 0 waits in SendSlice (explore_test.go:", "rank 1 waits in SendSlice", "depend on which sends buffer")
	check(s, lists, ring, proptest.NoExplore()).passes()
}

// arrivals returns on rank 0 the order in which it hears from the others.
func arrivals(c *comm.Comm) (order []int, err error) {
	if c.Rank() != 0 {
		return nil, comm.SendValue(c, c.Rank(), 0, 0)
	}
	for i := 1; i < c.Size() && err == nil; i++ {
		var from int
		from, _, err = comm.RecvValue[int](c, comm.AnySource, 0)
		order = append(order, from)
	}
	return order, err
}

func TestAnySourceRaceIsFound(t *testing.T) {
	embeddedOnly(t)
	check(watch(t), lists, func(c *comm.Comm, _ [][]int) error {
		order, err := arrivals(c)
		if !slices.IsSorted(order) {
			return fmt.Errorf("heard from %v", order)
		}
		return err
	}).says("3 ranks with\n\t{{}, {}, {}}\nrank 0: heard from [2 1]", "a receive from any source")
}

// Rank 2 sends after rank 1 has, so in a program it all but always comes second.
func TestOvertakingIsFound(t *testing.T) {
	embeddedOnly(t)
	check(watch(t), nothing, func(c *comm.Comm, _ bool) (err error) {
		if c.Rank() == 2 {
			_, _, err = comm.RecvValue[int](c, 1, 0)
		}
		order, recvErr := arrivals(c)
		if c.Rank() == 1 {
			err = comm.SendValue(c, 0, 2, 0)
		}
		if !slices.IsSorted(order) {
			return errors.New("overtaken")
		}
		return errors.Join(err, recvErr)
	}, proptest.Ranks(3, 3)).says("overtaken")
}

func TestSeedFixesTheOrderOfMatches(t *testing.T) {
	embeddedOnly(t)
	s := watch(t)
	explore := func() (seen []string) {
		check(s, nothing, func(c *comm.Comm, _ bool) error {
			order, err := arrivals(c)
			if c.Rank() == 0 {
				seen = append(seen, fmt.Sprint(order))
			}
			return err
		}, proptest.Ranks(4, 4)).passes()
		return seen
	}
	first, second := explore(), explore()
	if !slices.Equal(first, second) {
		t.Errorf("one seed gave\n%v and\n%v", first, second)
	}
	if slices.Sort(first); len(slices.Compact(first)) != 6 {
		t.Errorf("of the 6 orders, it explored %v", slices.Compact(first))
	}
}

func TestPollingGetsItsMessage(t *testing.T) {
	s := watch(t)
	setFlag(t, "rapid.checks", "3")
	check(s, nothing, func(c *comm.Comm, _ bool) (err error) {
		recv := comm.Irecv(c, pipe.Of([]int{0}), comm.AnySource, 0)
		send := comm.Isend(c, pipe.Of([]int{1}), (c.Rank()+1)%c.Size(), 0)
		for done := false; !done; {
			_, done, err = recv.Test()
		}
		return errors.Join(err, comm.WaitAll(send))
	}).passes()
}

func TestTimerIsNoDeadlock(t *testing.T) {
	s := watch(t)
	setFlag(t, "rapid.checks", "1")
	check(s, nothing, func(c *comm.Comm, _ bool) error {
		var sent sync.WaitGroup
		defer sent.Wait()
		sent.Add(1)
		time.AfterFunc(40*time.Millisecond, func() { defer sent.Done(); _ = comm.SendValue(c, 1, c.Rank(), 0) })
		_, _, err := comm.RecvValue[int](c, c.Rank(), 0)
		return err
	}).passes()
}
