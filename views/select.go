package views

import (
	"fmt"

	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/internal/bridge/view"
	"github.com/mpipe-go/mpipe/internal/stage"
	"github.com/mpipe-go/mpipe/kernel"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/views/internal/keys"
)

// SelectBy is a pipe's Select for indices in a view of rank 1. It copies them where they
// are, so a list that a kernel has made need not leave its device.
func SelectBy[B device.Backend](indices device.View[int, B]) pipe.Stage {
	s := &stage.Step{Kind: stage.Select, Name: "views.SelectBy"}
	s.List, s.Err = listOf(indices)
	return computing(s)
}

func listOf[B device.Backend](indices device.View[int, B]) (*stage.List, error) {
	if err := indices.Err(); err != nil {
		return nil, err
	}
	if indices.Rank() != 1 {
		return nil, fmt.Errorf("the indices are %v, but need rank 1", indices)
	}
	if device.IsHost[B]() || indices.Len() == 0 {
		all, err := indices.ToSlice()
		return stage.NewList(all), err
	}
	own, err := device.Clone(indices.Queue(), indices)
	if err != nil {
		return nil, err
	}
	least, greatest, err := keys.RunBounds(own.Queue(), kernel.Range(own.Len()), own)
	return stage.NewDeviceList(view.Region(own), least, greatest), err
}
