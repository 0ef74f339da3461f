// Package algo has algorithms on a sequence that is spread over ranks.
//
// Each rank passes its own part as a slice, and the sequence is those parts
// joined in rank order. Parts may have any lengths, and may be empty:
//
//	part, err = algo.Sort(world, part)
//	part, err = algo.Rebalance(world, part)
//	total, err := algo.Sum(world, part)
//
// Every function is collective, and those that take a function need the same
// one on all ranks. Elements are of any pointer-free type.
//
// A call whose context ends returns at once, and leaves the slice to the caller.
// It completes in the background on a copy, so the other ranks get their results.
// A function that was passed to it may therefore still be called afterwards.
package algo
