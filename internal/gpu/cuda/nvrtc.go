package cuda

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/dl"
	"github.com/mpipe-go/mpipe/internal/gpu/driver"
)

// nvrtc is NVIDIA's run-time compiler, which comes with the toolkit and not
// with the driver.
type nvrtc struct {
	create, build, destroy, archCount, archs     dl.Func
	logSize, log, ptxSize, ptx, cubinSize, cubin dl.Func
}

var loadCompiler = sync.OnceValues(func() (*nvrtc, error) {
	lib := findCompiler()
	if lib == nil {
		return nil, fmt.Errorf("NVRTC is %w, and a kernel without PTX needs it: install the CUDA toolkit, or set MPIPE_NVRTC to the directory of libnvrtc.so. "+
			"To need only the driver, generate a Go kernel with mpipe-gen -ptx, or give a Program its PTX", driver.ErrUnavailable)
	}
	c := new(nvrtc)
	return c, lib.Bind(map[string]*dl.Func{
		"nvrtcCreateProgram": &c.create, "nvrtcCompileProgram": &c.build, "nvrtcDestroyProgram": &c.destroy,
		"nvrtcGetNumSupportedArchs": &c.archCount, "nvrtcGetSupportedArchs": &c.archs,
		"nvrtcGetProgramLogSize": &c.logSize, "nvrtcGetProgramLog": &c.log,
		"nvrtcGetPTXSize": &c.ptxSize, "nvrtcGetPTX": &c.ptx, "nvrtcGetCUBINSize": &c.cubinSize, "nvrtcGetCUBIN": &c.cubin,
	})
})

func findCompiler() *dl.Library {
	if dir := os.Getenv("MPIPE_NVRTC"); dir != "" {
		return compilerIn(dir)
	}
	if lib, err := dl.Open("libnvrtc.so", "libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2"); err == nil {
		return lib
	}
	for _, toolkit := range []string{os.Getenv("CUDA_HOME"), os.Getenv("CUDA_PATH"), "/usr/local/cuda"} {
		if toolkit == "" {
			continue
		}
		if lib := compilerIn(filepath.Join(toolkit, "lib64")); lib != nil {
			return lib
		}
	}
	return nil
}

func compilerIn(dir string) *dl.Library {
	var lib *dl.Library
	// NVRTC asks for its built-ins by bare name, so they must be loaded already.
	for _, pattern := range []string{"libnvrtc-builtins.so*", "libnvrtc.so*"} {
		paths, _ := filepath.Glob(filepath.Join(dir, pattern))
		lib, _ = dl.Open(paths...)
	}
	return lib
}

// compile returns PTX, and the image to load. That is machine code if NVRTC
// knows the GPU, since a driver refuses the PTX of a newer toolkit.
func compile(source string, capability int) (ptx, image string, err error) {
	c, err := loadCompiler()
	if err != nil {
		return "", "", err
	}
	target := c.target(capability)
	return c.compile(source, target, target == capability)
}

// oldestPortable is the first architecture that can add a float64 atomically.
const oldestPortable = 60

// PortablePTX compiles for the oldest GPUs that NVRTC knows, from Pascal on, and leaves out
// comments and indentation. It needs no GPU.
func PortablePTX(source string) (string, error) {
	c, err := loadCompiler()
	if err != nil {
		return "", err
	}
	ptx, _, err := c.compile(source, max(int(c.architectures()[0]), oldestPortable), false)
	var out strings.Builder
	for line := range strings.Lines(ptx) {
		// NVRTC adds the constants of nv::target to every program.
		if words := strings.Fields(line); len(words) > 0 && !strings.HasPrefix(words[0], "//") && !strings.Contains(line, "2nv6target") {
			out.WriteString(strings.Join(words, " ") + "\n")
		}
	}
	return out.String(), err
}

func (c *nvrtc) compile(source string, target int, machineCode bool) (ptx, image string, err error) {
	option := fmt.Sprint("--gpu-architecture=compute_", target)
	if machineCode {
		option = fmt.Sprint("--gpu-architecture=sm_", target)
	}
	var program uintptr
	status := c.create.Call(uintptr(unsafe.Pointer(&program)),
		uintptr(unsafe.Pointer(driver.CString(source))), uintptr(unsafe.Pointer(driver.CString("kernel"))), 0, 0, 0)
	if int32(status) != 0 {
		return "", "", fmt.Errorf("nvrtcCreateProgram failed with status %d", int32(status))
	}
	options := [...]*byte{driver.CString(option), driver.CString("--std=c++17")}
	status = c.build.Call(program, uintptr(len(options)), uintptr(unsafe.Pointer(&options)))
	if int32(status) != 0 {
		err = errors.New("the program does not compile:\n" + driver.GoString(output(program, c.logSize, c.log)))
	} else {
		ptx = driver.GoString(output(program, c.ptxSize, c.ptx))
		if image = ptx; machineCode {
			image = string(output(program, c.cubinSize, c.cubin))
		}
	}
	c.destroy.Call(uintptr(unsafe.Pointer(&program)))
	return ptx, image, err
}

// architectures returns those that NVRTC knows, from the oldest.
func (c *nvrtc) architectures() []int32 {
	var count int32
	c.archCount.Call(uintptr(unsafe.Pointer(&count)))
	archs := make([]int32, count+1)
	c.archs.Call(uintptr(unsafe.Pointer(&archs[0])))
	return archs[:count]
}

// target returns the newest architecture that NVRTC knows and the GPU runs.
func (c *nvrtc) target(capability int) int {
	for _, arch := range slices.Backward(c.architectures()) {
		if int(arch) <= capability {
			return int(arch)
		}
	}
	return capability
}

func output(program uintptr, sizeOf, get dl.Func) []byte {
	var size int
	sizeOf.Call(program, uintptr(unsafe.Pointer(&size)))
	text := make([]byte, size+1)
	get.Call(program, uintptr(unsafe.Pointer(&text[0])))
	return text[:size]
}
