//go:build !linux

package simd

import "testing"

func fenced[T Scalar](_ *testing.T, n int) []T { return make([]T, n) }
