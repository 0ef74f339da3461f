package main

import (
	"testing"

	"github.com/mpipe-go/mpipe/internal/testing/mpitest"
)

func TestHello(t *testing.T) {
	program := mpitest.Build(t, ".")
	mpitest.All(t, func(t *testing.T, l mpitest.Launcher) {
		if r := l.Run(t, 3, nil, program); r.Status != 0 || r.Stdout != "[0 0 1 10 2 20]\n" {
			t.Error(r)
		}
	})
}
