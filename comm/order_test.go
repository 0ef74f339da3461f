package comm

import "time"

// AwaitOverlap returns once two goroutines have been in collectives on c at once.
func AwaitOverlap(c *Comm) {
	for c.member.Order.Err() == nil {
		time.Sleep(time.Millisecond)
	}
}
