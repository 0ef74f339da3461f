//go:build !linux

package signals

func save() func() { return func() {} }
