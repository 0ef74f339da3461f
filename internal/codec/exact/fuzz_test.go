package exact

import (
	"errors"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/zeebo/xxh3"
)

type everything struct {
	Flag    bool
	Flags   []struct{ A, B bool }
	Text    string
	Numbers []int64
	Window  []int64
	Pair    [2]*everything
	Kids    []everything
	Inside  *string
	Table   map[string]int
	Keyed   map[any][]byte
	Nothing map[struct{}]struct{}
	Held    any
	Err     error
	When    time.Time
}

func message(t testing.TB, ptr any) []byte {
	t.Helper()
	out := Appending(nil)
	if err := Encode(&out, ptr); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

// seeds are bodies, from the form byte on.
func seeds(t testing.TB) [][]byte {
	if err := Register(reflect.TypeFor[everything]()); err != nil {
		t.Fatal(err)
	}
	v := everything{
		Flags: make([]struct{ A, B bool }, 2), Text: "text", Numbers: []int64{1, 2, 3}, Kids: make([]everything, 2),
		Table: map[string]int{"a": 1, "b": 2}, Keyed: map[any][]byte{[1]any{1}: {1}, "k": nil},
		Held: []any{[]int{1}, map[int]*[2]bool{1: {}}, everything{}}, When: time.Unix(1, 1).In(time.FixedZone("z", 1)),
	}
	asTree := message(t, &v)
	v.Window, v.Pair, v.Inside, v.Kids[0].Table = v.Numbers[1:], [2]*everything{&v, &v.Kids[1]}, &v.Kids[1].Text, v.Table
	return [][]byte{asTree[headerSize-1:], message(t, &v)[headerSize-1:]}
}

// forge puts a valid header before a body, as no accident would.
func forge[T any](body []byte) []byte {
	data := order.AppendUint64(make([]byte, sumSize), planOf(reflect.TypeFor[T]()).identity().fingerprint)
	data = append(data, body...)
	order.PutUint64(data, xxh3.Hash(data[sumSize:]))
	return data
}

// decodeForged fails unless the body is refused or gives a sound value.
func decodeForged(t *testing.T, body []byte) (accepted bool) {
	var v, again everything
	if err := Decode(forge[everything](body), &v); err != nil {
		if !errors.Is(err, ErrCorrupt) && !errors.Is(err, ErrType) {
			t.Fatalf("%x: %v", body, err)
		}
		return false
	}
	if err := Decode(message(t, &v), &again); err != nil {
		t.Fatalf("%x gave a value that does not travel: %v", body, err)
	}
	return true
}

func FuzzDecode(f *testing.F) {
	for _, seed := range seeds(f) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, body []byte) { decodeForged(t, body) })
}

func TestForgedMessages(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, seed := range seeds(t) {
		if !decodeForged(t, seed) {
			t.Fatal("a seed was refused")
		}
		for i := range seed {
			if decodeForged(t, seed[:i]) {
				t.Errorf("the first %d bytes were accepted", i)
			}
			decodeForged(t, slices.Concat(seed[:i], []byte("\xff\xff\xff\xff\xff\xff\xff\xff\x7f"), seed[i+1:]))
			for b := range byte(40) {
				body := slices.Clone(seed)
				body[i] = b
				if decodeForged(t, body) {
					body[random.IntN(len(body))] = byte(random.Uint32())
					decodeForged(t, body)
				}
			}
		}
	}
}

func TestFalseLengthsAllocateLittle(t *testing.T) {
	type nest []nest
	type maps map[int8]maps
	// Every level claims 16,000 elements, fewer than the bytes that are left.
	claims := "\x00" + strings.Repeat("\x81\x7d", 20_000)
	for name, decode := range map[string]func() error{
		"nested slices": func() error { return Decode(forge[nest]([]byte(claims)), new(nest)) },
		"nested maps": func() error {
			return Decode(forge[maps]([]byte("\x00"+strings.Repeat("\x81\x7d\x00", 13_000))), new(maps))
		},
		"one long slice": func() error { return Decode(forge[[]int64]([]byte("\x00\xff\xff\xff\x7f")), new([]int64)) },
		"a large target": func() error { return Decode(forge[*[1 << 24]byte]([]byte("\x00\x01")), new(*[1 << 24]byte)) },
		"too deep":       func() error { return Decode(forge[nest]([]byte("\x00"+strings.Repeat("\x02", 40_000))), new(nest)) },
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		err := decode()
		runtime.ReadMemStats(&after)
		if spent := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, ErrCorrupt) || spent > 2<<20 {
			t.Errorf("%s: %v, after allocating %d bytes", name, err, spent)
		}
	}
}

func TestABoolIsChecked(t *testing.T) {
	if err := Decode(forge[[2]bool]([]byte{0, 1, 2}), new([2]bool)); !errors.Is(err, ErrCorrupt) {
		t.Errorf("got %v", err)
	}
}

func TestAnUnknownHeldTypeIsNamed(t *testing.T) {
	err := Decode(forge[any]([]byte("\x00\x01\x10\x00\x06main.T12345678")), new(any))
	if !errors.Is(err, ErrType) || !strings.Contains(err.Error(), `"main.T"`) {
		t.Errorf("got %v", err)
	}
}
