package file

// SetChunkBytes lets small arrays take many rounds. It returns a function that undoes that.
func SetChunkBytes(n int) (undo func()) {
	before := chunkBytes
	chunkBytes = n
	return func() { chunkBytes = before }
}
