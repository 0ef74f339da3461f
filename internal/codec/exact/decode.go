package exact

import (
	"bytes"
	"errors"
	"math"
	"reflect"
	"sync"
	"time"
)

// Short strings and short pointer-free slices are cut from shared slabs of memory,
// which saves most allocations. A program that keeps one of them keeps its whole
// slab alive.
const (
	slabSize  = 4096
	maxInSlab = 512
)

type decoder struct {
	reader
	form  form
	depth int
	// budget is the number of message bytes that allocated values do not yet account
	// for. It bounds what false lengths can allocate. Comparing each length with the
	// bytes left would not, since nested slices could all count the same bytes.
	budget   int
	slab     []byte
	slabUsed int

	types  []*plan
	zones  []*time.Location
	blocks []block
}

var decoders = sync.Pool{New: func() any { return new(decoder) }}

func (d *decoder) message(p *plan, at addr, f form, body []byte) (err error) {
	defer func() {
		*d = decoder{types: d.types[:0]}
		if err = caught(recover()); err != nil && errors.Is(err, errDeep) {
			err = errors.Join(ErrCorrupt, err)
		}
	}()
	d.data, d.form, d.budget = body, f, len(body)
	switch f {
	case tree:
		d.values(p, at, 1)
	case graph:
		d.graph(p, at)
	default:
		corrupt("its form is unknown")
	}
	d.end()
	return nil
}

// spend takes n values of at least minBytes each from the budget, or fails. It
// must be called before they are allocated.
func (d *decoder) spend(n, minBytes int) {
	if n > d.budget/minBytes {
		fail(errShort)
	}
	d.budget -= n * minBytes
}

// values reads n consecutive values of type p into zeroed memory.
func (d *decoder) values(p *plan, first addr, n int) {
	if p.flat {
		d.read(first, n*p.size)
		if p.bools {
			checkBools(p, first, n)
		}
		return
	}
	steps := p.steps
	for i := range n {
		value := plus(first, i*p.size)
		for k := range steps {
			s := &steps[k]
			at := plus(value, s.offset)
			switch s.kind {
			case kindRaw:
				d.read(at, s.size)
				for _, b := range s.bools {
					checkBools(b.plan, plus(value, b.offset), 1)
				}
			case kindString:
				if size := d.number(); size > 0 {
					*as[string](at) = stringOf(bytesAt(d.copyNext(size, 1), size))
				}
			case kindArray:
				d.values(s.plan.elem, at, s.plan.count)
			case kindPointer:
				d.pointer(s.plan, at)
			case kindSlice:
				d.slice(s.plan, at)
			case kindMap:
				d.mapping(s.plan, at)
			default:
				d.otherKind(s.plan, at)
			}
		}
	}
}

// otherKind reads the kinds that values leaves out to keep its loop short.
func (d *decoder) otherKind(p *plan, at addr) {
	switch p.kind {
	case kindInterface:
		d.iface(p, at)
	case kindTime:
		*as[time.Time](at) = d.time()
	case kindZone:
		*as[*time.Location](at) = d.zone()
	case kindCustom:
		// The bytes are copied because an UnmarshalBinary method may keep them.
		n := d.number()
		p.mustUnmarshal(at, bytesAt(d.copyNext(n, 1), n))
	default:
		d.below(1)
	}
}

func checkBools(p *plan, first addr, n int) {
	switch {
	case !p.bools:
	case p.kind == kindArray:
		checkBools(p.elem, first, n*p.count)
	case p.kind == kindStruct:
		for i := range n {
			for _, f := range p.fields {
				checkBools(f.plan, plus(first, i*p.size+f.offset), 1)
			}
		}
	default:
		for _, b := range bytesAt(first, n) {
			if b > 1 {
				corrupt("a bool in it is neither true nor false")
			}
		}
	}
}

// copyNext returns a copy of the next n bytes, aligned to 1 or 8.
func (d *decoder) copyNext(n, align int) addr {
	start := (d.slabUsed + align - 1) &^ (align - 1)
	if n > maxInSlab || start+n >= len(d.slab) {
		return d.copyNextSlow(n)
	}
	d.slabUsed = start + n
	dst := addrOf(&d.slab[start])
	d.read(dst, n)
	return dst
}

func (d *decoder) copyNextSlow(n int) addr {
	if n > maxInSlab {
		// At this size the allocator aligns to 8.
		return addrOf(&bytes.Clone(d.take(n))[0])
	}
	d.slab, d.slabUsed = make([]byte, min(slabSize, (max(n, d.left())+16)&^7)), 0
	return d.copyNext(n, 1)
}

func (d *decoder) pointer(p *plan, at addr) {
	switch {
	case d.below(2) == 0:
	case p.elem.size == 0:
		*as[addr](at) = zeroBase
	case d.form == graph:
		*as[addr](at) = d.target(p.elem, 1)
	default:
		*as[addr](at) = d.fresh(p.elem)
	}
}

// fresh reads one value into newly allocated memory, and returns its address.
func (d *decoder) fresh(p *plan) addr {
	if p.size == 0 {
		return zeroBase
	}
	d.spend(1, p.minBytes)
	at := p.allocate(1)
	descend(&d.depth)
	d.values(p, at, 1)
	d.depth--
	return at
}

func (d *decoder) slice(p *plan, at addr) {
	n, elem, header := d.number()-1, p.elem, as[sliceHeader](at)
	switch {
	case n < 0:
		return
	case n == 0 || elem.size == 0:
		header.data = zeroBase
	case d.form == graph:
		header.data = d.target(elem, n)
	case elem.flat:
		if (n|elem.size) >= 1<<15 && n > math.MaxInt/elem.size {
			fail(errShort)
		}
		header.data = d.copyNext(n*elem.size, 8)
		if elem.bools {
			checkBools(elem, header.data, n)
		}
	default:
		d.spend(n, elem.minBytes)
		p.variable(at).Grow(n) // allocates once, where MakeSlice allocates twice
		descend(&d.depth)
		d.values(elem, header.data, n)
		d.depth--
	}
	header.len, header.cap = n, n
}

func (d *decoder) mapping(p *plan, at addr) {
	switch n := d.number() - 1; {
	case n < 0:
	case d.form == graph:
		*as[addr](at) = d.sharedMap(p)
	default:
		m := d.newMap(p, n)
		descend(&d.depth)
		d.entries(p, m, n)
		d.depth--
		*as[addr](at) = m
	}
}

func (d *decoder) newMap(p *plan, n int) addr {
	if p.key.size == 0 && n > 1 {
		corrupt("a map in it repeats a key")
	}
	if minBytes := p.key.minBytes + p.elem.minBytes; minBytes > 0 {
		d.spend(n, minBytes)
	}
	return p.entries.create(n)
}

func (d *decoder) entries(p *plan, m addr, n int) {
	if n == 0 {
		return
	}
	p.entries.fill(m, n, d)
	if p.entries.length(m) != n {
		corrupt("a map in it repeats a key")
	}
}

func (d *decoder) entry(p *plan, key, value addr) {
	d.values(p.key, key, 1)
	d.values(p.elem, value, 1)
}

func (d *decoder) iface(p *plan, at addr) {
	i := d.below(len(d.types)+2) - 1
	if i < 0 {
		return
	}
	if i == len(d.types) {
		d.learnType()
	}
	inner := d.types[i]
	if inner.kind == kindInterface || !p.empty && !inner.typ.Implements(p.typ) {
		corrupt("an interface in it holds a type that it cannot")
	}
	word := d.fresh(inner)
	if inner.direct {
		word = *as[addr](word)
	}
	if p.empty {
		*as[any](at) = inner.boxed(word)
	} else {
		p.variable(at).Set(reflect.ValueOf(inner.boxed(word)))
	}
}

func (d *decoder) learnType() { d.types = append(d.types, spelled(d.take(d.number()))) }
