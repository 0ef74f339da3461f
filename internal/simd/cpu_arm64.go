package simd

// Go requires NEON of every arm64 processor.
func supported() []*set { return []*set{&neon} }
