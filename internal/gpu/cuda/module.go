package cuda

import (
	"fmt"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/gpu/driver"
)

type module struct {
	device *device
	handle uintptr
	ptx    string
}

func (d *device) Compile(source, ptx string) (driver.Module, error) {
	ptx = withWaits(ptx, d.info.Capability)
	image := ptx
	if ptx == "" {
		var err error
		if ptx, image, err = compile(source, d.info.Capability); err != nil {
			return nil, err
		}
	}
	var pin runtime.Pinner
	defer pin.Unpin()
	log := make([]byte, 8<<10)
	pin.Pin(&log[0])
	options := [...]int32{jitErrorLog, jitErrorLogSize}
	values := [...]uintptr{uintptr(unsafe.Pointer(&log[0])), uintptr(len(log))}
	handle, err := d.create("cuModuleLoadDataEx", api.moduleLoad, uintptr(unsafe.Pointer(driver.CString(image))),
		uintptr(len(options)), uintptr(unsafe.Pointer(&options)), uintptr(unsafe.Pointer(&values)))
	if err != nil {
		return nil, fmt.Errorf("%w\n%s", err, driver.GoString(log))
	}
	return &module{d, handle, ptx}, nil
}

type function struct {
	device *device
	handle uintptr
	sizes  []int
	// early is used if startsEarly is set.
	startsEarly bool
	early       earlyLaunch
}

func (m *module) Function(name string) (driver.Function, error) {
	sizes, ok := parameterSizes(m.ptx, name)
	if !ok {
		return nil, fmt.Errorf("the program has no kernel %q", name)
	}
	handle, err := m.device.create("cuModuleGetFunction", api.moduleFunction, m.handle, uintptr(unsafe.Pointer(driver.CString(name))))
	return &function{device: m.device, handle: handle, sizes: sizes, startsEarly: api.launchEx != 0 && mayStartEarly(m.ptx)}, err
}

// parameter matches the bits and the count of ".param .u64 a" and of
// ".param .align 8 .b8 b[16]".
var parameter = regexp.MustCompile(`\.param\b[^,]*?\.[bsuf](\d+)\b[^,\[]*(?:\[(\d+)\])?`)

// parameterSizes reads a kernel's signature from PTX. The driver trusts its
// caller with the arguments, and before release 12.4 cannot tell their sizes.
func parameterSizes(ptx, name string) (sizes []int, ok bool) {
	entry := regexp.MustCompile(`\.entry\s+` + regexp.QuoteMeta(strings.ToValidUTF8(name, "?")) + `\s*\(([^)]*)\)`).FindStringSubmatch(ptx)
	if entry == nil {
		return nil, false
	}
	for _, p := range parameter.FindAllStringSubmatch(entry[1], -1) {
		bits, _ := strconv.Atoi(p[1])
		count, _ := strconv.Atoi(p[2])
		sizes = append(sizes, bits/8*max(count, 1))
	}
	return sizes, true
}

func (f *function) Launch(stream uintptr, c *driver.Call) error {
	if err := c.Check(len(f.sizes)); err != nil {
		return err
	}
	for k, size := range f.sizes {
		if c.Sizes[k] != size {
			return driver.WrongSize(k, size, c.Sizes[k])
		}
	}
	if f.startsEarly {
		return f.launchEarly(stream, c)
	}
	return f.device.call("cuLaunchKernel", api.launch, f.handle,
		uintptr(c.Groups[0]), uintptr(c.Groups[1]), uintptr(c.Groups[2]), uintptr(c.Threads[0]), uintptr(c.Threads[1]), uintptr(c.Threads[2]),
		0, stream, uintptr(unsafe.Pointer(&c.Pointers)), 0)
}

// Close has nothing to do: a function belongs to its module.
func (*function) Close() {}
