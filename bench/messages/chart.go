//go:build linux

package main

import (
	"fmt"
	"math"

	"github.com/mpipe-go/mpipe/bench/internal/measure"
)

// draw plots each contestant's speed against C's, by size, as the geometric mean
// over the calls.
func draw(cases []string, results times) []byte {
	const width, height, left, right, top, bottom = 720, 340, 60, 540, 50, 290
	var sizes []int
	ratios := map[string]map[int][]float64{}
	series := []struct{ contestant, title, color string }{
		{embedded, "mpipe, embedded", "#0072b2"},
		{onOpen + raw, "mpipe, unchecked", "#009e73"},
		{onOpen, "mpipe, checked", "#d55e00"},
		{python, "mpi4py", "#777777"},
	}
	for _, name := range cases {
		n := elements(name)
		if len(sizes) == 0 || n > sizes[len(sizes)-1] {
			sizes = append(sizes, n)
		}
		for _, s := range series {
			if ratios[s.contestant] == nil {
				ratios[s.contestant] = map[int][]float64{}
			}
			ratios[s.contestant][n] = append(ratios[s.contestant][n], results.of(inC+onOpen, name)/results.of(s.contestant, name))
		}
	}
	x := func(n int) float64 {
		return left + (right-left)*math.Log2(float64(n))/math.Log2(float64(max(2, sizes[len(sizes)-1])))
	}
	y := func(ratio float64) float64 { return bottom - (bottom-top)*(math.Log2(ratio)+3)/7 }

	svg := fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="sans-serif" font-size="13">
<rect width="100%%" height="100%%" fill="white"/>
<text x="%d" y="26" font-size="15">Speed relative to C on Open MPI, %d ranks (higher is faster)</text>
`, width, height, left, *ranks)
	for ratio := 0.125; ratio <= 16; ratio *= 2 {
		color := "#dddddd"
		if ratio == 1 {
			color = "black"
		}
		svg = fmt.Appendf(svg, `<path d="M%d %.1fH%d" stroke="%s"/><text x="%d" y="%.1f" text-anchor="end">%g×</text>`+"\n",
			left, y(ratio), right, color, left-8, y(ratio)+4, ratio)
	}
	for _, n := range sizes {
		svg = fmt.Appendf(svg, `<text x="%.1f" y="%d" text-anchor="middle">%s</text>`+"\n", x(n), bottom+22, label(fmt.Sprint(":", n)))
	}
	for i, s := range series {
		var points string
		for _, n := range sizes {
			if ratio := measure.GeoMean(ratios[s.contestant][n]); !math.IsNaN(ratio) {
				points += fmt.Sprintf("%.1f,%.1f ", x(n), y(ratio))
			}
		}
		svg = fmt.Appendf(svg, `<polyline points="%s" fill="none" stroke="%s" stroke-width="2.5"/><text x="%d" y="%d" fill="%[2]s">%[5]s</text>`+"\n",
			points, s.color, right+20, top+60+22*i, s.title)
	}
	return append(svg, "</svg>\n"...)
}
