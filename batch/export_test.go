package batch

// LimitPlanes makes launches cover at most n planes, until restore is called.
func LimitPlanes(n int) (restore func()) {
	before := maxPlanes
	maxPlanes = n
	return func() { maxPlanes = before }
}
