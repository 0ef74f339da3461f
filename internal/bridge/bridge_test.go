package bridge_test

import (
	"reflect"
	"testing"

	"github.com/mpipe-go/mpipe/internal/bridge"
	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/mem/elem"
	"github.com/mpipe-go/mpipe/pipe"
)

func TestPublicTypesOnlyWrapInternalOnes(t *testing.T) {
	for outer, inner := range map[reflect.Type]reflect.Type{
		reflect.TypeFor[pipe.Span[int]](): reflect.TypeFor[pipe.Region](),
		reflect.TypeFor[pipe.Region]():    reflect.TypeFor[mem.Region](),
		reflect.TypeFor[pipe.Type]():      reflect.TypeFor[*elem.Type](),
	} {
		if outer.NumField() != 1 || outer.Field(0).Type != inner {
			t.Errorf("%v must have one field, of type %v", outer, inner)
		}
	}
}

func TestConversions(t *testing.T) {
	data := []int16{1, 2, 3}
	if got := bridge.Region(pipe.SpanOf(data).Region); got != mem.Of(data) {
		t.Errorf("Region gave %+v", got)
	}
	if got := bridge.Span[int16](mem.Of(data)); got != pipe.SpanOf(data) {
		t.Errorf("Span gave %+v", got)
	}
	if got := bridge.Elem(pipe.TypeOf[int16]()); got != elem.Of[int16]() {
		t.Errorf("Elem gave %+v", got)
	}
}
