//go:build !race

package publish

import "sync/atomic"

// Uint64 sets *p to v.
//
//go:noescape
func Uint64(p *atomic.Uint64, v uint64)

// Uint32 sets *p to v.
//
//go:noescape
func Uint32(p *atomic.Uint32, v uint32)
