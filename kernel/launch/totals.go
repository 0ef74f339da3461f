package launch

import "unsafe"

// The host keeps the structs of a reduction's or a scan's results as bytes, in slices of
// words so that they are aligned.

func (k *Kernel) resultWords() int { return (len(k.Identity) + 7) / 8 }

func (k *Kernel) resultIn(words []uint64, i int) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(words[i*k.resultWords():cap(words)]))), len(k.Identity))
}

func (l *Launch) partial(tile int) []byte {
	return l.kernel.resultIn(l.host.partials[:cap(l.host.partials)], tile)
}

// startTotal sets the tile's operands to its own two structs, and the first to the identity.
func (t *Tile) startTotal() []byte {
	total := t.kernel.resultIn(t.operand, 0)
	copy(total, t.kernel.Identity)
	t.setOperands(total, t.kernel.resultIn(t.operand, 1))
	return total
}

func (t *Tile) setOperands(total, other []byte) {
	t.Operands = [2]unsafe.Pointer{unsafe.Pointer(unsafe.SliceData(total)), unsafe.Pointer(unsafe.SliceData(other))}
}

func (t *Tile) combine(total, other []byte) {
	t.setOperands(total, other)
	t.kernel.Combine(t)
}

// scan replaces the terms that the tiles have written by their prefixes.
func (l *Launch) scan() error {
	h := &l.host
	if h.tiles > 1 {
		err := l.each(func(l *Launch, t *Tile, tile int) { copy(l.partial(tile), t.fold(nil)) })
		if err != nil {
			return err
		}
	}
	// Each tile's total becomes that of the tiles before it.
	t := h.threads[0]
	before, own := t.startTotal(), l.kernel.resultIn(t.operand, 1)
	for tile := range h.tiles {
		copy(own, l.partial(tile))
		copy(l.partial(tile), before)
		t.combine(before, own)
	}
	return l.each(func(l *Launch, t *Tile, tile int) { t.fold(l.partial(tile)) })
}

// fold returns the total of a tile's terms. Given the total before them, it writes their prefixes.
func (t *Tile) fold(before []byte) []byte {
	total := t.startTotal()
	t.Lo[1], t.Lo[2] = t.Hi[0], copy(total, before)
	t.kernel.Fold(t)
	return total
}
