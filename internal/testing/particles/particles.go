// Package particles has an element type and kernels for the tests of stages that compute.
package particles

import "github.com/mpipe-go/mpipe/kernel"

//go:generate go tool mpipe-gen -ptx

// A Particle has fields of several sizes.
type Particle struct {
	ID   int32
	At   [3]float32
	Mass float64
}

// Even keeps the particles of even ID.
//
//mpipe:kernel
func Even(i int, dst kernel.Array1[bool], src kernel.Array1[Particle]) {
	dst.Set(i, src.At(i).ID%2 == 0)
}

// Weight is twice the mass.
//
//mpipe:kernel
func Weight(i int, dst kernel.Array1[float64], src kernel.Array1[Particle]) {
	dst.Set(i, 2*src.At(i).Mass)
}

// Home sends a particle to the block that is its ID.
//
//mpipe:kernel
func Home(i int, dst kernel.Array1[int], src kernel.Array1[Particle]) { dst.Set(i, int(src.At(i).ID)) }
