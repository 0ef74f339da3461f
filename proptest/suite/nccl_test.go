package suite_test

import (
	"bytes"
	"errors"
	"math"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/internal/gpu/nccl"
	"github.com/mpipe-go/mpipe/internal/testing/mpitest"
	"github.com/mpipe-go/mpipe/pipe"
	"github.com/mpipe-go/mpipe/proptest"
	"github.com/mpipe-go/mpipe/views"
)

// NCCL refuses two ranks on one GPU, unless each claims a machine of its own. They then talk over loopback.
var throughNCCL = os.Getenv("TEST_NCCL") != ""

func init() {
	if throughNCCL {
		must(os.Setenv("NCCL_HOSTID", strconv.Itoa(os.Getpid())))
	}
}

func TestNCCL(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, l mpitest.Launcher) {
		mpitest.NeedBackend[device.CUDA](t)
		if err := nccl.Load(); err != nil {
			t.Skip(err)
		}
		env := []string{"TEST_NCCL=1", "NCCL_SOCKET_IFNAME=lo", "NCCL_IB_DISABLE=1"}
		l.Test(t, "^Test(ThroughNCCL|LongCollectivesOnAGPU)$", 2, env...)
		l.Test(t, "^TestThroughNCCL$", 3, append(env, mpitest.NoSharedMemory...)...)
		for setting, says := range map[string]string{"NCCL_SOCKET_IFNAME=absent": "MPIPE_NCCL=off does without", "MPIPE_NCCL=/absent": "MPIPE_NCCL: /absent"} {
			r := l.Run(t, 2, append(env, setting), os.Args[0], "-test.run", "^TestThroughNCCL$")
			if r.Status == 0 || !strings.Contains(r.Stdout+r.Stderr, says) {
				t.Errorf("with %s, want a failure that says %q, got %v", setting, says, r)
			}
		}
	})
}

func halves[T comm.Half](of func(float64) T, value func(T) float64) []reduction[T] {
	// Sums of these are exact in any order.
	exact := values[T]{func(h uint64) T { return of(dyadic[float64](h)) }, equal[T]}
	return []reduction[T]{{"Sum", comm.Sum[T], func(a, b T) T { return of(value(a) + value(b)) }, of(0), exact}}
}

// Each of NCCL's types has its turn, in calls that are long enough for it and in others.
func TestThroughNCCL(t *testing.T) {
	if !throughNCCL {
		t.Skip("TestNCCL runs it")
	}
	on(t, func(t *testing.T, qs *queues[device.CUDA]) {
		elements := append(someElements(qs),
			elementOn(qs, integers[int8](math.MinInt8, math.MaxInt8)...), elementOn(qs, integers[uint8](0, math.MaxUint8)...),
			elementOn(qs, integers[uint32](0, math.MaxUint32)...), elementOn(qs, integers[int64](math.MinInt64, math.MaxInt64)...),
			elementOn(qs, integers[uint64](0, math.MaxUint64)...), elementOn(qs, floats[meters]()...), elementOn(qs, complexes[complex64]()...),
			elementOn(qs, halves(pipe.NewFloat16, pipe.Float16.Float64)...), elementOn(qs, halves(pipe.NewBFloat16, pipe.BFloat16.Float64)...))
		proptest.Run(t, func(c *comm.Comm) error {
			p := get(device.NewView[float32](qs.of(c), 1000)).Then(views.Kokkos())
			err := comm.Allreduce(c, p, p, comm.Sum)
			return errors.Join(err, expect("whether NCCL is loaded", bytes.Contains(get(os.ReadFile("/proc/self/maps")), []byte("libnccl")), true))
		})
		effort(t, 3, 3)
		checkCalls(t, elements, func(k *call) {
			// A plan would spend a second on a communicator of its own.
			k.Planned = k.Planned && k.Seed == 0
			for i := range k.Parts {
				p := &k.Parts[i]
				p.Send.View, p.Recv.View, p.Context, p.Block = true, true, false, false
			}
		})
	})
}
