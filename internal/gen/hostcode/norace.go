//go:build !race

package hostcode

const race = false
