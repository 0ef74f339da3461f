package ser_test

import (
	"strconv"
	"testing"

	"github.com/mpipe-go/mpipe/ser"
)

type settings struct {
	Name         string
	Steps, Seed  int64
	Dt, Tol, Max float64
	Rank         int32
	Verbose      bool
}

type particle struct {
	ID       int64
	Name     string
	Position [3]float64
	Bonds    []int32
}

// A workload encodes, or encodes and decodes, one value through reused pipes.
type workload struct {
	name            string
	encode, both    func(testing.TB)
	mostAllocations float64
}

func load[T any](name string, v T, mostAllocations float64) workload {
	var got T
	out, in := ser.Value(&v).Then(ser.Serialize()), ser.Value(&got).Then(ser.Serialize())
	return workload{name, func(t testing.TB) { send(t, out).Release() }, func(t testing.TB) {
		if err := deliver(t, send(t, out), in); err != nil {
			t.Fatal(err)
		}
	}, mostAllocations}
}

func workloads() []workload {
	table, lists, particles := map[string]float64{}, make([][]int32, 10_000), make([]particle, 10_000)
	var chain *link
	for i := range 1000 {
		table["key"+strconv.Itoa(i)], chain = float64(i), &link{i, chain}
	}
	for i := range lists {
		lists[i] = make([]int32, 1+i%8)
		particles[i] = particle{ID: int64(i), Name: "p" + strconv.Itoa(i), Bonds: make([]int32, i%4)}
	}
	return []workload{
		load("struct", settings{Name: "run"}, 1),
		load("map", table, 12),
		load("records", particles, 60),
		load("floats", struct{ Data []float64 }{make([]float64, 1<<20)}, 4),
		load("lists", lists, 60),
		load("chain", chain, 1001),
	}
}

func BenchmarkEncode(b *testing.B) {
	for _, w := range workloads() {
		b.Run("value="+w.name, func(b *testing.B) { repeat(b, w.encode) })
	}
}

func BenchmarkEncodeCopyDecode(b *testing.B) {
	for _, w := range workloads() {
		b.Run("value="+w.name, func(b *testing.B) { repeat(b, w.both) })
	}
}

func repeat(b *testing.B, f func(testing.TB)) {
	b.ReportAllocs()
	for b.Loop() {
		f(b)
	}
}
