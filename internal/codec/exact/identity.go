package exact

import (
	"encoding/binary"
	"fmt"

	"github.com/zeebo/xxh3"
)

// An identity describes a type in a way that is the same in every process that has
// that type.
type identity struct {
	// reach lists the type and all that it is built from, in a fixed order.
	reach []*plan
	// fingerprint is a hash of their names and layouts, the byte order and the format
	// version.
	fingerprint uint64
}

const formatVersion = 1

func (p *plan) identity() *identity {
	if id := p.id.Load(); id != nil {
		return id
	}
	return p.identify()
}

func (p *plan) identify() *identity {
	id := &identity{reach: []*plan{p}}
	index := map[*plan]int{p: 0}
	text := binary.NativeEndian.AppendUint32(nil, formatVersion)
	mention := func(role string, offset int, part *plan) {
		if part == nil {
			return
		}
		if _, ok := index[part]; !ok {
			index[part] = len(id.reach)
			id.reach = append(id.reach, part)
		}
		text = fmt.Appendf(text, " %s@%d=%d", role, offset, index[part])
	}
	for i := 0; i < len(id.reach); i++ {
		q := id.reach[i]
		text = fmt.Appendf(text, "\n%q %q %d", q.typ.PkgPath(), q.typ, q.kind)
		if q.kind != kindCustom {
			text = fmt.Appendf(text, " %s %d", q.typ.Kind(), q.size)
		}
		mention("key", 0, q.key)
		mention("elem", 0, q.elem)
		for _, f := range q.fields {
			mention(f.name, f.offset, f.plan)
		}
	}
	id.fingerprint = xxh3.Hash(text)
	p.id.Store(id)
	return id
}

// nameOf names the type with a fingerprint, if this process has met it.
func nameOf(fingerprint uint64) (name string) {
	plans.Range(func(_, known any) bool {
		p := known.(*plan)
		if id := p.id.Load(); id != nil && id.fingerprint == fingerprint {
			name = p.typ.String()
		}
		return name == ""
	})
	return name
}
