package suite_test

import (
	"errors"
	"reflect"
	"slices"
	"testing"

	"github.com/samber/lo"
	"pgregory.net/rapid"

	"github.com/mpipe-go/mpipe/assert"
	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/proptest"
	"github.com/mpipe-go/mpipe/ser"
)

// dynamic is the exact format for a reflect.Value that points to a value of one type.
type dynamic struct{ of reflect.Type }

func (dynamic) Append(dst []byte, ptr any) ([]byte, error) {
	return ser.Serialize().Append(dst, ptr.(*reflect.Value).Interface())
}

func (d dynamic) Decode(data []byte, ptr any) error {
	v := ptr.(*reflect.Value)
	*v = reflect.New(d.of)
	return ser.Serialize().Decode(data, v.Interface())
}

// variants is a value of one type for each rank. Most are equal, or nearly.
type variants struct {
	Shape shape
	Tape  tape
	// Edits has, for each rank, places on the tape and what to add there.
	Edits [][][2]int
	Root  int
}

func drawVariants(t *rapid.T, ranks int) variants {
	v := variants{Shape: drawShape(t, 4), Tape: rapid.SliceOfN(rapid.Uint8(), 12, 80).Draw(t, "tape"), Root: upTo(t, "root", ranks-1)}
	edit := rapid.Custom(func(t *rapid.T) [2]int { return [2]int{upTo(t, "place", 11), pick(t, "change", 1, -1, 128)} })
	v.Edits = proptest.PerRank(rapid.SliceOfN(edit, 0, 1))(t, ranks)
	return v
}

func (v variants) of(rank int) reflect.Value {
	edited := slices.Clone(v.Tape)
	for _, edit := range v.Edits[rank] {
		edited[edit[0]] += uint8(edit[1])
	}
	return edited.make(v.Shape.build())
}

func (v variants) spelled() []string {
	return lo.Times(len(v.Edits), func(rank int) string { return spell(v.of(rank)) })
}

func TestValuesRoundTrip(t *testing.T) {
	effort(t, 10, 1)
	proptest.Check(t, drawVariants, func(c *comm.Comm, v variants) error {
		var format ser.Format = dynamic{v.Shape.build()}
		own, want := v.of(c.Rank()), v.spelled()
		out := pipe.Pipe(ser.Value(&own), format)
		all, one := ser.DeserializeEachAs[reflect.Value](format), ser.DeserializeAs[reflect.Value](format)
		recv := comm.Irecv(c, one, comm.AnySource, 0)
		err := errors.Join(comm.Send(c, out, (c.Rank()+1)%c.Size(), 0), comm.Allgatherv(c, out, all), comm.Bcast(c, out, v.Root))
		status, recvErr := recv.Wait()
		if err = errors.Join(err, recvErr); err != nil {
			return err
		}
		return errors.Join(
			expect("the value received", spell(one.Underlying()), want[status.Source]),
			compare("the values gathered", lo.Map(all.Underlying(), func(x reflect.Value, _ int) string { return spell(x) }), want),
			expect("the value broadcast", spell(own), want[v.Root]),
		)
	})
}

func TestDamagedValuesAreRefused(t *testing.T) {
	effort(t, 2, 0)
	proptest.Check(t, drawVariants, func(_ *comm.Comm, v variants) error {
		format, own := dynamic{v.Shape.build()}, v.of(0)
		data, into := get(ser.Append(format, nil, &own)), own
		err := errors.Join(
			expectError(ser.Decode(format, append(data, 0), &into), ser.ErrCorrupt),
			expectError(ser.Decode(dynamic{reflect.SliceOf(format.of)}, data, &into), ser.ErrType),
		)
		for n := 0; n < len(data) && err == nil; n += 1 + n/16 {
			err = expectError(ser.Decode(format, data[:n], &into), ser.ErrCorrupt)
		}
		return errors.Join(err, expect("the destination", into.Pointer(), own.Pointer()))
	}, alone)
}

type vertex struct {
	id    int
	edges []*vertex
	// weight points into the middle of some vertex.
	weight *int
}

func TestSharingSurvives(t *testing.T) {
	effort(t, 1, 0.2)
	draw := func(t *rapid.T, _ int) [][]int {
		n := 1 + upTo(t, "vertices", 12)
		return rapid.SliceOfN(rapid.SliceOfN(rapid.IntRange(0, n-1), 1, 4), n, n).Draw(t, "edges")
	}
	proptest.Check(t, draw, func(c *comm.Comm, edges [][]int) error {
		var graph []*vertex
		if c.Rank() == 0 {
			graph = lo.Times(len(edges), func(i int) *vertex { return &vertex{id: i} })
		}
		for i, v := range graph {
			v.edges, v.weight = lo.Map(edges[i], func(to, _ int) *vertex { return graph[to] }), &graph[edges[i][0]].id
		}
		err := errors.Join(comm.Bcast(c, pipe.Pipe(ser.Value(&graph), ser.Serialize()), 0), expect("the order", len(graph), len(edges)))
		for i, v := range graph {
			targets := lo.Map(v.edges, func(to *vertex, _ int) int { return slices.Index(graph, to) })
			err = errors.Join(err, compare("the edges", targets, edges[i]), expect("the weight", v.weight, &graph[edges[i][0]].id))
		}
		return err
	}, between(2, 4))
}

// dissenters returns the ranks that lack the commonest text, ties going to the lowest rank's.
func dissenters(texts []string) []int {
	commonest := lo.MaxBy(texts, func(a, b string) bool { return lo.Count(texts, a) > lo.Count(texts, b) })
	return lo.Filter(lo.Range(len(texts)), func(rank, _ int) bool { return texts[rank] != commonest })
}

func TestUniformIsEquality(t *testing.T) {
	effort(t, 15, 1)
	proptest.Check(t, drawVariants, func(c *comm.Comm, v variants) error {
		own, want := v.of(c.Rank()).Interface(), dissenters(v.spelled())
		same, err := assert.Uniform(c, own)
		differing, differingErr := assert.Differing(c, own)
		return errors.Join(err, differingErr, expect("Uniform", same, len(want) == 0), compare("Differing", differing, want))
	}, between(2, 5))
}

func uniformViewsOn[B device.Backend](t *testing.T, qs *queues[B]) {
	type layouts struct {
		Subviews []proptest.Subview
		// Changed is the element that the last rank changes, if there is such a one.
		Changed int
		// Flat has the last rank pass the same elements as one row.
		Flat bool
	}
	effort(t, 1, 0.2)
	draw := func(t *rapid.T, ranks int) layouts {
		extents := drawExtents(t, 4)
		n := product(extents)
		return layouts{proptest.PerRank(proptest.Subviews(extents))(t, ranks), pick(t, "changed", n, 0, n-1, n/2, n), oneIn(t, "flat", 4)}
	}
	proptest.Check(t, draw, func(c *comm.Comm, l layouts) error {
		data := generate(len(l.Subviews[0].Offsets()), integer[int32])
		changes := l.Changed >= 0 && l.Changed < len(data)
		if changes && c.Rank() == c.Size()-1 {
			data[l.Changed]++
		}
		own := l.Subviews[c.Rank()]
		if l.Flat && c.Rank() == c.Size()-1 {
			own = proptest.Subview{Cuts: []proptest.Cut{{Extent: len(data), Len: len(data)}}, Order: []int{0}}
		}
		changes = changes || l.Flat && len(l.Subviews[0].Order) != 1
		g := guard(qs.of(c), own, data, integer[int32])
		same, err := assert.Uniform(c, g.View)
		return errors.Join(err, expect("Uniform", same, !changes), g.starts(data, equal))
	}, between(2, 3))
}

func TestUniformViews(t *testing.T) {
	on(t, uniformViewsOn[device.Host])
	on(t, uniformViewsOn[device.OpenCL])
	on(t, uniformViewsOn[device.CUDA])
}

func TestConditions(t *testing.T) {
	effort(t, 1, 0.2)
	proptest.Check(t, proptest.PerRank(rapid.Bool()), func(c *comm.Comm, truths []bool) error {
		own, want := truths[c.Rank()], lo.Filter(lo.Range(c.Size()), func(rank, _ int) bool { return !truths[rank] })
		var failing []int
		if e, ok := errors.AsType[*assert.Error](assert.Check(c, own, "false")); ok {
			failing = e.Ranks
		}
		return errors.Join(
			compare("the ranks that fail Check", failing, want),
			expect("Any", get(assert.Any(c, own)), len(want) < c.Size()),
			expect("All", get(assert.All(c, own)), len(want) == 0),
		)
	})
}
