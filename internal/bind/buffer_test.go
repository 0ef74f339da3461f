package bind_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/mpipe-go/mpipe/internal/bind"
	"github.com/mpipe-go/mpipe/internal/bridge"
	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
	"github.com/mpipe-go/mpipe/internal/transport"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/views"
)

var errInjected = errors.New("injected")

// A recorder is a deferred container of device memory that logs what is done to
// it and to its device, and fails at the step named failAt.
type recorder struct {
	data   []int32
	log    []string
	failAt string
}

func (r *recorder) step(name string) error {
	if r.log = append(r.log, name); name == r.failAt {
		return errInjected
	}
	return nil
}

func (r *recorder) Deferred() bool     { return true }
func (r *recorder) SetRecvCount(n int) { r.data = make([]int32, n) }
func (r *recorder) Materialize() error { return r.step("materialize") }
func (r *recorder) Commit(int) error   { return r.step("commit") }

func (r *recorder) RecvSpan() (pipe.Span[int32], error) { return r.SendSpan() }

func (r *recorder) SendSpan() (pipe.Span[int32], error) {
	region := mem.Region{Len: len(r.data), Elem: elem.Of[int32](), Device: fakeDevice{recorder: r}, Loan: loan{r, "return-span"}}
	return bridge.Span[int32](region), r.step("span")
}

type loan struct {
	recorder *recorder
	name     string
}

func (l loan) Release() { _ = l.recorder.step(l.name) }

type fakeDevice struct {
	mem.Device
	recorder *recorder
}

func (d fakeDevice) Hold() error { return d.recorder.step("hold") }
func (d fakeDevice) Release()    { _ = d.recorder.step("unhold") }

func (d fakeDevice) Scratch(t *elem.Type, n int, _ bool) (mem.Region, error) {
	if err := d.recorder.step("scratch"); err != nil {
		return mem.Region{}, err
	}
	r := mem.Alloc(t, n)
	r.Loan = loan{d.recorder, "return-scratch"}
	return r, nil
}

func (d fakeDevice) Copy(dst, src mem.Region, n int) error {
	if dst.Device != nil {
		copy(d.recorder.data[:n], mem.Slice[int32](&src))
	} else {
		copy(mem.Slice[int32](&dst), d.recorder.data[:n])
	}
	return d.recorder.step("copy")
}

func (r *recorder) expect(t *testing.T, want string) {
	t.Helper()
	if got := strings.Join(r.log, " "); got != want {
		t.Errorf("failing at %q:\n got %s\nwant %s", r.failAt, got, want)
	}
}

// receive takes b through the steps that follow binding, until one fails.
func receive(b *bind.Buffer, at transport.Placement, message ...int32) error {
	err := b.Err
	if err == nil && b.Deferred() {
		err = b.Resize(len(message))
	}
	if err == nil {
		err = b.Stage(at, false)
	}
	if err == nil {
		err = b.Commit(copy(mem.Slice[int32](b.Wire()), message))
	}
	return err
}

func TestAReceiveReturnsWhatItTookWhereverItFails(t *testing.T) {
	var b bind.Buffer
	for failAt, want := range map[string]string{
		"materialize": "materialize",
		"span":        "materialize span return-span",
		"hold":        "materialize span hold return-span",
		"scratch":     "materialize span hold scratch unhold return-span",
		"copy":        "materialize span hold scratch copy return-scratch unhold return-span",
		"commit":      "materialize span hold scratch copy commit return-scratch unhold return-span",
		"":            "materialize span hold scratch copy commit return-scratch unhold return-span",
	} {
		r := &recorder{failAt: failAt}
		bind.Recv(&b, r, bind.OneBlock)
		err := receive(&b, transport.OnHost, 4, 5)
		if errors.Is(err, errInjected) != (failAt != "") || failAt == "" && (err != nil || !slices.Equal(r.data, []int32{4, 5})) {
			t.Errorf("failing at %q: %v, %v", failAt, r.data, err)
		}
		b.Release()
		b.Release()
		r.expect(t, want)
		if b.Observes() || b.Deferred() || b.Err != nil || b.Wire() != &b.User || b.User != (mem.Region{}) {
			t.Errorf("failing at %q: the released buffer is %+v", failAt, b)
		}
	}
}

func TestASendIsNeverDeferred(t *testing.T) {
	var b bind.Buffer
	r := &recorder{data: []int32{1, 2}}
	bind.Send(&b, r, bind.OneBlock)
	if err := b.Stage(transport.OnHost, true); err != nil || b.Deferred() || !slices.Equal(mem.Slice[int32](b.Wire()), r.data) {
		t.Errorf("%v, %+v", err, b)
	}
	b.Release()
	r.expect(t, "span hold scratch copy return-scratch unhold return-span")
}

func TestDisownLeavesTheWireToTheTransport(t *testing.T) {
	for at, want := range map[transport.Placement]string{
		transport.AsIs:   "span hold disowned return-span",
		transport.OnHost: "span hold scratch copy unhold return-span disowned return-scratch",
	} {
		var b bind.Buffer
		r := &recorder{data: []int32{1}}
		bind.Send(&b, r, bind.OneBlock)
		if err := b.Stage(at, true); err != nil {
			t.Fatal(err)
		}
		wire := *b.Wire()
		b.Disown()
		r.log = append(r.log, "disowned")
		wire.Return()
		r.expect(t, want)
	}
}

// faulty is a stage that breaks the contract of one method.
type faulty struct {
	pipe.Layer
	fault string
}

func (f faulty) ElemType() pipe.Type {
	switch f.fault {
	case "another type":
		return pipe.TypeOf[float32]()
	case "no type":
		return pipe.Type{}
	}
	return f.Layer.ElemType()
}

func (f faulty) SetRecvCount(n int) {
	if f.fault == "too short" {
		n--
	}
	f.Layer.SetRecvCount(n)
}

func TestFaultyStagesAreErrors(t *testing.T) {
	for fault, want := range map[string]error{"another type": job.ErrArgument, "no type": job.ErrArgument, "too short": job.ErrTruncated} {
		var b bind.Buffer
		bind.Recv(&b, views.Auto[int32]().Then(func(l pipe.Layer) pipe.Layer { return faulty{l, fault} }), bind.OneBlock)
		if err := receive(&b, transport.AsIs, 1, 2); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", fault, err, want)
		}
	}
}

func TestCapabilitiesAreFound(t *testing.T) {
	var b bind.Buffer
	var displs []int
	bind.Recv(&b, pipe.Pipe(pipe.Of(make([]int32, 2)), views.As[byte](), views.Counts([]int{3, 5}), views.AutoDispls(&displs)), 2)
	b.Observe(&transport.Side{Counts: []int{3, 5}, Displs: []int{0, 3}})
	got := fmt.Sprintln(b.Err, !b.Observes(), b.Retyped(), b.User.Len, b.User.Elem.Name, b.Partition().Counts, displs)
	if want := "<nil> false true 8 uint8 [3 5] [0 3]\n"; got != want {
		t.Errorf("got %swant %s", got, want)
	}
	b.Release()
	if bind.Send(&b, (*recorder)(nil), 2); b.Observes() || b.Err != nil || b.User.Len != 0 || b.Retyped() || b.Partition().Counts != nil {
		t.Errorf("a nil container is bound as %+v", b)
	}
}

func TestGrowableReusesCapacity(t *testing.T) {
	for n := range 5 {
		var b bind.Buffer
		dst, message := make([]int32, 1, 3), []int32{1, 2, 3, 4}[:n]
		bind.Growable(&b, dst)
		got := bind.Grown(&b, dst, receive(&b, transport.AsIs, message...))
		if reused := &got[:1][0] == &dst[0]; !slices.Equal(got, message) || reused != (n <= 3) {
			t.Errorf("%d elements: got %v, reused: %v", n, got, reused)
		}
		if got := bind.Grown(&b, dst, errInjected); len(got) != 0 || cap(got) != 3 {
			t.Errorf("after an error: %v", got)
		}
	}
}

func TestValuesOfAnySize(t *testing.T) {
	roundTrip(t, int8(-3))
	roundTrip(t, [8]int64{7: 1})
	roundTrip(t, [9]int64{8: 1})
	var b bind.Buffer
	if bind.Value(&b, "text"); b.Err == nil {
		t.Error("a string was bound")
	}
}

func roundTrip[T comparable](t *testing.T, x T) {
	var b bind.Buffer
	defer b.Release()
	bind.Value(&b, x)
	if got, failed := bind.ValueOf[T](&b, b.Err), bind.ValueOf[T](&b, errInjected); got != x || failed != *new(T) {
		t.Errorf("%v came back as %v, and as %v after an error", x, got, failed)
	}
}

func TestAPipeWithAUsersStageAllocatesNothing(t *testing.T) {
	b := new(bind.Buffer)
	p := pipe.Pipe(pipe.Of[int32](nil), views.Resize(), func(l pipe.Layer) pipe.Layer { return faulty{Layer: l} }, views.Counts([]int{2}))
	allocs := testing.AllocsPerRun(10, func() {
		bind.Recv(b, p, 1)
		if err := receive(b, transport.AsIs, 1, 2); err != nil {
			t.Fatal(err)
		}
		b.Release()
		bind.Send(b, p, 1)
		b.Release()
	})
	if allocs != 0 {
		t.Errorf("%v allocations", allocs)
	}
}
