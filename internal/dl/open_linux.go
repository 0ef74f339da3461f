package dl

import "github.com/ebitengine/purego"

// Global returns the address that a C program would bind name to, so that a
// preloaded library comes first, or zero.
func Global(name string) uintptr { return symbol(purego.RTLD_DEFAULT, name) }

// Loaded returns the address of a symbol of a library that is already in the
// process, even privately, or zero. The library then stays loaded.
func Loaded(library, name string) uintptr {
	const noLoad = 4 // RTLD_NOLOAD
	handle, err := purego.Dlopen(library, purego.RTLD_LAZY|noLoad)
	if err != nil {
		return 0
	}
	return symbol(handle, name)
}

func open(name string) (uintptr, error) {
	return purego.Dlopen(name, purego.RTLD_NOW|purego.RTLD_GLOBAL)
}

func symbol(handle uintptr, name string) uintptr {
	address, _ := purego.Dlsym(handle, name)
	return address
}
