package device

import (
	"errors"
	"fmt"
	"runtime"
	"sync"

	"github.com/mpipe-go/mpipe/internal/gpu/cuda"
	"github.com/mpipe-go/mpipe/internal/gpu/driver"
	"github.com/mpipe-go/mpipe/internal/gpu/opencl"
)

// A Backend is a kind of memory, and the processors that work on it.
type Backend interface {
	Host | CUDA | OpenCL
	fmt.Stringer
}

type (
	// Host is ordinary memory and the CPU. Its work is done when the call returns.
	Host struct{}
	// CUDA is an NVIDIA GPU.
	CUDA struct{}
	// OpenCL is any device with an OpenCL 1.2 driver.
	OpenCL struct{}
)

func (Host) String() string   { return "host" }
func (CUDA) String() string   { return "cuda" }
func (OpenCL) String() string { return "opencl" }

// IsHost reports whether B is [Host].
func IsHost[B Backend]() bool {
	_, ok := any((*B)(nil)).(*Host)
	return ok
}

// The package's errors, for [errors.Is].
var (
	// ErrUnavailable means that a driver, a device or a compiler is missing.
	ErrUnavailable = driver.ErrUnavailable
	ErrOutOfMemory = driver.ErrOutOfMemory
	ErrFreed       = errors.New("the memory has been freed")
	ErrClosed      = errors.New("the queue is closed")
	// ErrExpired is the use of an accessor or a handle after its task.
	ErrExpired = errors.New("used after its task or its release")
)

// Info describes a device.
type Info struct {
	// Name is the maker's name for the device.
	Name string
	// GPU is false for a processor, also one that OpenCL drives.
	GPU bool
	// Multiprocessors is how many thread groups run truly side by side.
	Multiprocessors int
	// MaxThreads is the most threads that a group may have.
	MaxThreads int
	// Memory is the capacity in bytes, or zero if unknown.
	Memory int64
	// Float64 reports whether kernels may use double precision.
	Float64 bool
	// Capability is an NVIDIA GPU's compute capability, 90 for 9.0, and otherwise zero.
	Capability int
}

// Devices lists the devices of backend B in the order of [Ordinal], GPUs first,
// or says why there are none.
func Devices[B Backend]() ([]Info, error) {
	if IsHost[B]() {
		return []Info{hostInfo()}, nil
	}
	all, err := accelerators[B]()
	var infos []Info
	for _, a := range all {
		infos = append(infos, a.info)
	}
	return infos, err
}

func hostInfo() Info {
	return Info{Name: runtime.GOARCH + " CPU", Multiprocessors: runtime.GOMAXPROCS(0), MaxThreads: 1, Memory: hostMemory(), Float64: true}
}

var (
	cudaDevices   = discover(CUDA{}, cuda.Devices)
	openclDevices = discover(OpenCL{}, opencl.Devices)
)

func accelerators[B Backend]() ([]*accelerator, error) {
	if _, ok := any((*B)(nil)).(*CUDA); ok {
		return cudaDevices()
	}
	return openclDevices()
}

func discover[B Backend](backend B, list func() ([]driver.Device, error)) func() ([]*accelerator, error) {
	return sync.OnceValues(func() ([]*accelerator, error) {
		devices, err := list()
		if err != nil {
			return nil, fmt.Errorf("device: %v is %w: %w", backend, ErrUnavailable, err)
		}
		_, addressed := any(backend).(CUDA)
		all := make([]*accelerator, len(devices))
		for i, d := range devices {
			all[i] = newAccelerator(d, addressed)
			all[i].backend, all[i].ordinal = backend.String(), i
		}
		return all, nil
	})
}

// wrap names the operation that failed, if one did.
func wrap(op string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("device: %s: %w", op, err)
}
