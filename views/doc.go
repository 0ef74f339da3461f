// Package views has the adaptors and stages of a pipe.
//
// An adaptor comes first, and makes a container a buffer: [Kokkos] for a
// device.View, [Thrust] for a device vector, [SYCL] for an accessor. A slice
// needs none. [Auto], [Value], [Seq], [Flatten] and [FlattenMap] start a pipe
// by themselves.
//
// Stages follow in any number. [Resize] sizes the container to the message.
// [Count] and [As] change how much travels and as which type. [Counts],
// [Displs], [AutoCounts] and [AutoDispls] divide the buffer among ranks.
//
// [Convert] computes on the way, as a pipe's Select, Field, Map, Accumulate,
// Filter and Route methods do. [MapKernel], [FilterKernel],
// [RouteKernel] and [SelectBy] keep that work on a device. [Concat] joins
// buffers.
package views
