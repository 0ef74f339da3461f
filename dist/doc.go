// Package dist manages objects that all ranks must destroy together, such as
// communicators, or distributed arrays with a collective destructor.
//
// Ranks let go of an object at different times, and a garbage collector runs
// when it likes, so neither may start a collective. A [Ref] only notes that
// this rank has let go. At a safe point the ranks tell each other, and destroy
// what all have let go of: exactly once, and in the same order everywhere.
//
//	ref, err := dist.New(world, grid) // collective
//	err = ref.Use(func(g *Grid) error { return g.Step() })
//	ref.Release() // or just drop it
//	err = dist.CheckAndDestroy(world) // collective
//
// The safe points are [CheckAndDestroy], every tenth creation, and shutdown,
// which destroys whatever is left, newest first.
//
// A [Manager] tracks the objects of one communicator. Every rank holds the same
// table of them, so there is no root. The functions that take a communicator use
// its [Default] manager.
package dist
