package portable_test

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"net/netip"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mpipe-go/mpipe/ser"
	"github.com/mpipe-go/mpipe/ser/portable"
)

var formats = map[string]ser.Format{"MessagePack": portable.MessagePack(), "CBOR": portable.CBOR(), "JSON": portable.JSON()}

func eachFormat(t *testing.T, test func(t *testing.T, f ser.Format)) {
	for name, f := range formats {
		t.Run(name, func(t *testing.T) { test(t, f) })
	}
}

func encoded[T any](t testing.TB, f ser.Format, v T) []byte {
	t.Helper()
	data, err := ser.Append(f, nil, &v)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func copied[T any](t *testing.T, f ser.Format, v T) (got T) {
	t.Helper()
	data := encoded(t, f, v)
	if err := ser.Decode(f, data, &got); err != nil {
		t.Fatal(err)
	}
	clear(data)
	return got
}

func same[T any](t *testing.T, f ser.Format, v T) {
	t.Helper()
	if got := copied(t, f, v); !reflect.DeepEqual(got, v) {
		t.Errorf("sent %#v, got %#v", v, got)
	}
}

type base struct{ ID int }

type record struct {
	base
	time.Time
	Name   string `json:"name"`
	Empty  []int  `json:",omitempty"`
	Nil    []int
	Bytes  []byte
	Hash   [2]byte
	Big    *big.Int
	Ratio  big.Rat
	Z      complex64
	Keys   map[int8]*record
	Hosts  map[netip.Addr]uint64
	Held   any
	Secret string `json:"-"`
}

func fullRecord() record {
	return record{
		base: base{-7}, Time: time.Date(2020, 1, 2, 3, 4, 5, 123456789, time.UTC), Name: "<é\"\x00\u2028😀>",
		Empty: []int{}, Bytes: []byte{0xff, 0}, Hash: [2]byte{1, 2}, Big: new(big.Int).Lsh(big.NewInt(-3), 200),
		Ratio: *big.NewRat(1, 3), Z: 0.1 - 2i, Keys: map[int8]*record{-1: nil},
		Hosts: map[netip.Addr]uint64{netip.MustParseAddr("::1"): math.MaxUint64},
		Held:  map[string]any{"n": 1, "x": 1.0, "12": []any{nil, true, "true", "1", math.MinInt, uint64(math.MaxUint64)}},
	}
}

func TestValuesArrive(t *testing.T) {
	eachFormat(t, func(t *testing.T, f ser.Format) {
		same(t, f, fullRecord())
		same(t, f, [][]byte{nil, {}, {1}})
		same(t, f, []map[string]int{nil, {}, {"": 0, "1": 1, "true": 2, "null": 3, "1.0": 4}})
		same(t, f, 5)
		same(t, f, (*int)(nil))
		same(t, f, struct{}{})

		sent := time.Date(2020, 1, 2, 3, 4, 5, 1, time.FixedZone("", -5*3600-1800))
		if got := copied(t, f, sent); got.Format(time.RFC3339Nano) != sent.Format(time.RFC3339Nano) {
			t.Errorf("sent %v, got %v", sent, got)
		}
	})
}

func TestFloatsKeepTheirBits(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	sent := []float64{math.Copysign(0, -1), 0, 1, 1e15, 1e19, 1e20, 1e21, -1e22, 1 << 63, 5e-324, math.MaxFloat64}
	for len(sent) < 20_000 {
		if x := math.Float64frombits(random.Uint64()); !math.IsNaN(x) {
			sent = append(sent, x, random.Float64(), float64(random.Int64()>>random.IntN(60)))
		}
	}
	eachFormat(t, func(t *testing.T, f ser.Format) {
		sent := sent
		if f != portable.JSON() {
			sent = append(sent, math.NaN(), math.Inf(-1))
		}
		held := make([]any, len(sent))
		for i, x := range sent {
			held[i] = x
		}
		typed, untyped := copied(t, f, sent), copied(t, f, held)
		for i, x := range sent {
			y, ok := untyped[i].(float64)
			if bits := math.Float64bits(x); !ok || math.Float64bits(y) != bits || math.Float64bits(typed[i]) != bits {
				t.Fatalf("sent %v, got %v and %#v", x, typed[i], untyped[i])
			}
		}
	})
}

func refused[T any](t *testing.T, f ser.Format, v T, want string) {
	t.Helper()
	if _, err := ser.Append(f, nil, &v); !errors.Is(err, ser.ErrUnsupported) || !strings.Contains(err.Error(), want) {
		t.Errorf("want %q, got %v", want, err)
	}
}

// A caseless arrives in lower case.
type caseless string

func (c caseless) MarshalText() ([]byte, error) { return []byte(c), nil }

func (c *caseless) UnmarshalText(text []byte) error {
	*c = caseless(strings.ToLower(string(text)))
	return nil
}

type chain struct{ Next *chain }

func TestLossesAreRefused(t *testing.T) {
	eachFormat(t, func(t *testing.T, f ser.Format) {
		refused(t, f, []struct{ A, b int }{{1, 0}, {1, 2}}, "[1].b cannot travel")
		refused(t, f, record{Secret: "s"}, "record.Secret cannot travel")
		refused(t, f, record{Held: int32(1)}, "record.Held cannot travel: it holds a int32")
		refused(t, f, record{Held: map[string]any{"k": base{}}}, `record.Held["k"] cannot`)
		refused(t, f, record{Held: []any(nil)}, "record.Held cannot")
		refused(t, f, record{Name: "\xff"}, "record.Name cannot")
		refused(t, f, record{Time: time.Unix(0, 0).In(time.FixedZone("", 61))}, "record.Time cannot")
		refused(t, f, struct{ Err error }{errors.New("x")}, ".Err cannot travel: it holds an error")
		now := time.Now()
		refused(t, f, map[time.Time]int{now: 1, now.Round(0): 2}, "the same text")
		refused(t, f, map[caseless]int{"a": 1, "A": 2}, "equal to it on arrival")
		refused(t, f, big.NewFloat(0.1), "precision")
		refused(t, f, new([]int(nil)), "points at nil")
		refused(t, f, map[base]int{{}: 1}, "its keys")
		refused(t, f, struct{ F func() }{func() {}}, ".F cannot")
		refused(t, f, struct {
			base
			ID int
		}{}, `the key "ID"`)

		queue := make(chan int, 1)
		queue <- 1
		if refused(t, f, struct{ C chan int }{queue}, ".C cannot"); len(queue) != 1 {
			t.Error("the channel was drained")
		}

		loop := &chain{}
		loop.Next = loop
		refused(t, f, loop, ".Next cannot travel: it closes a cycle")
		m := map[string]any{}
		m["m"] = m
		refused(t, f, m, "cycle")
	})
	refused(t, portable.JSON(), math.NaN(), "JSON has no NaN")
	refused(t, portable.JSON(), any([]byte{1}), "another type")
}

func TestDepthLimit(t *testing.T) {
	eachFormat(t, func(t *testing.T, f ser.Format) {
		var v any = 1
		for range portable.MaxDepth {
			v = []any{v}
		}
		same(t, f, v)
		refused(t, f, []any{v}, "1000 deep")
		v = 1
		for range portable.MaxDepth {
			v = map[string]any{"k": v}
		}
		same(t, f, v)
	})
}

func misfit[Got, Sent any](t *testing.T, f ser.Format, v Sent, want string) {
	t.Helper()
	if err := ser.Decode(f, encoded(t, f, v), new(Got)); !errors.Is(err, ser.ErrType) || !strings.Contains(err.Error(), want) {
		t.Errorf("want %q, got %v", want, err)
	}
}

func TestAnotherTypeIsAnError(t *testing.T) {
	eachFormat(t, func(t *testing.T, f ser.Format) {
		misfit[base](t, f, struct{ ID, More int }{}, `"More"`)
		misfit[base](t, f, struct{}{}, `no key "ID"`)
		misfit[base](t, f, struct{ ID string }{"1"}, "base.ID")
		misfit[base](t, f, []int{1}, "a list of 1")
		misfit[[]int8](t, f, []int{1, 300}, "[1]: 300 does not fit")
		misfit[uint](t, f, -1, "-1")
		misfit[int](t, f, 1.5, "1.5")
		misfit[int](t, f, (*int)(nil), "null")
		misfit[float64](t, f, int64(1<<53+1), "does not fit")
		misfit[float64](t, f, uint64(math.MaxUint64), "does not fit")
		misfit[float32](t, f, 1e300, "does not fit")
		misfit[[2]int](t, f, []int{1, 2, 3}, "a list of 3")
		misfit[string](t, f, 65, "65")
	})
}

func TestDamageChangesNothingAndSuccessReplacesAll(t *testing.T) {
	eachFormat(t, func(t *testing.T, f ser.Format) {
		good := encoded(t, f, map[string][]int{"new": {1, 1000}})
		damaged := [][]byte{slices.Concat(good, []byte("1")), slices.Concat(good, good)}
		for i := range good {
			damaged = append(damaged, good[:i])
		}
		dst := map[string][]int{"old": nil}
		for _, data := range damaged {
			if err := ser.Decode(f, data, &dst); !errors.Is(err, ser.ErrCorrupt) || fmt.Sprint(dst) != "map[old:[]]" {
				t.Errorf("%q gave %v and left %v", data, err, dst)
			}
		}
		if err := ser.Decode(f, good, &dst); err != nil || fmt.Sprint(dst) != "map[new:[1 1000]]" {
			t.Errorf("got %v, %v", dst, err)
		}
	})
}

func TestDocumentsFollowTheStandards(t *testing.T) {
	type point struct {
		X    int `json:"x"`
		Name string
		Raw  []byte
	}
	v := point{1, "a", []byte{2}}
	for name, want := range map[string]string{
		"MessagePack": "\x83\xa1x\x01\xa4Name\xa1a\xa3Raw\xc4\x01\x02",
		"CBOR":        "\xa3\x61x\x01\x64Name\x61a\x63Raw\x41\x02",
		"JSON":        `{"x":1,"Name":"a","Raw":"Ag=="}`,
	} {
		if got := string(encoded(t, formats[name], v)); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}

	var when time.Time
	if err := ser.Decode(portable.MessagePack(), []byte("\xd7\xff\x00\x00\x00\x04\x00\x00\x00\x02"), &when); err != nil || !when.Equal(time.Unix(2, 1)) {
		t.Errorf("a MessagePack timestamp gave %v, %v", when, err)
	}
	if err := ser.Decode(portable.CBOR(), []byte("\xc0\x78\x1e1970-01-01T00:00:03.000000001Z"), &when); err != nil || !when.Equal(time.Unix(3, 1)) {
		t.Errorf("a CBOR time gave %v, %v", when, err)
	}
	var x struct {
		F   float64
		Big big.Int
		Opt int `json:",omitempty"`
	}
	if err := ser.Decode(portable.JSON(), []byte(" {\"F\": 3, \"Big\": 12}\n"), &x); err != nil || x.F != 3 || x.Big.Int64() != 12 {
		t.Errorf("got %v, %v", x, err)
	}
}

func TestCBORIntegersBelowInt64(t *testing.T) {
	f := portable.CBOR()
	for data, want := range map[string]string{
		"\x3b\xff\xff\xff\xff\xff\xff\xff\xff": "-18446744073709551616",
		"\x3b\xff\xff\xff\xff\xff\xff\xff\xfe": "-18446744073709551615",
		"\x3b\x80\x00\x00\x00\x00\x00\x00\x00": "-9223372036854775809",
	} {
		var got []*big.Int
		if err := ser.Decode(f, []byte("\x82"+data+"\x01"), &got); err != nil || fmt.Sprint(got) != "["+want+" 1]" {
			t.Errorf("%x gave %v, %v", data, got, err)
		}
		for _, err := range []error{
			ser.Decode(f, []byte(data), new(int64)), ser.Decode(f, []byte(data), new(uint64)),
			ser.Decode(f, []byte(data), new(float64)), ser.Decode(f, []byte(data), new(string)),
			ser.Decode(f, []byte(data), new(any)), ser.Decode(f, []byte("\xa1"+data+"\x01"), new(map[int64]int)),
		} {
			if !errors.Is(err, ser.ErrType) || !strings.Contains(err.Error(), want+" does not fit") {
				t.Errorf("%x gave %v", data, err)
			}
		}
	}
	var least int64
	if err := ser.Decode(f, []byte("\x3b\x7f\xff\xff\xff\xff\xff\xff\xff"), &least); err != nil || least != math.MinInt64 {
		t.Errorf("the least int64 gave %d, %v", least, err)
	}
}

func TestRepeatedKeysAreAnError(t *testing.T) {
	for _, c := range []struct{ format, data string }{
		{"JSON", `{"ID":1,"ID":1}`}, {"JSON", `{"ID":1,"I\u0044":2}`}, {"JSON", `{"ID":[{"a":1,"b":2,"a":3}]}`},
		{"CBOR", "\xa2\x62ID\x01\x62ID\x02"}, {"CBOR", "\xbf\x62ID\x01\x7f\x61I\x61D\xff\x02\xff"}, {"CBOR", "\xa2\x01\x01\x18\x01\x02"},
		{"MessagePack", "\x82\xa2ID\x01\xa2ID\x02"}, {"MessagePack", "\x82\xa2ID\x01\xc4\x02ID\x02"}, {"MessagePack", "\x82\x01\x01\xcc\x01\x02"},
	} {
		f, data := formats[c.format], []byte(c.data)
		for _, err := range []error{ser.Decode(f, data, new(base)), ser.Decode(f, data, new(map[int]int)), ser.Decode(f, data, new(any))} {
			if !errors.Is(err, ser.ErrCorrupt) || !strings.Contains(err.Error(), "repeats the key") {
				t.Errorf("%s %q gave %v", c.format, c.data, err)
			}
		}
	}
}

func TestFalseLengthsAllocateLittle(t *testing.T) {
	for _, c := range []struct{ format, data string }{
		{"MessagePack", "\xdd\x7f\xff\xff\xff"}, {"MessagePack", "\xc6\x7f\xff\xff\xff"}, {"MessagePack", "\xdf\x7f\xff\xff\xff"},
		{"MessagePack", strings.Repeat("\xdc\xff\xff", 2000)}, {"MessagePack", strings.Repeat("\xde\xff\xff\x01", 2000)},
		{"CBOR", "\xbb\x80\x00\x00\x00\x00\x00\x00\x00"}, {"CBOR", "\xbf\x01\xff"}, {"CBOR", strings.Repeat("\xa1\x01", 2000)},
		{"CBOR", "\x9a\x7f\xff\xff\xff"}, {"CBOR", "\x5a\x7f\xff\xff\xff"}, {"CBOR", strings.Repeat("\xc6", 100_000)},
		{"JSON", strings.Repeat("[", 100_000)},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		err := ser.Decode(formats[c.format], []byte(c.data), new(any))
		runtime.ReadMemStats(&after)
		if spent := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, ser.ErrCorrupt) || spent > 4<<20 {
			t.Errorf("%s %.8q: %.100v, after allocating %d bytes", c.format, c.data, err, spent)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, format := range formats {
		f.Add(encoded(f, format, fullRecord()))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for name, format := range formats {
			for _, err := range []error{ser.Decode(format, data, new(record)), ser.Decode(format, data, new(any))} {
				if err != nil && !errors.Is(err, ser.ErrCorrupt) && !errors.Is(err, ser.ErrType) {
					t.Errorf("%s: %v", name, err)
				}
			}
		}
	})
}
