//go:build !linux

package shared

import "errors"

// Other systems have only embedded ranks.

func (*Segment) create(func()) bool { return false }
func (*Segment) open() bool         { return false }

func (*Copy) transfer(_, _ []span) error { return errors.ErrUnsupported }
