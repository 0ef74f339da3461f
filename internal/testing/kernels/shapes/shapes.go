// Package shapes has types and functions for the kernels of another package to use.
package shapes

import "math"

// A Vector has three coordinates.
type Vector[T ~float32 | ~float64] [3]T

// Dot returns the scalar product.
func (v Vector[T]) Dot(w Vector[T]) (sum T) {
	for axis, x := range v {
		sum += T(x * w[axis]) //nolint:unconvert // the conversion keeps Go from fusing the product
	}
	return sum
}

// Scale multiplies v by a number.
func (v *Vector[T]) Scale(by T) {
	for axis := range v {
		v[axis] *= by
	}
}

// Map returns f of each coordinate.
func (v Vector[T]) Map[U ~float32 | ~float64](f func(T) U) (w Vector[U]) {
	for axis, x := range v {
		w[axis] = f(x)
	}
	return w
}

// A Ball has a size.
type Ball struct{ Radius float64 }

// Volume returns the ball's.
func (b Ball) Volume() float64 { return 4 * math.Pi / 3 * b.Radius * b.Radius * b.Radius }

// Corner returns coordinate axis of the corner of a unit cube, and fails for a bad axis.
func Corner(axis int) float64 {
	return Vector[float64]{1, 2, 3}[axis] // corner
}
