package main

import (
	"fmt"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/ser"
	"github.com/mpipe-go/mpipe/ser/portable"
	"github.com/mpipe-go/mpipe/views"
)

type settings struct {
	Solver string
	Limits map[string]float64
}

// A broadcast replaces every rank's variable with the last rank's.
func (t tour[B]) serialize() (string, error) {
	var s settings
	last := t.world.Size() - 1
	if t.me == last {
		s = settings{"cg", map[string]float64{"tol": 1e-8}}
	}
	err := comm.Bcast(t.world, pipe.Pipe(ser.Value(&s), ser.Serialize()), last)
	return fmt.Sprint(s), err
}

// A receive makes a value of its own.
func (t tour[B]) deserialize() (string, error) {
	in := ser.Deserialize[map[string][]int]()
	err := pass(t, pipe.Pipe(ser.Const(map[string][]int{"from": {t.me}}), ser.Serialize()), in)
	return fmt.Sprint(in.Underlying()), err
}

// A portable format is a plain document, which any language can read.
func (t tour[B]) json() (string, error) {
	in := views.Auto[byte]()
	err := pass(t, pipe.Pipe(ser.Const([]string{"any", "language"}), portable.JSON()), in)
	return string(in.Underlying()), err
}
