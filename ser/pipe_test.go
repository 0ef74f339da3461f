package ser_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/mpipe-go/mpipe/internal/bridge"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/ser"
	"github.com/mpipe-go/mpipe/views"
)

// deliver does to a receive buffer what a transport does, and releases sent.
func deliver[C any](t testing.TB, sent pipe.Span[byte], in *pipe.Buffer[byte, C]) error {
	defer sent.Release()
	in.SetRecvCount(sent.Len())
	span, err := in.RecvSpan()
	if err != nil {
		t.Fatal(err)
	}
	defer span.Release()
	from, to := bridge.Region(sent.Region), bridge.Region(span.Region)
	return in.Commit(copy(to.Bytes(), from.Bytes()))
}

func send(t testing.TB, out pipe.SendBuffer[byte]) pipe.Span[byte] {
	span, err := out.SendSpan()
	if err != nil {
		t.Fatal(err)
	}
	return span
}

func TestEachSendHasBytesOfItsOwn(t *testing.T) {
	text := "first"
	out, in := pipe.Pipe(ser.Value(&text), ser.Serialize()), ser.Deserialize[string]()
	first := send(t, out)
	text = strings.Repeat("second", 1000)
	second := send(t, out)
	for i, sent := range []pipe.Span[byte]{first, second} {
		if err := deliver(t, sent, in); err != nil || in.Underlying() != []string{"first", text}[i] {
			t.Errorf("message %d: got %.20q, %v", i, in.Underlying(), err)
		}
	}
}

func TestAReusedBufferLeavesEarlierValuesAlone(t *testing.T) {
	in := ser.Deserialize[link]()
	var got []link
	for i := range 2 {
		loop := link{value: i}
		loop.next = &loop
		if err := deliver(t, send(t, ser.Value(&loop).Then(ser.Serialize())), in); err != nil {
			t.Fatal(err)
		}
		got = append(got, in.Underlying())
	}
	if got[0].next.value != 0 || got[1].next.value != 1 {
		t.Errorf("got %d and %d", got[0].next.value, got[1].next.value)
	}
}

func TestMaterializeIsIdempotentThroughStages(t *testing.T) {
	var got []int
	in := pipe.Pipe(ser.Value(&got), ser.Serialize(), views.Resize())
	sent := send(t, pipe.Pipe(ser.Const([]int{1, 2}), ser.Serialize()))
	for _, n := range []int{1 << 20, sent.Len(), sent.Len()} {
		if in.SetRecvCount(n); in.Materialize() != nil || got != nil {
			t.Fatal("Materialize failed, or touched the value")
		}
	}
	if err := deliver(t, sent, in); err != nil || !slices.Equal(got, []int{1, 2}) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestMisuse(t *testing.T) {
	second := func(_ any, err error) error { return err }
	each := ser.Each([]any{1, func() {}}).Then(ser.Serialize())
	for _, c := range []struct {
		want string
		err  error
	}{
		{"pointer is nil", second(ser.Value[int](nil).Then(ser.Serialize()).SendSpan())},
		{"pointer is nil", second(ser.Value[int](nil).Then(ser.Serialize()).RecvSpan())},
		{"pointer is nil", second(ser.Serialize().Append(nil, 1))},
		{"format is nil", second(ser.DeserializeAs[int](nil).RecvSpan())},
		{"2 values for 3 ranks", second(each.Partition(3))},
		{"the value for rank 1", second(each.Partition(2))},
		{"Scatterv and Alltoallv", second(each.SendSpan())},
		{"Gatherv", deliver(t, send(t, ser.Const(1).Then(ser.Serialize())), ser.DeserializeEach[int]())},
		{"more bytes", ser.Deserialize[int]().Commit(1)},
	} {
		if !strings.Contains(fmt.Sprint(c.err), c.want) {
			t.Errorf("want %q, got %v", c.want, c.err)
		}
	}
}
