// Package particles has element types and kernels for the tests of stages that compute, and of reductions.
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

// An Affine is the map x ↦ Scale·x + Shift, made of Count others. Its size is no power of two.
type Affine struct{ Scale, Shift, Count uint32 }

// Then returns f followed by g, which depends on their order.
func (f Affine) Then(g Affine) Affine {
	return Affine{f.Scale * g.Scale, f.Shift*g.Scale + g.Shift, f.Count + g.Count}
}

// Compose is Then as a reduction.
//
//mpipe:kernel
func Compose(i int, dst, a, b kernel.Array1[Affine]) { dst.Set(i, a.At(i).Then(b.At(i))) }
