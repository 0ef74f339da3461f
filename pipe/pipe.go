// Package pipe turns containers into messages.
//
// Whatever has a SendSpan method can be sent, and whatever has a RecvSpan
// method can be received into. [Of] gives a slice both. Other containers get
// them from an adaptor, and stages then change how the buffer behaves:
//
//	in := pipe.Pipe(v, views.Kokkos(), views.Resize())
//	_, err := comm.Recv(world, in, comm.AnySource, 0)
//	got := in.Underlying()
//
// [Buffer.Select], [Buffer.Field], [Buffer.Map], [Buffer.Accumulate],
// [Buffer.Filter] and [Buffer.Route] compute while the elements are packed or
// unpacked. Package views has more such stages.
//
// Elements travel in logical row-major order, whatever the layout on either
// side. A send reads its container anew each time, and a receive has filled
// its container by the time it completes. A pipe may be reused, and may be in
// several sends at once, but in only one receive.
//
// To put a container of your own at the head of a pipe, pass it to [New] or
// [NewSender]. To write a stage, embed [Layer] and override what changes. A
// stage sees the elements with [Read].
package pipe

// A Source is the head of a pipe. It names the one adaptor type A that it
// accepts, so that a wrong adaptor does not compile.
type Source[A, R any] interface{ Then(A) R }

// A Stage wraps the chain built so far.
type Stage func(Layer) Layer

// Pipe returns src.Then(first).Then(rest[0]).Then(rest[1]) and so on.
func Pipe[A any, R Source[Stage, R]](src Source[A, R], first A, rest ...Stage) R {
	chain := src.Then(first)
	for _, stage := range rest {
		chain = chain.Then(stage)
	}
	return chain
}
