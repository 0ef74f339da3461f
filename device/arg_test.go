package device_test

import (
	"testing"

	"github.com/mpipe-go/mpipe/device"
)

var checked = device.Program{Source: `
typedef struct { int type, id; double x; } Particle;
typedef struct { i32 across, down; } Steps;
#define WIDTH 6
KERNEL scale(i64 n, double a, VIEW(double, x)) { FOR_EACH(i, n) DATA(x)[i] *= a; }
KERNEL look(i64 n, VIEW(const int, x)) {}
KERNEL move(i64 n, VIEW(Particle, p), Particle by) {}
KERNEL narrow(int n) {}
KERNEL add(i64 n, VIEW(double, x), VIEW(double, y)) { FOR_EACH(i, n) DATA(y)[i] += DATA(x)[i]; }
KERNEL square(i64 n, VIEW(double, x)) { FOR_EACH(i, n) DATA(x)[i * n] = 1; }
KERNEL fixed(i64 n, VIEW(double, x)) { FOR_EACH(i, n) DATA(x)[i * WIDTH] = 1; }
KERNEL stepped(i64 n, VIEW(double, x), Steps s) { FOR_EACH(i, n) DATA(x)[i * s.down + i * s.across] = 1; }
`}

func TestArgumentsAreChecked(t *testing.T) { onEach(t, testArguments, testArguments, testArguments) }

func testArguments[B device.Backend](t *testing.T, q *device.Queue[B]) {
	type particle struct {
		Kind, ID int32
		X        float64
	}
	type wide struct {
		Kind int32
		ID   int
		X    float64
	}
	type reordered struct {
		X        float64
		Kind, ID int32
	}
	// A count of zero runs nothing, so the drivers compile little.
	call := func(n int, name string, args ...device.Arg) error {
		ran := false
		err := q.For(n, func(int, int) { ran = true }, checked.Kernel(name), args...)
		if err != nil && ran {
			t.Errorf("%s ran although it failed: %v", name, err)
		}
		return err
	}
	m, two := must(device.NewView[float64](q, 6, 6)), device.Value(2.0)
	particles := must(device.NewView[particle](q, 2)).Arg()

	check(t, call(0, "scale", two, m.Arg()))
	wantErr(t, call(1, "scale", device.Value(2), m.Arg()), nil, "scale (arg_test.go:", "argument 0", "type int", "double a", "float")
	wantErr(t, call(1, "scale", device.Value(float32(2)), m.Arg()), nil, "float32", "8 bytes")
	wantErr(t, call(1, "scale", m.Arg(), two), nil, "argument 0", "VIEW")
	wantErr(t, call(1, "scale", m.Arg()), nil, "3 parameters", "VIEW(double, x)", "given 2")
	wantErr(t, call(1, "scale", device.Arg{}, m.Arg()), nil, "zero Arg")
	wantErr(t, call(1, "scale", device.Value("2"), m.Arg()), nil, "pointer")
	wantErr(t, call(1, "narrow"), nil, "count of For", "int n")
	wantErr(t, call(1, "absent"), nil, "absent")

	check(t, call(0, "look", must(device.NewView[uint32](q, 1)).Arg()))
	wantErr(t, call(1, "look", must(device.NewView[int](q, 1)).Arg()), nil, "view of int,", "VIEW(const int, x)", "4 bytes")
	wantErr(t, call(1, "look", must(device.NewView[float32](q, 1)).StridedArg()), nil, "view of float32")

	check(t, call(0, "move", particles, device.Value(particle{})))
	wantErr(t, call(1, "move", must(device.NewView[wide](q, 1)).Arg(), device.Value(particle{})), nil, "16 bytes", "24")
	wantErr(t, call(1, "move", particles, device.Value(reordered{})), nil, "argument 1", "at byte 0")

	column, steps := m.Index(1, 0), func(across, down int32) device.Arg { return device.Value([2]int32{across, down}) }
	wantErr(t, call(6, "scale", two, column.Arg()), nil, "argument 1", "stride of 6")
	wantErr(t, call(1, "scale", two, m.Slice(1, 1, 5).Arg()), nil, "stride of 6")
	wantErr(t, call(1, "stepped", m.Slice(1, 0, 4).Step(1, 2).Arg(), steps(1, 6)), nil, "stride of 2")
	wantErr(t, call(1, "add", m.Arg(), m.Transpose().Arg()), nil, "argument 1", "stride of 6")
	check(t, call(0, "scale", two, column.StridedArg()))
	check(t, call(0, "scale", two, column.Slice(0, 0, 1).Arg()))
	check(t, call(0, "scale", two, m.Transpose().Arg()))
	check(t, call(0, "add", m.Transpose().Arg(), m.Transpose().Arg()))
	check(t, call(0, "stepped", m.Slice(1, 0, 4).Step(1, 2).Arg(), steps(2, 6)))
	check(t, call(0, "stepped", m.Reshape(3, 3, 4).Slice(1, 0, 2).Slice(2, 0, 2).Arg(), steps(4, 3)))
	check(t, call(0, "fixed", column.Arg()))
	check(t, call(6, "square", column.Arg()))

	nothing := func(int, int) {}
	wantErr(t, q.For(1, nothing, device.Program{Source: "not C at all"}.Kernel("k")), nil, "arg_test.go:")
	if device.IsHost[B]() {
		check(t, q.For(1, nothing, device.Kernel{}, m.Arg()))
		check(t, q.For(1, nothing, device.Program{PTX: "only"}.Kernel("k"), m.Arg()))
		wantErr(t, call(1, "scale", two, device.ViewOf([]int{1}).Arg()), nil, "view of int")
	}
}
