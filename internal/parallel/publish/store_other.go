//go:build !amd64 || race

package publish

import "sync/atomic"

// Uint64 sets *p to v.
func Uint64(p *atomic.Uint64, v uint64) { p.Store(v) }

// Uint32 sets *p to v.
func Uint32(p *atomic.Uint32, v uint32) { p.Store(v) }
