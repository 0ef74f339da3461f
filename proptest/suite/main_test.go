package suite_test

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/samber/lo"
	"pgregory.net/rapid"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/internal/testing/mpitest"
	"github.com/mpipe-go/mpipe/internal/transport"
	"github.com/mpipe-go/mpipe/proptest"
)

var (
	unchecked = os.Getenv("TEST_UNCHECKED") != ""
	// native says that there is no agreement, and that reductions are MPI's own.
	native = unchecked && proptest.Launched()
)

func TestMain(m *testing.M) {
	if seed := os.Getenv(jobVar); seed != "" {
		runWholeJob(seed)
		return
	}
	// The suite's buffers are then long enough for CUDA IPC and for pipelines.
	if os.Getenv("TEST_USUAL_LIMITS") == "" {
		transport.DeviceBytes = 3 << 10
	}
	for name, value := range map[string]string{"seed": "1", "nofailfile": "true"} {
		if os.Getenv("RAPID_"+strings.ToUpper(name)) == "" {
			must(flag.Set("rapid."+name, value))
		}
	}
	if unchecked {
		proptest.Main(m, comm.Unchecked())
	}
	proptest.Main(m)
}

func setting(name string) flag.Getter { return flag.Lookup("rapid." + name).Value.(flag.Getter) }

// effort multiplies the number of cases for one test. Embedded ranks are far
// quicker than processes that share cores, so they take on more.
func effort(t *testing.T, embedded, launched float64) {
	checks := setting("checks")
	usual := checks.Get().(int)
	t.Cleanup(func() { must(checks.Set(fmt.Sprint(usual))) })
	if proptest.Launched() {
		embedded = launched
	}
	must(checks.Set(fmt.Sprint(max(5, int(embedded*float64(usual))))))
}

func TestUnderMPI(t *testing.T) {
	env := []string{"RAPID_CHECKS=" + setting("checks").String(), "RAPID_SEED=" + setting("seed").String()}
	mpitest.Each(t, func(t *testing.T, l mpitest.Launcher) {
		l.Test(t, "^Test", 3, env...)
		l.Test(t, "^TestCollectives/host", 1, env...)
		l.Test(t, "^Test(Collectives|Programs|Neighborhoods)/host", 3, append(env, lo.Ternary(l.OpenMPI, mpitest.NoSharedMemory, mpitest.TwoMachines)...)...)
		l.Test(t, "^Test(Collectives|Programs|ShortForms|Chains|Sendrecv|Routes|Neighborhoods|Windows|Files)/host", 2, append(env, "TEST_UNCHECKED=1")...)
	})
}

// queues has some queues of a backend, so that ranks need not share one.
type queues[B device.Backend] [5]*device.Queue[B]

func (qs *queues[B]) of(c *comm.Comm) *device.Queue[B] { return qs[c.World().Rank()%len(qs)] }

// on runs a subtest on backend B, or skips it if the machine lacks that. CI
// must have OpenCL, and MPIPE_TEST_BACKENDS lists others that must be there.
func on[B device.Backend](t *testing.T, test func(*testing.T, *queues[B])) {
	var backend B
	name := backend.String()
	t.Run(name, func(t *testing.T) {
		required := strings.Contains(os.Getenv("MPIPE_TEST_BACKENDS"), name) || os.Getenv("CI") != "" && name == "opencl"
		var qs queues[B]
		for i := range qs {
			q, err := device.Open[B]()
			if errors.Is(err, device.ErrUnavailable) && !required {
				t.Skip(err)
			}
			must(err)
			t.Cleanup(func() { must(q.Close()) })
			qs[i] = q
		}
		test(t, &qs)
	})
}

// must is for setting a test up, and not for what it tests.
func must(err error) {
	if err != nil {
		panic(err)
	}
}

func get[T any](x T, err error) T {
	must(err)
	return x
}

// noise is a hash of its arguments, from which a case's bulk data comes.
func noise(keys ...int) (h uint64) {
	for _, key := range keys {
		h = (h + uint64(key) + 0x9e3779b97f4a7c15) * 0xbf58476d1ce4e5b9
		h = (h ^ h>>32) * 0x94d049bb133111eb
		h ^= h >> 29
	}
	return h
}

func generate[T any](n int, value func(uint64) T, keys ...int) []T {
	s, base := make([]T, n), int(noise(keys...))
	for i := range s {
		s[i] = value(noise(base, i))
	}
	return s
}

func integer[T comm.Integer](h uint64) T { return T(h) }

func equal[T comparable](a, b T) bool { return a == b }

func compareFunc[T any](what string, got, want []T, same func(a, b T) bool) error {
	if len(got) != len(want) {
		return fmt.Errorf("%s has %d elements, want %d", what, len(got), len(want))
	}
	for i := range got {
		if !same(got[i], want[i]) {
			return fmt.Errorf("%s has %v at index %d of %d, want %v", what, got[i], i, len(got), want[i])
		}
	}
	return nil
}

func compare[T comparable](what string, got, want []T) error {
	return compareFunc(what, got, want, equal)
}

func expect[T comparable](what string, got, want T) error {
	if got != want {
		return fmt.Errorf("%s is %v, want %v", what, got, want)
	}
	return nil
}

func expectError(err, class error) error {
	if !errors.Is(err, class) {
		return fmt.Errorf("the error is %q, want %q", fmt.Sprint(err), class.Error())
	}
	return nil
}

// pick draws evenly, where rapid favours the first choices. It shrinks to the first.
func pick[T any](t *rapid.T, label string, choices ...T) T {
	i := 0
	for range 3 {
		i += rapid.IntRange(0, 2*len(choices)).Draw(t, label)
	}
	return choices[i%len(choices)]
}

func upTo(t *rapid.T, label string, most int) int { return rapid.IntRange(0, most).Draw(t, label) }

// oneIn is true about once in n draws, and shrinks to false.
func oneIn(t *rapid.T, label string, n int) bool {
	return pick(t, label, append(make([]bool, n-1), true)...)
}

// length draws a number of elements of a size: few, or close to one of the
// lengths in bytes at which a transport changes its way.
func length(t *rapid.T, size int) int {
	bytes := pick(t, "bytes", 0, 0, 0, 96, 256, 2048, 2048, 4096, 8192, 70000, 1<<17)
	if bytes == 0 {
		return upTo(t, "length", 9)
	}
	return max(0, bytes/size+pick(t, "beyond", 0, 1, -1, 2, -2, 7))
}

// between bounds the number of embedded ranks. A launcher may start up to 8.
func between(fewest, most int) proptest.Option {
	if proptest.Launched() {
		most = 8
	}
	return proptest.Ranks(fewest, most)
}
