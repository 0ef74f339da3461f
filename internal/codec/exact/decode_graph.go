package exact

// graph reads a body in graph form. It allocates every block before it fills any,
// so each reference can be resolved as soon as it is read.
func (d *decoder) graph(p *plan, at addr) {
	if p.size == 0 {
		corrupt("it has a graph for a value of no size")
	}
	for range d.number() {
		d.learnType()
	}
	types, _ := blockTypes(p, d.types)
	root := blockOf(p, at, 1)
	rootIndex, rootOffset := d.number(), d.number()

	count := d.number()
	d.spend(count, 2)
	d.blocks = make([]block, count)
	var lengths []int // of the maps
	for i := range d.blocks {
		b := &d.blocks[i]
		b.plan, b.n = types[d.below(len(types))], d.number()
		switch {
		case b.isMap() && b.plan.kind == kindMap:
			lengths = append(lengths, d.number())
			b.at = d.newMap(b.plan, lengths[len(lengths)-1])
		case b.isMap() || b.plan.size == 0 || b.plan.kind == kindArray:
			corrupt("a block in it is impossible")
		case i == rootIndex && b.n == root.n && alike(b.plan, root.plan):
			b.at = at // so that what pointed at the source points at the destination
		default:
			d.spend(b.n, b.plan.minBytes)
			b.at = b.plan.allocate(b.n)
		}
	}
	decoded := d.place(rootIndex, rootOffset, root)

	for _, b := range d.blocks {
		if b.isMap() {
			d.entries(b.plan, b.at, lengths[0])
			lengths = lengths[1:]
		} else {
			d.values(b.plan, b.at, b.n)
		}
	}
	if decoded != at { // the source was part of something larger that it refers to
		p.variable(at).Set(p.variable(decoded))
	}
}

// target reads the place of n values of type p.
func (d *decoder) target(p *plan, n int) addr {
	i, offset := d.below(len(d.blocks)), d.number()
	if n > d.blocks[i].size()/p.size {
		fail(errShort)
	}
	return d.place(i, offset, blockOf(p, nil, n))
}

func (d *decoder) sharedMap(p *plan) addr { return d.place(d.number(), d.number(), block{plan: p}) }

// place returns the address at an offset in block i, which must hold part there.
func (d *decoder) place(i, offset int, part block) addr {
	if i >= len(d.blocks) || !d.blocks[i].holds(offset, part) {
		corrupt("a reference in it points at something else")
	}
	return plus(d.blocks[i].at, offset)
}
