//go:build race

package hostcode

const race = true
