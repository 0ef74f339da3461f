package ser_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/ser"
	"github.com/mpipe-go/mpipe/views"
)

func TestCollectivesSendNewValuesAfterARefusal(t *testing.T) {
	onRanks(t, func(t *testing.T, c *comm.Comm) {
		values := slices.Repeat([]string{"old"}, c.Size())
		out, in := ser.Each(values).Then(ser.Serialize()), ser.DeserializeEach[string]()
		if err := comm.Alltoallv(c, out.Then(views.As[int32]()), in); err == nil {
			t.Error("a stage that changes the size of elements was accepted")
		}
		copy(values, slices.Repeat([]string{"new and longer"}, c.Size()))
		err := comm.Alltoallv(c, out, in)
		expect(t, err, in.Underlying(), values)
	})
}

// The first Partition stands for an operation that was refused after it.
func TestAnAbandonedPartitionIsNeverSent(t *testing.T) {
	for _, text := range []string{"new", "new and longer"} {
		values := []string{"old"}
		out, in := ser.Each(values).Then(ser.Serialize()), ser.Deserialize[string]()
		if _, err := out.Partition(1); err != nil {
			t.Fatal(err)
		}
		values[0] = text
		span, err := out.SendSpan()
		if len(text) == len("old") {
			err = deliver(t, span, in)
			expect(t, err, in.Underlying(), text)
		} else if !strings.Contains(fmt.Sprint(err), "Scatterv and Alltoallv") {
			t.Errorf("values that no longer fit their counts gave %v", err)
		}
	}
}

// A padded is longer each time that it is encoded.
type padded struct {
	value byte
	calls *int
}

func (p padded) MarshalBinary() ([]byte, error) {
	if p.calls == nil {
		return []byte{p.value}, nil
	}
	*p.calls++
	return slices.Repeat([]byte{p.value}, *p.calls), nil
}

func (p *padded) UnmarshalBinary(data []byte) error {
	p.value = data[0]
	return nil
}

func TestCollectivesOfValuesWhoseLengthVaries(t *testing.T) {
	type record struct {
		Padded padded
		X      float64
	}
	onRanks(t, func(t *testing.T, c *comm.Comm) {
		values, in := slices.Repeat([]record{{padded{7, new(int)}, math.NaN()}}, c.Size()), ser.Deserialize[record]()
		err := comm.Scatterv(c, pipe.Pipe(ser.Each(values), ser.Serialize()), in, 0)
		expect(t, err, in.Underlying().Padded.value, 7)
	})
}
