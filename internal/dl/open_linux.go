package dl

import "github.com/ebitengine/purego"

// Global returns the address that a C program would bind name to, so that a
// preloaded library comes first, or zero.
func Global(name string) uintptr { return symbol(purego.RTLD_DEFAULT, name) }

func open(name string) (uintptr, error) {
	return purego.Dlopen(name, purego.RTLD_NOW|purego.RTLD_GLOBAL)
}

func symbol(handle uintptr, name string) uintptr {
	address, _ := purego.Dlsym(handle, name)
	return address
}
