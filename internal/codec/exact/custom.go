package exact

import (
	"encoding"
	"fmt"
	"reflect"
)

func (p *plan) marshal(at addr) ([]byte, error) {
	return reflect.NewAt(p.typ, at).Interface().(encoding.BinaryMarshaler).MarshalBinary()
}

func (p *plan) mustMarshal(at addr) []byte {
	data, err := p.marshal(at)
	if err != nil {
		fail(&fault{p, fmt.Errorf("its MarshalBinary failed: %w", err), func(at addr) bool {
			_, err := p.marshal(at)
			return err != nil
		}})
	}
	return data
}

func (p *plan) mustUnmarshal(at addr, data []byte) {
	if err := p.unmarshal(at, data); err != nil {
		fail(fmt.Errorf("%w: UnmarshalBinary of %s failed: %w", ErrCorrupt, p.typ, err))
	}
}

func (p *plan) unmarshal(at addr, data []byte) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("panic: %v", r)
		}
	}()
	return reflect.NewAt(p.typ, at).Interface().(encoding.BinaryUnmarshaler).UnmarshalBinary(data)
}
