package exact

import "math/bits"

const (
	pageSize = 4096
	// keptPages is the most pages that an idle encoder keeps for reuse.
	keptPages = 1024
)

// A page has a bit for each byte.
type page [pageSize / 64]uint64

// fullPage is shared by all pages that one range covers completely. It is never
// written.
var fullPage = new(page)

// marks is the set of bytes that a walk has visited. Addresses are safe to use as
// keys, because every encoded value is on the heap, where Go does not move it.
type marks struct {
	// few holds the first ranges, so that a small value needs no pages.
	few  [8]struct{ lo, hi uintptr }
	used int

	pages  map[uintptr]*page
	recent [16]struct {
		number uintptr
		page   *page
	}
	spare []*page
}

// claim marks size bytes, at least one, and reports whether all were unmarked.
func (m *marks) claim(at addr, size int) bool {
	lo, hi := uintptr(at), uintptr(at)+uintptr(size)
	// Most claims are short, and near one made just before.
	slot := &m.recent[lo/pageSize%uintptr(len(m.recent))]
	if p := slot.page; p != nil && p != fullPage && slot.number == lo/pageSize && lo%64+uintptr(size) <= 64 {
		word, mask := &p[lo%pageSize/64], ^uint64(0)>>(uint(64-size)%64)<<(lo%64)
		unmarked := *word&mask == 0
		*word |= mask
		return unmarked
	}
	if m.used < len(m.few) {
		for _, r := range m.few[:m.used] {
			if lo < r.hi && r.lo < hi {
				return false
			}
		}
		m.few[m.used].lo, m.few[m.used].hi = lo, hi
		m.used++
		return true
	}
	if m.used == len(m.few) {
		m.used++
		for _, r := range m.few {
			m.mark(r.lo, r.hi)
		}
	}
	_, _, overlap := m.mark(lo, hi)
	return !overlap
}

// mark marks the bytes from lo up to hi. All those that were unmarked lie from
// first up to last. overlap reports whether any byte was marked already.
func (m *marks) mark(lo, hi uintptr) (first, last uintptr, overlap bool) {
	first, last = hi, lo
	for lo < hi {
		end := min(hi, lo|(pageSize-1)+1)
		p, created := m.page(lo/pageSize, end-lo == pageSize)
		if p == fullPage {
			if created {
				first, last = min(first, lo), end
			}
			overlap, lo = overlap || !created, end
			continue
		}
		for lo < end {
			base := lo &^ 63
			stop := min(end, base+64)
			mask := ^uint64(0) >> (64 - (stop - lo)) << (lo - base)
			word := &p[lo%pageSize/64]
			if fresh := mask &^ *word; fresh != 0 {
				first = min(first, base+uintptr(bits.TrailingZeros64(fresh)))
				last = base + uintptr(bits.Len64(fresh))
			}
			overlap = overlap || mask&*word != 0
			*word |= mask
			lo = stop
		}
	}
	return first, last, overlap
}

func (m *marks) page(number uintptr, whole bool) (p *page, created bool) {
	slot := &m.recent[number%uintptr(len(m.recent))]
	if slot.page != nil && slot.number == number {
		return slot.page, false
	}
	p, known := m.pages[number]
	if !known {
		switch n := len(m.spare); {
		case whole:
			p = fullPage
		case n > 0:
			p, m.spare = m.spare[n-1], m.spare[:n-1]
			*p = page{}
		default:
			p = new(page)
		}
		if m.pages == nil {
			m.pages = map[uintptr]*page{}
		}
		m.pages[number] = p
	}
	slot.number, slot.page = number, p
	return p, !known
}

func (m *marks) reset() {
	m.used = 0
	switch n := len(m.pages); {
	case n > keptPages:
		*m = marks{}
	case n > 0:
		for _, p := range m.pages {
			if p != fullPage {
				m.spare = append(m.spare, p)
			}
		}
		clear(m.pages)
		clear(m.recent[:])
	}
}
