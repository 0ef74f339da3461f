// Package signals keeps C libraries from taking over the Go runtime's signal
// handlers, without which a nil dereference is fatal and signals are lost.
package signals

import "sync"

var guard struct {
	sync.Mutex
	active  int
	restore func()
}

// Guard notes every signal's handler, and returns the function that puts them
// back. Guards may overlap: all restore what the earliest of them noted.
func Guard() (restore func()) {
	guard.Lock()
	defer guard.Unlock()
	if guard.active++; guard.active == 1 {
		guard.restore = save()
	}
	return func() {
		guard.Lock()
		defer guard.Unlock()
		guard.restore()
		guard.active--
	}
}
