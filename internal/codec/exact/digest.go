package exact

import (
	"bytes"
	"sync"
	"time"

	"github.com/zeebo/xxh3"
)

// A Sum is a 128-bit hash.
type Sum = xxh3.Uint128

// A StandIn is called with a pointer to each part of a value that cannot be sent.
// It returns a pointer to what should be hashed in its place, or nil.
type StandIn func(ptr any) (any, error)

// Digest hashes the value that ptr points at, with its type. Equal values have
// one sum whatever their padding, the order of their maps, and, outside cycles,
// which of their equal parts share memory. Floats are compared by their bits.
func Digest(ptr any, standIn StandIn) (Sum, error) {
	p, at := pointee(ptr)
	d := digesters.Get().(*digester)
	sum, err := d.digest(p, at, standIn)
	digesters.Put(d)
	if err != nil {
		return Sum{}, explain(err, p, at)
	}
	return sum, nil
}

const (
	// Runs from this length on are hashed where they lie.
	longRun = 512
	// A node's text is replaced by its hash when it grows past this.
	longText = 1 << 15
	// keptNodes is the most nodes that an idle digester keeps for reuse.
	keptNodes = 64
)

// A digester turns a value into a graph, with a node for the target of each
// reference. A node's own sum covers its text: its bytes without padding, and
// whether each of its references is nil.
type digester struct {
	Buffer
	nodeGraph
	known   map[block]int
	standIn StandIn
	depth   int

	// For the map being read, total is the sum of the entries that have no edges, and
	// members lists the nodes of the other entries.
	total   Sum
	members []int
}

var digesters = sync.Pool{New: func() any { return &digester{Buffer: Appending(nil)} }}

func (d *digester) digest(p *plan, at addr, standIn StandIn) (sum Sum, err error) {
	defer func() {
		clear(d.nodes)
		d.nodes, d.edges, d.known, d.standIn, d.depth = d.nodes[:0], d.edges[:0], nil, nil, 0
		if cap(d.nodes) > keptNodes || cap(d.edges) > keptNodes {
			d.nodeGraph, d.members = nodeGraph{}, nil
		}
		err = caught(recover())
	}()
	d.standIn = standIn
	d.nodes = append(d.nodes, node{block: block{p, at, 1}})
	for i := 0; i < len(d.nodes); i++ {
		if b := d.nodes[i].block; b.plan != nil {
			read := d.read(b)
			d.nodes[i] = read
		}
	}
	sum = d.combine()
	sum.Lo ^= p.identity().fingerprint
	return sum, nil
}

func (d *digester) read(b block) node {
	if !b.isMap() {
		first := len(d.edges)
		d.n = 0
		d.values(b.plan, b.at, b.n)
		return node{sum: xxh3.Hash128(d.Bytes()), first: first, last: len(d.edges)}
	}
	d.total, d.members = Sum{}, d.members[:0]
	b.plan.entries.each(b.at, d)
	d.edges = append(d.edges, d.members...)
	return node{sum: d.total, first: len(d.edges) - len(d.members), last: len(d.edges), unordered: true}
}

func (d *digester) entry(p *plan, key, value addr) {
	first := len(d.edges)
	d.n = 0
	d.values(p.key, key, 1)
	d.values(p.elem, value, 1)
	sum := xxh3.Hash128(d.Bytes())
	if first == len(d.edges) {
		d.total = add(d.total, sum)
		return
	}
	d.members = append(d.members, len(d.nodes))
	d.nodes = append(d.nodes, node{sum: sum, first: first, last: len(d.edges)})
}

func (d *digester) link(b block) {
	i, ok := d.known[b]
	if !ok {
		if d.known == nil {
			d.known = map[block]int{}
		}
		i = len(d.nodes)
		d.known[b] = i
		d.nodes = append(d.nodes, node{block: b})
	}
	d.edges = append(d.edges, i)
}

func (d *digester) run(data []byte) {
	if len(data) >= longRun {
		sum := xxh3.Hash128(data).Bytes()
		data = sum[:]
	}
	d.Add(data)
}

func (d *digester) values(p *plan, first addr, n int) {
	if p.dense {
		d.run(bytesAt(first, n*p.size))
		return
	}
	for i := range n {
		d.value(p, plus(first, i*p.size))
		if d.n > longText {
			text := d.Bytes()
			d.n = 0
			d.run(text)
		}
	}
}

func (d *digester) value(p *plan, at addr) {
	switch p.kind {
	case kindString:
		s := *as[string](at)
		d.number(uint64(len(s)))
		d.run(bytesAt(*as[addr](at), len(s)))
	case kindArray:
		d.values(p.elem, at, p.count)
	case kindStruct:
		for _, f := range p.fields {
			if f.name != "_" {
				d.values(f.plan, plus(at, f.offset), 1)
			}
		}
	case kindPointer:
		d.reference(block{p.elem, *as[addr](at), 1})
	case kindSlice:
		header := as[sliceHeader](at)
		if p.numeric && header.len == 0 {
			d.number(0)
		} else {
			d.reference(block{p.elem, header.data, header.len})
		}
	case kindMap:
		if m := *as[addr](at); m == nil {
			d.number(0)
		} else {
			d.number(1)
			d.link(block{plan: p, at: m})
		}
	case kindInterface:
		d.held(p.held(at))
	case kindTime:
		d.time(*as[time.Time](at))
	case kindZone:
		if zone := *as[*time.Location](at); zone == nil {
			d.number(0)
		} else {
			d.number(1)
			d.time(time.Unix(0, 0).In(zone))
		}
	case kindCustom:
		data := p.mustMarshal(at)
		d.number(uint64(len(data)))
		d.run(data)
	case kindRefused:
		d.refused(p, at)
	case kindRaw, kindLock:
	}
}

// refused hashes the stand-in of a value that cannot travel.
func (d *digester) refused(p *plan, at addr) {
	if d.standIn == nil || p.variable(at).IsZero() {
		p.mustBeZero(at)
		d.number(0)
		return
	}
	switch other, err := d.standIn(p.variable(at).Addr().Interface()); {
	case err != nil:
		fail(&fault{p, err, func(candidate addr) bool { return bytes.Equal(bytesAt(candidate, p.size), bytesAt(at, p.size)) }})
	case other == nil:
		p.mustBeZero(at)
	default:
		d.held(pointee(other))
	}
}

func (d *digester) reference(b block) {
	if b.at == nil {
		d.number(0)
		return
	}
	d.number(uint64(b.n) + 1)
	switch {
	case b.n == 0 || b.plan.size == 0:
	case !b.plan.refs && b.n*b.plan.size < longText:
		d.values(b.plan, b.at, b.n) // too small to be worth a node
	default:
		d.link(b)
	}
}

func (d *digester) held(p *plan, at addr) {
	if p == nil {
		d.number(0)
		return
	}
	d.number(1)
	order.PutUint64(d.next(8), p.identity().fingerprint)
	descend(&d.depth)
	d.values(p, at, 1)
	d.depth--
}

func (d *digester) time(t time.Time) {
	name, offset := t.Zone()
	d.number(uint64(t.Unix()))
	d.number(uint64(t.Nanosecond()))
	d.number(uint64(offset))
	d.text(name)
	d.text(t.Location().String())
}
