package view

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/mpipe-go/mpipe/device"
)

func TestFieldsHasTheLayoutOfAView(t *testing.T) {
	layout := func(typ reflect.Type) (all []string) {
		for f := range typ.Fields() {
			kind := f.Type.String()
			if k := f.Type.Kind(); k == reflect.Pointer || k == reflect.UnsafePointer {
				kind = "pointer"
			}
			all = append(all, fmt.Sprint(f.Name, " ", kind, " at ", f.Offset))
		}
		return all
	}
	if got, want := layout(reflect.TypeFor[fields]()), layout(reflect.TypeFor[device.View[int8, device.CUDA]]()); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAgreesWithTheMethods(t *testing.T) {
	t.Run("slice", func(t *testing.T) {
		agrees(t, device.ViewOf(make([]int32, 6), 2, 3).Index(1, 1))
		agrees(t, device.ViewOf[int32](nil))
	})
	t.Run("host", agreesOn[device.Host])
	t.Run("opencl", agreesOn[device.OpenCL])
	t.Run("cuda", agreesOn[device.CUDA])
}

func agreesOn[B device.Backend](t *testing.T) {
	q, err := device.Open[B]()
	if errors.Is(err, device.ErrUnavailable) {
		t.Skip(err)
	}
	v, err := device.NewView[int32](q, 4, 5)
	if err != nil {
		t.Fatal(err)
	}
	all := []device.View[int32, B]{v, v.Index(1, 2), v.Slice(0, 0, 0), device.Empty[int32](q), {}}
	agrees(t, all...)
	if err := errors.Join(v.Free(), q.Close()); err != nil {
		t.Fatal(err)
	}
	agrees(t, all...)
}

func agrees[B device.Backend](t *testing.T, all ...device.View[int32, B]) {
	t.Helper()
	for _, v := range all {
		shape, handle, offset, err := Inspect(&v)
		wantHandle, wantOffset := v.Native()
		got := fmt.Sprintf("%v %v %v %v %p %d", *shape, handle, offset, err, Data(&v), len(Data(&v)))
		want := fmt.Sprintf("%v %v %v %v %p %d", v.Shape(), wantHandle, wantOffset, v.Err(), v.Data(), len(v.Data()))
		if got != want {
			t.Errorf("%v: got %s, want %s", v, got, want)
		}
	}
}
