package batch

import (
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/internal/bridge/view"
	"github.com/mpipe-go/mpipe/internal/mem/scratch"
)

// SerialDot is [Dot] on the calling goroutine alone, for the body of a
// [device.RangePolicy] or any other loop. It takes a form, but no other mode.
func SerialDot[T Scalar](x, y, out device.View[T, device.Host], opts ...Option) error {
	return reduce(opDot, Serial, &x, &y, &out, opts)
}

// TeamDot is [Dot] by one team of a [device.TeamPolicy], whose members each
// take a stretch of every vector. All of them must call it, with the same
// arguments. It starts once they all have, so it sees what they wrote before,
// and when it returns any of them may read out.
func TeamDot[T Scalar](m *device.Member, x, y, out device.View[T, device.Host], opts ...Option) error {
	return teamDot(Team, m, &x, &y, &out, opts)
}

// TeamVectorDot is like [TeamDot], but the members each take whole vectors,
// and spread those over their vector lanes.
func TeamVectorDot[T Scalar](m *device.Member, x, y, out device.View[T, device.Host], opts ...Option) error {
	return teamDot(TeamVector, m, &x, &y, &out, opts)
}

func teamDot[T Scalar](mode Option, m *device.Member, x, y, out *device.View[T, device.Host], opts []Option) error {
	p := problem{op: opDot, mode: mode}
	var c reduceCall[T, device.Host]
	c.x.view, c.y.view, c.out.view = x, y, out
	if err := c.check(&p, opts); err != nil || p.batch == 0 && !p.whole {
		return err
	}
	if p.whole {
		var f field
		f.init(shapeOf(c.x.view), shapeOf(c.y.view), nil)
		if f.describePlane(&p); f.rank > 1 {
			teamDotField(m, &p, &f, view.Data(x), view.Data(y), view.Data(out))
			return nil
		}
	}
	var r reduction[T]
	r.init(&p, view.Data(x), view.Data(y), view.Data(out))
	rank, size := m.TeamRank(), m.TeamSize()
	chunk := r.chunkFor(mode, size)
	if chunk == 0 {
		m.Barrier()
		r.Do(rank, size)
		m.Barrier()
		return nil
	}
	var block *scratch.Block
	if n := r.split(chunk); rank == 0 {
		_, block = borrow[T](n)
	}
	r.partials = elementsOf[T](device.TeamBroadcast(m, block, 0))
	for r.nextVectors() {
		r.Do(rank, size)
		m.Barrier()
		if rank == 0 {
			r.combine()
		}
		m.Barrier()
	}
	if rank == 0 {
		block.Release()
	}
	return nil
}

// teamDotField shares out a field that is not one vector. The members take whole
// planes, or if there is only one, whole vectors.
func teamDotField[T Scalar](m *device.Member, p *problem, f *field, x, y, out []T) {
	n, rank := f.packResults(), m.TeamRank()
	f.describePlane(p)
	p.mode = Serial
	var block *scratch.Block
	if rank == 0 {
		_, block = borrow[T](n)
	}
	results := elementsOf[T](device.TeamBroadcast(m, block, 0))
	if f.planes() > 1 {
		w := planewise[T]{plane: *p, field: *f, x: x, y: y, out: results}
		w.Do(rank, m.TeamSize())
	} else {
		var r reduction[T]
		r.init(p, x, y, results)
		r.Do(rank, m.TeamSize())
	}
	m.Barrier()
	if rank == 0 {
		last := p.overResults(n)
		hostReduce(&last, results, results, out)
		block.Release()
	}
	m.Barrier()
}
