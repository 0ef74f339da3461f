package main

import (
	"cmp"
	"fmt"

	"github.com/mpipe-go/mpipe/assert"
	"github.com/mpipe-go/mpipe/dist"
)

// All ranks learn of a condition together, so all take the same branch.
func (t tour[B]) assertions() (string, error) {
	x := t.world.Size() - 2 - t.me
	negative, errAny := assert.Any(t.world, x < 0)
	uniform, errUniform := assert.Uniform(t.world, [][]float64{{1, 2}, {3, 4}})
	assert.That(t.world, uniform, "the configuration must be the same on all ranks")

	assert.SetEnabled(t.world, false)
	assert.That(t.world, x > 0, "this is false on the last rank, but is not checked")
	assert.SetEnabled(t.world, true)
	return fmt.Sprintf("any negative: %t, uniform: %t", negative, uniform), cmp.Or(errAny, errUniform)
}

// An object opts in to collective destruction by having a Destroy method.
type object struct {
	data      []float64
	destroyed *bool
}

func (o *object) Destroy() error {
	*o.destroyed = true
	return nil
}

// An object is destroyed at a safe point, once the last rank has released it.
func (t tour[B]) references() (seen string, err error) {
	var destroyed bool
	ref, err := dist.New(t.world, &object{[]float64{1, 2, 3}, &destroyed})
	if err != nil {
		return "", err
	}
	if t.me != 0 {
		ref.Release()
	}
	err = dist.CheckAndDestroy(t.world)
	if t.me == 0 && err == nil {
		err = ref.Use(func(o *object) error {
			seen = fmt.Sprint(o.data, " destroyed while held: ", destroyed)
			return nil
		})
	}
	// Nothing refers to ref any more, and that is as good as a Release.
	err = cmp.Or(err, dist.CheckAndDestroy(t.world))
	return fmt.Sprint(seen, ", once dropped: ", destroyed), err
}
