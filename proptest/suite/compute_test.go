package suite_test

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/samber/lo"
	"pgregory.net/rapid"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/internal/testing/particles"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/proptest"
	"github.com/mpipe-go/mpipe/views"
)

type particle = particles.Particle

// A computation is a chain that takes particles to their masses, and those to a type on the wire.
type computation struct {
	// Parts has the length of each container. Several are joined.
	Parts  []int
	Holder holder
	// OnParticles, OnMasses and OnWire are the stages that keep each of the three types.
	OnParticles, OnMasses, OnWire []computeStage
	ToMass                        string
}

type computeStage struct {
	Name string
	// Seed draws the indices or the count.
	Seed int
}

func drawComputation(t *rapid.T, receives bool) (c computation) {
	for range pick(t, "parts", 1, 1, 1, 2, 3) {
		c.Parts = append(c.Parts, pick(t, "length", 12, 0, 1, 5, 30, 400, 2500))
	}
	c.Holder, c.ToMass = drawHolder(t), "Field"
	anywhere := []string{"tap", "Count", "Read"}
	if !receives || len(c.Parts) == 1 {
		anywhere = append(anywhere, "Select", "Select", "SelectBy", "Run")
	}
	stages := func(names ...string) (all []computeStage) {
		for range upTo(t, "stages", 2) {
			all = append(all, computeStage{pick(t, "stage", append(names, anywhere...)...), upTo(t, "seed", 1000)})
		}
		return all
	}
	if !receives {
		c.ToMass = pick(t, "to mass", "Field", "Map", "Field", "MapKernel")
		c.OnParticles, c.OnMasses, c.OnWire = stages("Filter", "FilterKernel", "Bytes"), stages("Filter", "Map"), stages("Filter")
		return c
	}
	c.OnParticles, c.OnMasses, c.OnWire = stages(), stages(), stages()
	if op := pick(t, "op", "", "Sum", "Sum", "Prod", "Min", "Max", "Func"); op != "" {
		c.OnMasses = slices.Insert(c.OnMasses, upTo(t, "place", len(c.OnMasses)), computeStage{Name: op})
	}
	return c
}

var massOps = map[string]func(a, b float64) float64{
	"Sum": func(a, b float64) float64 { return a + b }, "Prod": func(a, b float64) float64 { return a * b },
	"Min": math.Min, "Max": math.Max, "Func": func(a, b float64) float64 { return a/2 - b },
}

// A modelled is a pipe, with the elements that it should send. at has the index among the
// containers' particles of each, for as long as a receive could reach them.
type modelled[T any] struct {
	*pipe.Buffer[T, struct{}]
	want []T
	at   []int
}

// anyPipe hides the type of a pipe's container, and whether it can receive.
type anyPipe[T any] struct{ pipe.SendBuffer[T] }

func (anyPipe[T]) Underlying() struct{} { return struct{}{} }

func (p anyPipe[T]) RecvSpan() (pipe.Span[T], error) {
	return p.SendBuffer.(pipe.RecvBuffer[T]).RecvSpan()
}

func (p anyPipe[T]) Commit(n int) error { return p.SendBuffer.(pipe.Committer).Commit(n) }

func hide[T any](p pipe.SendBuffer[T]) *pipe.Buffer[T, struct{}] { return pipe.New(anyPipe[T]{p}) }

// reader is a user's stage that reads what is sent.
type reader struct{ pipe.Layer }

func (l reader) SendRegion() (pipe.Region, error) {
	r, err := l.Layer.SendRegion()
	return r, errors.Join(err, pipe.Read(r, func([]byte) error { return nil }))
}

// then applies a stage that suits any type, and ignores the others.
func then[T any, B device.Backend](q *device.Queue[B], m modelled[T], s computeStage, keep func(T) bool) modelled[T] {
	n := len(m.want)
	indices := generate(min(n, 1)*s.Seed*(n+1)/600, func(h uint64) int { return int(h % uint64(n)) }, s.Seed)
	switch s.Name {
	case "tap":
		m.Buffer = m.Then(func(l pipe.Layer) pipe.Layer { return tap{l} })
		return m
	case "Read":
		m.Buffer = m.Then(func(l pipe.Layer) pipe.Layer { return reader{l} })
		return m
	case "Bytes":
		m.Buffer = hide(viewAs[T]{views.Bytes(m.Buffer).Then(views.As[T]())})
		return m
	case "Filter":
		return modelled[T]{Buffer: hide(m.Filter(keep)), want: lo.Filter(m.want, func(x T, _ int) bool { return keep(x) })}
	case "Count":
		indices = lo.Range(n - s.Seed%(n+1)/3)
		m.Buffer = m.Then(views.Count(len(indices)))
	case "Run":
		indices = lo.RangeFrom(n/3, n/2)
		m.Buffer = m.Select(indices)
	case "Select":
		m.Buffer = m.Select(indices)
	case "SelectBy":
		list := get(device.Clone(q, device.ViewOf(indices)))
		m.Buffer = m.Then(views.SelectBy(list))
		must(list.Free())
	default:
		return m
	}
	m.want = lo.Map(indices, func(i, _ int) T { return m.want[i] })
	if m.at != nil {
		m.at = lo.Map(indices, func(i, _ int) int { return m.at[i] })
	}
	return m
}

// viewAs gives a buffer of bytes that travel as T that static type.
type viewAs[T any] struct{ bytes pipe.SendBuffer[byte] }

func (v viewAs[T]) SendSpan() (pipe.Span[T], error) {
	s, err := v.bytes.SendSpan()
	return pipe.Span[T](s), err
}

func randomParticle(h uint64) particle {
	return particle{ID: int32(h >> 40), At: [3]float32{float32(h % 7), 1, 2}, Mass: float64(int64(h)>>20) / (1 << 36)}
}

// A wireType is the oracle of a conversion from float64.
type wireType[U any] struct {
	narrow func(float64) U
	widen  func(U) float64
}

// buildComputation returns the chain, its containers, and what its receives do to a mass.
func buildComputation[U views.Number, B device.Backend](q *device.Queue[B], c computation, w wireType[U], seed int) (modelled[U], []*guarded[particle, B], func(a, b float64) float64) {
	var containers []*guarded[particle, B]
	var parts []pipe.SendBuffer[particle]
	var p modelled[particle]
	for i, n := range c.Parts {
		data := generate(n, randomParticle, seed, i)
		g := guard(q, c.Holder.subview(n), data, randomParticle)
		containers, parts, p.want = append(containers, g), append(parts, pipe.Pipe(g.View, views.Kokkos())), append(p.want, data...)
	}
	if p.Buffer, p.at = hide(parts[0]), lo.Range(len(p.want)); len(parts) > 1 {
		p.Buffer = hide(views.Concat(parts...))
	}
	for _, s := range c.OnParticles {
		even := func(x particle) bool { return x.ID%2 == 0 }
		if p = then(q, p, s, even); s.Name == "FilterKernel" {
			p = modelled[particle]{Buffer: hide(views.FilterKernel(p.Buffer, q, particles.RunEven)), want: lo.Filter(p.want, func(x particle, _ int) bool { return even(x) })}
		}
	}

	m, mass := modelled[float64]{at: p.at}, func(x particle) float64 { return 2 * x.Mass }
	switch c.ToMass {
	case "Field":
		m.Buffer, mass = p.Field(func(x *particle) *float64 { return &x.Mass }), func(x particle) float64 { return x.Mass }
	case "Map":
		m.Buffer = hide(p.Map(mass))
	default:
		m.Buffer = hide(views.MapKernel(p.Buffer, q, particles.RunWeight))
	}
	m.want = lo.Map(p.want, func(x particle, _ int) float64 { return mass(x) })
	combine := func(_, b float64) float64 { return b }
	for _, s := range c.OnMasses {
		if m = then(q, m, s, func(x float64) bool { return x > -50 }); s.Name == "Map" {
			m.Buffer, m.want = hide(m.Map(math.Floor)), lo.Map(m.want, func(x float64, _ int) float64 { return math.Floor(x) })
		} else if f := massOps[s.Name]; f != nil {
			ops := map[string]comm.Op[float64]{"Sum": comm.Sum[float64], "Prod": comm.Prod[float64], "Min": comm.Min[float64], "Max": comm.Max[float64], "Func": comm.Func(f)}
			m.Buffer, combine = m.Accumulate(ops[s.Name]), f
		}
	}

	u := modelled[U]{views.Convert[U](m.Buffer), lo.Map(m.want, func(x float64, _ int) U { return w.narrow(x) }), m.at}
	for _, s := range c.OnWire {
		u = then(q, u, s, func(x U) bool { return w.widen(x) < 90 })
	}
	return u, containers, combine
}

// A delivery sends one computation's elements to another's, as far as they fit, twice.
type delivery struct {
	Send, Recv computation
	Wire, Way  string
	Context    bool
}

func deliverAs[U views.Number, B device.Backend](c *comm.Comm, q *device.Queue[B], d delivery, w wireType[U]) (err error) {
	out, _, _ := buildComputation(q, d.Send, w, 1)
	in, containers, combine := buildComputation(q, d.Recv, w, 2)
	got, _, err := comm.RecvSlice[U](c, nil, comm.ProcNull, 0)
	whole := pipe.Pipe(pipe.Of(got), views.Resize())
	next, previous := (c.Rank()+1)%c.Size(), (c.Rank()+c.Size()-1)%c.Size()
	_, sendErr := comm.Sendrecv(c, out.Buffer, next, 0, whole, previous, 0)
	err = errors.Join(err, sendErr, compare("what was sent", whole.Underlying(), out.want))

	n := min(len(out.want), len(in.want))
	send, exact := out.Then(views.Count(n)), in.Then(views.Count(n))
	want := lo.FlatMap(d.Recv.Parts, func(n, i int) []particle { return generate(n, randomParticle, 2, i) })
	c, cancel := cancelable(c, d.Context)
	defer cancel()
	for range 2 {
		switch d.Way {
		case "Sendrecv":
			_, sendErr = comm.Sendrecv(c, send, next, 0, in.Buffer, previous, 0)
		case "Irecv":
			recv := comm.Irecv(c, in.Buffer, previous, 0)
			sendErr = errors.Join(comm.Send(c, send, next, 0), comm.WaitAll(recv))
		default: // every rank has the same elements, so the least of them is any one's
			sendErr = comm.Allreduce(c, send, exact, comm.Func(func(a, _ U) U { return a }))
		}
		err = errors.Join(err, sendErr)
		for i, x := range out.want[:n] {
			want[in.at[i]].Mass = combine(want[in.at[i]].Mass, w.widen(x))
		}
	}
	for _, g := range containers {
		err, want = errors.Join(err, g.starts(want[:g.Len()], equal)), want[g.Len():]
	}
	return err
}

func plainWire[U comm.Real]() wireType[U] {
	return wireType[U]{func(x float64) U { return U(x) }, func(x U) float64 { return float64(x) }}
}

func computingChainsOn[B device.Backend](t *testing.T, qs *queues[B]) {
	effort(t, lo.Ternary(device.IsHost[B](), 15.0, 4), lo.Ternary(device.IsHost[B](), 1, 0.3))
	draw := func(t *rapid.T, _ int) delivery {
		return delivery{
			drawComputation(t, false), drawComputation(t, true), pick(t, "wire", "float64", "float32", "int16", "Float16", "BFloat16"),
			pick(t, "way", "Sendrecv", "Irecv", "Allreduce"), oneIn(t, "context", 4),
		}
	}
	proptest.Check(t, draw, func(c *comm.Comm, d delivery) error {
		switch q := qs.of(c); d.Wire {
		case "float64":
			return deliverAs(c, q, d, plainWire[float64]())
		case "float32":
			return deliverAs(c, q, d, plainWire[float32]())
		case "int16":
			return deliverAs(c, q, d, plainWire[int16]())
		case "Float16":
			return deliverAs(c, q, d, wireType[pipe.Float16]{pipe.NewFloat16, pipe.Float16.Float64})
		default:
			return deliverAs(c, q, d, wireType[pipe.BFloat16]{pipe.NewBFloat16, pipe.BFloat16.Float64})
		}
	}, between(1, 3), proptest.NoExplore())
}

func TestChainsThatCompute(t *testing.T) {
	on(t, computingChainsOn[device.Host])
	on(t, computingChainsOn[device.OpenCL])
	on(t, computingChainsOn[device.CUDA])
}

func routesOn[B device.Backend](t *testing.T, qs *queues[B]) {
	type routing struct {
		Lens                    []int
		Holder                  holder
		Kernel, Selects, Fields bool
	}
	effort(t, 2, 0.2)
	draw := func(t *rapid.T, ranks int) routing {
		return routing{proptest.PerRank(rapid.IntRange(0, pick(t, "most", 6, 900)))(t, ranks), drawHolder(t), oneIn(t, "kernel", 2), oneIn(t, "selects", 3), oneIn(t, "fields", 2)}
	}
	proptest.Check(t, draw, func(c *comm.Comm, r routing) error {
		data := func(rank int) []particle {
			return generate(r.Lens[rank], func(h uint64) particle {
				return particle{ID: int32(append(lo.Range(c.Size()), comm.ProcNull)[h%uint64(c.Size()+1)]), Mass: float64(h >> 20)}
			}, rank)
		}
		q, own := qs.of(c), data(c.Rank())
		if r.Selects {
			slices.Reverse(own)
		}
		p := pipe.Pipe(guard(q, r.Holder.subview(len(own)), own, randomParticle).View, views.Kokkos())
		if r.Selects {
			p = p.Select(lo.Times(len(own), func(i int) int { return len(own) - 1 - i }))
		}
		routed := p.Route(func(x particle) int { return int(x.ID) })
		if r.Kernel {
			routed = views.RouteKernel(p, q, particles.RunHome)
		}
		want := lo.Filter(lo.FlatMap(r.Lens, func(_, rank int) []particle { return data(rank) }), func(x particle, _ int) bool { return int(x.ID) == c.Rank() })
		if r.Fields {
			got := views.AutoKokkos[float64](q)
			err := comm.Alltoallv(c, routed.Field(func(x *particle) *float64 { return &x.Mass }), got)
			return errors.Join(err, compare("the masses", get(got.Underlying().ToSlice()), lo.Map(want, func(x particle, _ int) float64 { return x.Mass })))
		}
		got := views.Auto[particle]()
		_, err := comm.Ialltoallv(c, routed, got).Wait()
		return errors.Join(err, compare("the particles", got.Underlying(), want))
	}, between(1, 4), proptest.NoExplore())
}

func TestRoutes(t *testing.T) {
	on(t, routesOn[device.Host])
	on(t, routesOn[device.OpenCL])
	on(t, routesOn[device.CUDA])
}
