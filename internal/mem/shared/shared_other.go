//go:build !linux

package shared

// Other systems have only embedded ranks.

func (*Segment) create(func()) bool { return false }
func (*Segment) open() bool         { return false }
