package views

import "github.com/mpipe-go/mpipe/pipe"

// Counts gives the number of elements for, or from, each rank. Like the
// container, counts is read anew by each operation.
func Counts(counts []int) pipe.Stage {
	return partitioned(partition{counts: nonNil(counts)})
}

// Displs gives the index at which each rank's elements start. Without it they
// follow one another. A receive leaves what lies between them as it was.
func Displs(displs []int) pipe.Stage {
	return partitioned(partition{displs: nonNil(displs)})
}

// AutoCounts makes a receive learn each rank's count from the senders, and
// stores them in *into unless into is nil.
func AutoCounts(into *[]int) pipe.Stage {
	return observed(partition{infer: true}, into, nil)
}

// AutoDispls makes the ranks' elements follow one another, and stores where
// each rank's start in *into unless into is nil.
func AutoDispls(into *[]int) pipe.Stage {
	return observed(partition{packed: true}, nil, into)
}

// nonNil makes a nil list empty. The call then reports its wrong length, where nil
// would mean that the stage was not there.
func nonNil(s []int) []int {
	if s == nil {
		return []int{}
	}
	return s
}

type partition struct {
	pipe.Layer
	counts, displs []int
	infer, packed  bool
}

func partitioned(settings partition) pipe.Stage {
	return func(inner pipe.Layer) pipe.Layer {
		p := settings
		p.Layer = inner
		return &p
	}
}

func (p *partition) Partition(ranks int) (pipe.Partition, error) {
	out, err := p.Layer.Partition(ranks)
	switch {
	case p.counts != nil:
		out.Counts, out.Infer = p.counts, false
	case p.displs != nil:
		out.Displs = p.displs
	case p.infer:
		out.Infer = true
	case p.packed:
		out.Displs = nil
	}
	return out, err
}

// An observer is a partition that stores what an operation used.
type observer struct {
	pipe.Layer
	partition              partition
	countsInto, displsInto *[]int
}

func observed(settings partition, countsInto, displsInto *[]int) pipe.Stage {
	return func(inner pipe.Layer) pipe.Layer {
		o := &observer{inner, settings, countsInto, displsInto}
		o.partition.Layer = inner
		return o
	}
}

func (p *observer) Partition(ranks int) (pipe.Partition, error) { return p.partition.Partition(ranks) }

func (p *observer) ObservePartition(used pipe.Partition) {
	if p.countsInto != nil {
		*p.countsInto = append((*p.countsInto)[:0], used.Counts...)
	}
	if p.displsInto != nil {
		*p.displsInto = append((*p.displsInto)[:0], used.Displs...)
	}
	p.Layer.ObservePartition(used)
}
