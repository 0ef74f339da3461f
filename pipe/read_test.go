package pipe_test

import (
	"errors"
	"hash/crc32"
	"slices"
	"strings"
	"testing"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/views"
)

// read returns a copy of what Read shows.
func read[T any](r pipe.Region) (got []T, err error) {
	err = pipe.Read(r, func(s []T) error { got = slices.Clone(s); return nil })
	return got, err
}

func TestReadGivesElementsOrBytes(t *testing.T) {
	data := [][2]byte{{1, 2}, {3, 4}, {5, 6}, {7, 8}}
	transposed, err := pipe.StridedSpan(data, &pipe.Shape{Rank: 2, Extents: [8]int{2, 2}, Strides: [8]int{1, 2}})
	if err != nil {
		t.Fatal(err)
	}
	if got, err := read[[2]byte](transposed.Region); err != nil || !slices.Equal(got, [][2]byte{{1, 2}, {5, 6}, {3, 4}, {7, 8}}) {
		t.Error(got, err)
	}
	if got, err := read[byte](transposed.Region); err != nil || !slices.Equal(got, []byte{1, 2, 5, 6, 3, 4, 7, 8}) {
		t.Error(got, err)
	}
	if got, err := read[float64](pipe.Region{}); err != nil || len(got) != 0 {
		t.Error(got, err)
	}
}

func TestReadRefusesOtherTypes(t *testing.T) {
	if _, err := read[int64](pipe.SpanOf([]float64{1}).Region); err == nil || !strings.Contains(err.Error(), "float64, not int64") {
		t.Error(err)
	}
	if _, err := read[byte](pipe.SpanOf([]string{"a"}).Region); err == nil || !strings.Contains(err.Error(), "pointer") {
		t.Error(err)
	}
}

type loan struct{ released bool }

func (l *loan) Release() { l.released = true }

func TestReadNeitherCopiesNorReleasesASlice(t *testing.T) {
	data, lent, refusal := []int{1, 2}, new(loan), errors.New("refused")
	err := pipe.Read(pipe.SpanOf(data).Lend(lent).Region, func(s []int) error {
		if &s[0] != &data[0] {
			t.Error("the elements were copied")
		}
		return refusal
	})
	if !errors.Is(err, refusal) || lent.released {
		t.Error(err, lent.released)
	}
}

// A collective stages strided memory, which must be unpacked before a stage reads it.
func TestAStageSeesWhatACollectiveReceived(t *testing.T) {
	err := comm.Run(func(world *comm.Comm) error {
		var sum uint32
		column := device.ViewOf(make([]byte, 6), 3, 2).Index(1, 1)
		err := comm.Allgather(world, pipe.Of([]byte{'a' + byte(world.Rank())}), pipe.Pipe(column, views.Kokkos(), Checksum(&sum)))
		if want := crc32.ChecksumIEEE([]byte("abc")); sum != want {
			t.Errorf("rank %d has checksum %x, not %x", world.Rank(), sum, want)
		}
		return err
	}, comm.Ranks(3))
	if err != nil {
		t.Error(err)
	}
}
