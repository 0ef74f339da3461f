//go:build !amd64 && !arm64

package site

import "runtime"

// Capture records the caller's stack.
func (s *Stack) Capture() { clear(s[runtime.Callers(2, s[:]):]) }
