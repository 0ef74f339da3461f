package main

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/mpipe-go/mpipe/batch"
)

// A testCase is one call on a batch of row-major views.
type testCase struct {
	call, elem    string
	form, mode    batch.Option
	batch, length int
	// crossed stores y the other way round from x.
	crossed bool
	drawn   bool
}

var sizes = map[string]int{"float32": 4, "float64": 8, "complex64": 8, "complex128": 16, "int32": 4, "int64": 8}

var plainForms = []batch.Option{batch.NoTranspose, batch.Transpose}

func dot(form batch.Option, vectors, length int) testCase {
	return testCase{call: "Dot", elem: "float64", form: form, mode: batch.Auto, batch: vectors, length: length}
}

func (c testCase) columns() bool { return c.form == batch.Transpose || c.form == batch.ConjTranspose }

func (c testCase) shape() string {
	text := fmt.Sprintf("rows %d × %d", c.batch, c.length)
	if c.columns() {
		text = fmt.Sprintf("columns %d × %d", c.batch, c.length)
	}
	if c.form == batch.ConjNoTranspose || c.form == batch.ConjTranspose {
		text += ", conjugated"
	}
	if c.crossed {
		text += ", y column-major"
	}
	if c.drawn {
		text += " *"
	}
	return text
}

// traffic returns the bytes that the call must read and write.
func (c testCase) traffic() int {
	passes := map[string]int{"Dot": 2, "Norm": 1, "Sum": 1, "Max": 1, "Scale": 2, "Axpy": 3, "Axpby": 3, "Mul": 3, "Div": 3}[c.call]
	return (passes*c.length + 1) * c.batch * sizes[c.elem]
}

// fixedShapes has one small shape each way, and large ones of n elements.
func fixedShapes(n int) []testCase {
	var cases []testCase
	for _, form := range plainForms {
		cases = append(cases, dot(form, 1000, 128))
		for _, length := range []int{4, 32, 128, 4096, n / 16} {
			cases = append(cases, dot(form, n/length, length))
		}
	}
	return cases
}

// randomShapes draws the logarithm of the length evenly.
func randomShapes(r *rand.Rand, count, n int) []testCase {
	cases := make([]testCase, count)
	for k := range cases {
		length := int(3 * math.Pow(float64(n)/6, r.Float64()))
		cases[k] = dot(plainForms[k%2], n/length, length)
		cases[k].drawn = true
	}
	return cases
}

func modeCases(bytes int) []testCase {
	var cases []testCase
	for _, form := range plainForms {
		for _, length := range []int{128, 4096} {
			for _, mode := range []batch.Option{batch.Auto, batch.Serial, batch.Team, batch.TeamVector} {
				c := dot(form, bytes/8/length, length)
				c.mode = mode
				cases = append(cases, c)
			}
		}
	}
	return cases
}

func typeCases(bytes int) []testCase {
	var cases []testCase
	for _, elem := range []string{"float32", "float64", "complex64", "complex128", "int32", "int64"} {
		forms := plainForms
		if elem == "complex64" || elem == "complex128" {
			forms = []batch.Option{batch.NoTranspose, batch.Transpose, batch.ConjNoTranspose, batch.ConjTranspose}
		}
		for _, form := range forms {
			c := dot(form, bytes/sizes[elem]/1000, 1000)
			c.elem = elem
			cases = append(cases, c)
		}
	}
	for _, length := range []int{32, 4096, bytes / 8 / 16} {
		c := dot(batch.NoTranspose, bytes/8/length, length)
		c.crossed = true
		cases = append(cases, c)
	}
	return cases
}

func kernelCases(bytes int) []testCase {
	var cases []testCase
	for _, call := range []string{"Norm", "Sum", "Max", "Scale", "Axpy", "Axpby", "Mul", "Div"} {
		for _, c := range []testCase{dot(batch.NoTranspose, bytes/8/1024, 1024), dot(batch.Transpose, 8, bytes/8/8)} {
			c.call = call
			cases = append(cases, c)
		}
	}
	return cases
}
