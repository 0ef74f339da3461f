// Package plan lets a pipe made only of mpipe's own parts answer an operation's
// questions at once, where each would otherwise pass through every stage.
package plan

import "github.com/mpipe-go/mpipe/internal/mem"

// A Container has the same memory for sending and receiving, lends nothing, and
// has no capability but resizing.
type Container interface {
	// Locate describes the memory, as it is now, in a region that is zero.
	Locate(*mem.Region) error
}

// A Stage changes no region, type or commit, and gives the same answers to
// every operation.
type Stage interface {
	// Wrapped returns the layer under the stage, or nil if that does not hold.
	Wrapped() Layer
}

// A Layer is the part of a pipe.Layer that a planned operation still calls.
type Layer interface {
	SetRecvCount(n int)
	Materialize() error
}

// A Plan has a pipe's answers.
type Plan struct {
	Container Container
	Top       Layer
	Deferred  bool
	// Partition is nil unless the pipe has one.
	Partition *Partition
}

// A Partition is a pipe.Partition.
type Partition struct {
	Counts, Displs []int
	Infer          bool
}

// A Planner may have a plan.
type Planner interface {
	// Plan returns nil if there is none, or if self is a user's type that only
	// embeds the Planner, and may override its methods.
	Plan(self Planner) *Plan
}
