//go:build unix

package main

import (
	"crypto/sha1"
	"runtime"
	"sync"

	"github.com/mpipe-go/mpipe/assert"
	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/ser"
)

// This file has SafeMPI's algorithms, written with mpipe's own fast parts.

// safeUniform serializes, hashes with SHA-1, broadcasts rank 0's hash, and reduces.
func safeUniform[V any](c *comm.Comm, v V, buffer *[]byte) (same bool, err error) {
	if *buffer, err = ser.Append(ser.Serialize(), (*buffer)[:0], &v); err != nil {
		return false, err
	}
	own := sha1.Sum(*buffer)
	first, err := comm.BcastValue(c, own, 0)
	if err != nil {
		return false, err
	}
	return assert.All(c, own == first)
}

// A safeManager gathers releases at each creation, and collects garbage at every tenth.
type safeManager struct {
	created        int
	counts         []int
	free, gathered []int32

	mu      sync.Mutex
	pending []int32
}

type safeRef struct {
	manager *safeManager
	id      int32
}

func (m *safeManager) create(c *comm.Comm) (_ *safeRef, err error) {
	if m.created++; m.created%10 == 0 {
		runtime.GC()
	}
	m.mu.Lock()
	pending := m.pending
	m.pending = nil
	m.mu.Unlock()
	if m.gathered, err = comm.AllgatherSlice(c, m.gathered, pending); err != nil {
		return nil, err
	}
	for _, id := range m.gathered {
		if m.counts[id]++; m.counts[id] == c.Size() {
			m.counts[id], m.free = 0, append(m.free, id)
		}
	}
	ref := &safeRef{m, int32(len(m.counts))}
	if last := len(m.free) - 1; last >= 0 {
		ref.id, m.free = m.free[last], m.free[:last]
	} else {
		m.counts = append(m.counts, 0)
	}
	runtime.AddCleanup(ref, func(id int32) {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.pending = append(m.pending, id)
	}, ref.id)
	return ref, nil
}
