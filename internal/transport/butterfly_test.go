package transport

import (
	"maps"
	"slices"
	"sync"
	"testing"

	"github.com/mpipe-go/mpipe/internal/job"
)

// A channelRank swaps records over a channel for each pair of ranks.
type channelRank struct {
	rank     int
	channels [][]chan []byte
	partners map[int]int
}

func (c *channelRank) Rank() int           { return c.rank }
func (c *channelRank) Size() int           { return len(c.channels) }
func (c *channelRank) WorldRank(r int) int { return r }

func (c *channelRank) Swap(_ *job.Waiter, step Step, to, from int, out []byte) ([]byte, error) {
	if c.partners[step.Round] = max(to, from); to != Nobody {
		c.channels[c.rank][to] <- slices.Clone(out)
	}
	if from == Nobody {
		return nil, nil
	}
	return <-c.channels[from][c.rank], nil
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
				c, got := &channelRank{rank, channels, map[int]int{}}, joiner{byte(rank)}
				if err := Butterfly(c, nil, &got); err != nil || !slices.Equal(got, want) {
					t.Errorf("rank %d of %d got %v, %v", rank, size, got, err)
				}
				if listed := maps.Collect(Partners(rank, size)); !maps.Equal(listed, c.partners) {
					t.Errorf("rank %d of %d met %v, but Partners has %v", rank, size, c.partners, listed)
				}
			})
		}
		wg.Wait()
	}
}

func TestASlotShowsOnlyItsEpoch(t *testing.T) {
	var epoch Epoch
	first, second := epoch.Slot(Step{Round: 1, First: true}), epoch.Slot(Step{Round: 1, First: true})
	slot := make(Slot, SlotWords(MaxRecord))
	record := slices.Repeat([]byte{7}, MaxRecord)
	slot.Post(epoch, record)
	if first == second || !slot.Has(epoch) || slot.Has(epoch+1) || !slot.Fits(record) || !slices.Equal(slot.Record(), record) {
		t.Errorf("slots %d and %d, and a record of %d bytes", first, second, len(slot.Record()))
	}
}
