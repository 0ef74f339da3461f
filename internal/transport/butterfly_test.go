package transport

import (
	"slices"
	"sync"
	"testing"

	"github.com/mpipe-go/mpipe/internal/job"
)

// A channelRank swaps records over a channel for each pair of ranks.
type channelRank struct {
	rank     int
	channels [][]chan []byte
}

func (c *channelRank) Steps() []Step { return Schedule(c.rank, len(c.channels)) }

func (c *channelRank) Swap(_ *job.Waiter, step *Step, out []byte) ([]byte, error) {
	if step.To != Nobody {
		c.channels[c.rank][step.To] <- slices.Clone(out)
	}
	if step.From == Nobody {
		return nil, nil
	}
	return <-c.channels[step.From][c.rank], nil
}

// A joiner merges records by joining them, which shows their order.
type joiner []byte

func (j *joiner) Record() []byte     { return *j }
func (j *joiner) Replace(all []byte) { *j = all }

func (j *joiner) Merge(other []byte, below bool) {
	if below {
		*j = append(other, *j...)
	} else {
		*j = append(*j, other...)
	}
}

func TestButterflyMergesInRankOrder(t *testing.T) {
	for size := 1; size <= 33; size++ {
		channels, want := make([][]chan []byte, size), make([]byte, size)
		for from := range channels {
			want[from] = byte(from)
			for range size {
				channels[from] = append(channels[from], make(chan []byte, 1))
			}
		}
		var wg sync.WaitGroup
		for rank := range size {
			wg.Go(func() {
				c, got := &channelRank{rank, channels}, joiner{byte(rank)}
				if err := Butterfly(c, nil, &got); err != nil || !slices.Equal(got, want) {
					t.Errorf("rank %d of %d got %v, %v", rank, size, got, err)
				}
			})
		}
		wg.Wait()
	}
}

func TestPartnersMeetInTheSameRound(t *testing.T) {
	for size := 1; size <= 33; size++ {
		for rank := range size {
			for i, step := range Schedule(rank, size) {
				meets := func(theirs Step) bool { return theirs.Round == step.Round && theirs.Partner() == rank }
				if step.First != (i == 0) || step.Round >= Rounds(size) || !slices.ContainsFunc(Schedule(step.Partner(), size), meets) {
					t.Errorf("step %d of rank %d of %d is %+v", i, rank, size, step)
				}
			}
		}
	}
}

func TestASlotShowsOnlyItsEpoch(t *testing.T) {
	var epoch Epoch
	first, second := epoch.Slot(&Step{Round: 1, First: true}), epoch.Slot(&Step{Round: 1, First: true})
	slot := make(Slot, SlotWords(MaxRecord))
	record := slices.Repeat([]byte{7}, MaxRecord)
	slot.Post(epoch, record)
	if first == second || !slot.Has(epoch) || slot.Has(epoch+1) || !slot.Fits(record) || !slices.Equal(slot.Record(), record) {
		t.Errorf("slots %d and %d, and a record of %d bytes", first, second, len(slot.Record()))
	}
}
