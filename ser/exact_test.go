package ser_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/big"
	"net/netip"
	"net/url"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/mpipe-go/mpipe/ser"
)

func encoded[T any](t testing.TB, v *T) []byte {
	t.Helper()
	data, err := ser.Append(ser.Serialize(), nil, v)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// copied returns what a receiver would get for *v. It then wipes the message,
// which exposes a result that still refers to it.
func copied[T any](t testing.TB, v *T) *T {
	t.Helper()
	data, got := encoded(t, v), new(T)
	if err := ser.Decode(ser.Serialize(), data, got); err != nil {
		t.Fatal(err)
	}
	clear(data)
	return got
}

// same checks v alone, and beside a shared pointer, which takes the other form.
func same[T any](t *testing.T, v T) {
	t.Helper()
	if got := *copied(t, &v); !reflect.DeepEqual(got, v) {
		t.Errorf("sent %#v, got %#v", v, got)
	}
	type beside struct {
		V    T
		A, B *int
	}
	shared := new(int)
	if got := copied(t, &beside{v, shared, shared}); !reflect.DeepEqual(got.V, v) || got.A != got.B {
		t.Errorf("beside a shared pointer: sent %#v, got %#v", v, got.V)
	}
}

type shape interface{ area() float64 }

type circle struct{ r float64 }

func (c circle) area() float64 { return 3 * c.r * c.r }

type square struct{ side *float64 }

func (s *square) area() float64 { return *s.side * *s.side }

type celsius float64

type tree struct {
	label       string
	left, right *tree
	more        []tree
	byName      map[string]tree
}

func init() {
	ser.Register[circle]()
	ser.Register[*square]()
	ser.Register[celsius]()
	ser.Register[shape]()
}

func TestValuesArriveExactly(t *testing.T) {
	type padded struct {
		a bool
		b int64
		c [3]uint16
		d string
		e [2]struct {
			s  string
			ok bool
		}
		f complex128
	}
	v := padded{a: true, b: -5, c: [3]uint16{1, 2, 3}, d: "\xff\x00é", f: 1 - 2i}
	v.e[1].s, v.e[1].ok = "e", true
	same(t, v)
	same(t, struct{}{})
	same(t, strings.Repeat("long", 1000))
	same(t, [][]int{nil, {}, {1}, make([]int, 1000)})
	same(t, []map[string]int{nil, {}, {"": 1, "a": 2}})
	same(t, map[[2]int]*string{{1, 2}: new("x"), {3, 4}: nil})
	same(t, map[any]struct{}{1: {}, "a": {}, nil: {}, circle{2}: {}})
	same(t, map[struct{}]struct{}{{}: {}})
	same(t, map[int][300]int64{1: {7}, 2: {299: 8}})
	same(t, make([]struct{}, 1<<20))
	same(t, []*struct{}{nil, {}})
	same(t, new(new((*int)(nil))))
	same(t, tree{"r", &tree{label: "l"}, nil, []tree{{label: "m"}}, map[string]tree{"k": {label: "v"}}})
	same(t, struct {
		f func()
		c chan int
	}{})
	same(t, netip.MustParseAddr("10.1.2.3"))
	same(t, url.URL{Path: "a:b", RawQuery: "q", User: url.User("u")})
}

func TestInterfacesKeepTheirTypes(t *testing.T) {
	same(t, []any{
		nil, true, 1, int8(1), uint16(1), float32(1), 1.0, 1i, "s", []byte{1}, []int(nil), (*int)(nil), new(7),
		[]any{1, []any{}}, map[string]any{"k": []string{"v"}}, map[int][]float64{1: {2}}, [3]float64{1, 2, 3},
		[1]*int{new(1)}, struct{}{}, celsius(20), []celsius{1}, circle{1}, &circle{2}, square{new(3.0)},
		[]shape{circle{1}}, time.Second, big.NewInt(5), time.Unix(1, 2).UTC(),
	})
	shapes := []shape{circle{1}, nil, &square{new(2.0)}, &circle{3}}
	same(t, shapes)
	if area := (*copied(t, &shapes))[2].area(); area != 4 {
		t.Errorf("the square's area is %v", area)
	}
}

func TestFloatsKeepTheirBits(t *testing.T) {
	for _, bits := range []uint64{1 << 63, 0x7ff8000000000123, 0x7ff0000000000001, 0xfff0000000000000, 1} {
		x := math.Float64frombits(bits)
		got := copied(t, &struct {
			x    float64
			held any
			keys map[float64]int
			z    complex128
		}{x, x, map[float64]int{x: 1}, complex(0, x)})
		arrived := []float64{got.x, got.held.(float64), imag(got.z)}
		for key := range got.keys {
			arrived = append(arrived, key)
		}
		for i := range 4 {
			if math.Float64bits(arrived[i]) != bits {
				t.Errorf("place %d: sent %#x, got %#x", i, bits, math.Float64bits(arrived[i]))
			}
		}
	}
}

func TestTimes(t *testing.T) {
	york, err := time.LoadLocation("America/New_York")
	if err != nil {
		t.Fatal(err)
	}
	type stamp time.Time
	now := time.Now().Round(0)
	same(t, []time.Time{{}, now, now.UTC(), now.In(york), now.In(time.FixedZone("odd", 3601)), time.Unix(-1<<40, 999999999)})
	same(t, struct {
		time.Time
		sibling int
	}{now, 7})
	same(t, stamp(now))
	same(t, []*time.Location{nil, time.UTC, time.Local, york, york})

	if got := *copied(t, new(time.Now())); got != got.Round(0) {
		t.Errorf("%v has another process's monotonic clock", got)
	}
	winter := *copied(t, new(time.Date(2020, 1, 1, 0, 0, 0, 0, york)))
	if name, _ := winter.AddDate(0, 6, 0).Zone(); name != "EDT" {
		t.Errorf("the zone lost its rules: July is in %s", name)
	}
}

func TestBigNumbers(t *testing.T) {
	same(t, *new(big.Int).Lsh(big.NewInt(-3), 500))
	same(t, big.NewRat(-22, 7))
	same(t, new(big.Float).SetPrec(300).Quo(big.NewFloat(1), big.NewFloat(3)))
}

func TestALockArrivesUnlocked(t *testing.T) {
	var guarded struct {
		sync.Mutex
		rw sync.RWMutex
		n  int
	}
	guarded.n = 3
	guarded.Lock()
	defer guarded.Unlock()
	guarded.rw.RLock()
	defer guarded.rw.RUnlock()
	if got := copied(t, &guarded); !got.TryLock() || !got.rw.TryLock() || got.n != 3 {
		t.Error("the copy is locked, or has lost its field")
	}
}

// A ticket travels as its number alone.
type ticket struct {
	number uint32
	done   chan struct{}
}

var errVoid = errors.New("void ticket")

func (k ticket) MarshalBinary() ([]byte, error) {
	if k.number == 13 {
		return nil, errVoid
	}
	return binary.BigEndian.AppendUint32(nil, k.number), nil
}

func (k *ticket) UnmarshalBinary(data []byte) error {
	switch k.number = binary.BigEndian.Uint32(data); k.number {
	case 14:
		return errVoid
	case 15:
		panic("torn ticket")
	}
	return nil
}

// A keeper holds on to the bytes that it is given, and overrides the methods
// that it would inherit.
type keeper struct {
	ticket
	data []byte
}

func (k *keeper) MarshalBinary() ([]byte, error) { return k.data, nil }

func (k *keeper) UnmarshalBinary(data []byte) error {
	k.data = data
	return nil
}

func TestOwnEncodings(t *testing.T) {
	ser.Register[ticket]()
	if got := copied(t, &ticket{5, make(chan struct{})}); *got != (ticket{number: 5}) {
		t.Errorf("got %v", got)
	}
	same(t, map[ticket]any{{number: 1}: ticket{number: 2}})
	same(t, struct {
		ticket
		sibling string
	}{ticket{number: 5}, "kept"})
	same(t, struct{ *ticket }{})
	if got := copied(t, &keeper{ticket{number: 13}, []byte("mine")}); string(got.data) != "mine" {
		t.Errorf("got %v", got)
	}

	_, err := ser.Append(ser.Serialize(), nil, &[]ticket{{number: 1}, {number: 13}})
	if !errors.Is(err, errVoid) || !strings.Contains(err.Error(), "ticket[1]") {
		t.Errorf("a failing MarshalBinary gave %v", err)
	}
	for number, want := range map[uint32]string{14: "void ticket", 15: "torn ticket"} {
		dst := ticket{number: 1}
		err := ser.Decode(ser.Serialize(), encoded(t, &ticket{number: number}), &dst)
		if !strings.Contains(fmt.Sprint(err), want) || dst.number != 1 {
			t.Errorf("a failing UnmarshalBinary gave %v and left %v", err, dst)
		}
	}
}

func TestNeighboursInOneSlabStayApart(t *testing.T) {
	got := *copied(t, &[][]byte{{1}, {2, 2, 2, 2, 2, 2, 2, 2}, {3}})
	for i := range got {
		_ = append(got[i], make([]byte, 8)...)
	}
	if got[1][0] != 2 || got[2][0] != 3 {
		t.Errorf("an append overwrote a neighbour: %v", got)
	}
}
