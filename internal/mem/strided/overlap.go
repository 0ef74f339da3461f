package strided

// Overlap reports whether the first aLen elements at address a share a byte
// with the first bLen at address b. Elements have size bytes, and a nil shape
// means contiguous memory. The answer is exact: interleaved columns and
// opposite faces of one array do not overlap.
func Overlap(a uintptr, aShape *Shape, aLen int, b uintptr, bShape *Shape, bLen int, size int) bool {
	if aLen == 0 || bLen == 0 || a+reach(aShape, aLen, size) <= b || b+reach(bShape, bLen, size) <= a {
		return false
	}
	if a == b || aShape == nil && bShape == nil {
		return true
	}
	as, bs := flat(aShape, aLen), flat(bShape, bLen)
	for aStart, aBox := range as.boxes(aLen) {
		for bStart, bBox := range bs.boxes(bLen) {
			if boxesMeet(&aBox, &bBox, int(b-a)+(bStart-aStart)*size, size) {
				return true
			}
		}
	}
	return false
}

func reach(s *Shape, n, size int) uintptr {
	if s != nil {
		n = s.Reach()
	}
	return uintptr(n * size)
}

// boxes yields the whole shapes that make up the first n elements of s, each
// with the offset of its first element.
func (s *Shape) boxes(n int) func(yield func(int, Shape) bool) {
	return func(yield func(int, Shape) bool) {
		part, start, inner := *s, 0, s.Len()
		for k := 0; n > 0; k++ {
			inner /= s.Extents[k]
			count := n / inner
			if part.Extents[k] = count; count > 0 && !yield(start, part) {
				return
			}
			part.Extents[k] = 1
			start += count * s.Strides[k]
			n -= count * inner
		}
	}
}

// A term is step·x for some x from 0 to most.
type term struct{ step, most int }

// boxesMeet reports whether a meets b, which starts gap bytes after it.
// Counting b's indices from its far end makes that a question of whether a sum
// of terms, all positive, can come within an element of one number.
func boxesMeet(a, b *Shape, gap, size int) bool {
	var store [2 * MaxRank]term
	terms := store[:0]
	for _, s := range [...]*Shape{a, b} {
		for k, e := range s.Extents[:s.Rank] {
			if e > 1 && s.Strides[k] > 0 {
				terms = insert(terms, term{s.Strides[k] * size, e - 1})
			}
		}
	}
	target := gap + (b.Reach()-1)*size
	return reachable(terms, target-size+1, target+size-1)
}

// insert keeps the steps distinct and falling.
func insert(terms []term, t term) []term {
	for k := range terms {
		if terms[k].step == t.step {
			terms[k].most += t.most
			return terms
		}
		if terms[k].step < t.step {
			terms[k], t = t, terms[k]
		}
	}
	return append(terms, t)
}

// reachable reports whether the terms can sum to a number from lo to hi.
func reachable(terms []term, lo, hi int) bool {
	total := 0
	for _, t := range terms {
		total += t.step * t.most
	}
	if hi < 0 || lo > total {
		return false
	}
	if lo <= 0 || hi >= total {
		return true
	}
	// The leading terms sum to a multiple of their common divisor, and the rest
	// must bridge what remains. That rules out most pairs with no search.
	divisor, rest := 0, total
	for _, t := range terms {
		divisor, rest = gcd(divisor, t.step), rest-t.step*t.most
		if hi/divisor*divisor < lo-rest {
			return false
		}
	}
	t := terms[0]
	rest = total - t.step*t.most
	for x := min(t.most, hi/t.step); x >= 0 && x*t.step+rest >= lo; x-- {
		if reachable(terms[1:], lo-x*t.step, hi-x*t.step) {
			return true
		}
	}
	return false
}

func gcd(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
