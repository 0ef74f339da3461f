//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/ebitengine/purego"
)

// Another release would generate other bytes.
const (
	release = "12.0.76"
	library = "libnvrtc.so." + release
)

// nvrtc holds the compiler's entry points. Each returns 0 for success.
type nvrtc struct {
	create  func(program *uintptr, source, name string, headers int32, texts, names uintptr) int32
	build   func(program uintptr, n int32, options []*byte) int32
	logSize func(program uintptr, size *int) int32
	log     func(program uintptr, text []byte) int32
	ptxSize func(program uintptr, size *int) int32
	ptx     func(program uintptr, text []byte) int32
}

func loadCompiler() (*nvrtc, error) {
	dir, err := locate()
	if err != nil {
		return nil, err
	}
	var lib uintptr
	// NVRTC asks for its built-ins by bare name, so they must be loaded already.
	for _, name := range []string{"libnvrtc-builtins.so." + release, library} {
		if lib, err = purego.Dlopen(filepath.Join(dir, name), purego.RTLD_NOW|purego.RTLD_GLOBAL); err != nil {
			return nil, fmt.Errorf("loading NVRTC %s: %w", release, err)
		}
	}
	c := new(nvrtc)
	purego.RegisterLibFunc(&c.create, lib, "nvrtcCreateProgram")
	purego.RegisterLibFunc(&c.build, lib, "nvrtcCompileProgram")
	purego.RegisterLibFunc(&c.logSize, lib, "nvrtcGetProgramLogSize")
	purego.RegisterLibFunc(&c.log, lib, "nvrtcGetProgramLog")
	purego.RegisterLibFunc(&c.ptxSize, lib, "nvrtcGetPTXSize")
	purego.RegisterLibFunc(&c.ptx, lib, "nvrtcGetPTX")
	return c, nil
}

// locate returns the directory of the library, which it installs if need be.
func locate() (string, error) {
	if dir := os.Getenv("MPIPE_NVRTC"); dir != "" {
		return dir, nil
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	prefix := filepath.Join(cache, "mpipe", "nvrtc-"+release)
	dir := filepath.Join(prefix, "lib")
	if _, err := os.Stat(filepath.Join(dir, library)); err == nil {
		return dir, nil
	}
	for _, client := range []string{"micromamba", "mamba", "conda"} {
		if _, err := exec.LookPath(client); err != nil {
			continue
		}
		install := exec.Command(client, "create", "-q", "-y", "--no-deps", "-p", prefix, "-c", "conda-forge", "cuda-nvrtc="+release)
		if output, err := install.CombinedOutput(); err != nil {
			return "", fmt.Errorf("%s: %w\n%s", install, err, output)
		}
		return dir, nil
	}
	return "", fmt.Errorf("NVRTC %s is missing: install micromamba, or set MPIPE_NVRTC to the directory of %s", release, library)
}

func (c *nvrtc) compile(source string, options []string) (string, error) {
	var program uintptr
	if status := c.create(&program, source, "kernels.cu", 0, 0, 0); status != 0 {
		return "", fmt.Errorf("nvrtcCreateProgram failed with status %d", status)
	}
	args := make([]*byte, len(options))
	for i, option := range options {
		args[i] = &append([]byte(option), 0)[0]
	}
	status := c.build(program, int32(len(args)), args)
	log := text(program, c.logSize, c.log)
	if status != 0 {
		return "", fmt.Errorf("compiling failed with status %d:\n%s", status, log)
	}
	fmt.Fprint(os.Stderr, log)
	ptx := text(program, c.ptxSize, c.ptx)
	if !strings.Contains(ptx, ".entry") {
		return "", errors.New("the source has no kernel")
	}
	return ptx, nil
}

// text fetches one of a program's strings. It is empty if NVRTC has none.
func text(program uintptr, size func(uintptr, *int) int32, get func(uintptr, []byte) int32) string {
	var n int
	if size(program, &n) != 0 || n == 0 {
		return ""
	}
	buf := make([]byte, n)
	get(program, buf)
	return strings.TrimRight(string(buf), "\x00")
}
