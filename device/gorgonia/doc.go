// Package gorgonia joins gorgonia.org/cu to package device: its pointers and
// streams become our vectors and queues, and back, with no copy.
//
// It needs the build tag gorgonia and cgo, because cu needs the headers of
// CUDA 12, links to the driver, and exits a process that has no GPU.
//
// Both libraries must work in one context. Call cu inside the queue's Do, which
// makes the device's primary context current, and do not make another.
package gorgonia
