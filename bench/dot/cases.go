//go:build unix

package main

import (
	"fmt"
	"math"
	"math/rand/v2"
)

// A problem is batch vectors of a length, as a view of a row-major array.
type problem struct {
	group         string
	kind          byte // s, d, c or z, as in BLAS
	columns       bool
	batch, length int
	// The view leaves out margin elements at each end of the array's rows, and
	// takes every step-th of the rest.
	margin, step int
}

var kindNames = map[byte]string{'s': "float32", 'd': "float64", 'c': "complex64", 'z': "complex128"}

func (p problem) String() string {
	name := fmt.Sprintf("%s %s %d×%d", kindNames[p.kind], map[bool]string{false: "rows", true: "columns"}[p.columns], p.batch, p.length)
	switch {
	case p.step > 1:
		name += fmt.Sprint(" step ", p.step)
	case p.margin > 0:
		name += " sliced"
	}
	return name
}

// layout returns the elements in the array, and the view's strides.
func (p problem) layout() (total, batchStride, stride int) {
	if p.columns {
		pitch := p.batch*p.step + 2*p.margin
		return p.length * pitch, p.step, pitch
	}
	pitch := p.length*p.step + 2*p.margin
	return p.batch * pitch, pitch, p.step
}

// problems lists every case, by rows and by columns.
func problems(random *rand.Rand) []problem {
	var all []problem
	add := func(group string, kind byte, margin, step int, shapes ...[2]int) {
		for _, columns := range []bool{false, true} {
			for _, s := range shapes {
				all = append(all, problem{group, kind, columns, s[0], s[1], margin, step})
			}
		}
	}
	add("standard", 'd', 0, 1, [][2]int{{64, 64}, {1000, 128}, {16384, 4}, {100, 1000}, {131072, 128}, {16, 1 << 20}}...)
	add("types", 's', 0, 1, [][2]int{{1000, 128}, {16384, 4}, {16, 1 << 20}}...)
	add("types", 'c', 0, 1, [2]int{1000, 128})
	add("types", 'z', 0, 1, [][2]int{{100, 1000}, {8192, 4}}...)
	add("odd", 'd', 0, 1, [][2]int{{1001, 127}, {16385, 3}, {4999, 13}, {3, 33333}}...)
	add("subviews", 'd', 3, 1, [][2]int{{1000, 128}, {8192, 6}}...)
	add("subviews", 'd', 0, 2, [2]int{500, 128})
	for _, kind := range []byte{'d', 'd', 's', 'z'} {
		elements := math.Exp2(12 + 9*random.Float64())
		length := math.Pow(elements, 0.1+0.8*random.Float64())
		add("random", kind, 0, 1, [2]int{int(elements / length), int(length)})
	}
	return all
}
