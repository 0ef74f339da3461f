package exact

import (
	"errors"
	"reflect"
	"time"
)

var errKeysCollide = errors.New("two of its keys would be equal on arrival, such as times that differ only in their monotonic clock readings: " +
	"make times into keys with Round(0), and let no key depend on a lock's state or on what its MarshalBinary leaves out")

// mapEntries writes the entries of the map m. It refuses a map that would
// arrive with fewer. Only a key that changes on the way can cause that, so a
// map without such a key is not read a second time.
func (e *encoder) mapEntries(p *plan, m addr) {
	outer := e.keyChanged
	e.keyChanged = false
	p.entries.each(m, e)
	if e.keyChanged && keysCollide(p, m) {
		fail(&fault{p, errKeysCollide, func(at addr) bool { return *as[addr](at) == m }})
	}
	e.keyChanged = outer
}

func (e *encoder) entry(p *plan, key, value addr) {
	e.values(p.key, key, 1)
	if p.key.lossy && !e.keyChanged {
		e.keyChanged = asReceived(p.key, key)
	}
	e.values(p.elem, value, 1)
}

// A keySet collects the keys of a map as the receiver would have them.
type keySet struct{ keys reflect.Value }

func (s *keySet) entry(p *plan, key, _ addr) {
	asReceived(p.key, key)
	s.keys.SetMapIndex(p.key.variable(key), reflect.ValueOf(struct{}{}))
}

func keysCollide(p *plan, m addr) bool {
	set, ok := p.keySets.Get().(*keySet)
	if !ok {
		set = &keySet{reflect.MakeMap(reflect.MapOf(p.key.typ, reflect.TypeFor[struct{}]()))}
	}
	p.entries.each(m, set)
	collide := set.keys.Len() < p.entries.length(m)
	set.keys.Clear()
	p.keySets.Put(set)
	return collide
}

// asReceived drops from the comparable value at an address whatever a message
// drops, and reports whether that changed it. Pointers are not followed, since
// those that differ still differ on arrival unless their targets have no size.
func asReceived(p *plan, at addr) (changed bool) {
	if !p.lossy {
		return false
	}
	switch p.kind {
	case kindStruct:
		for _, f := range p.fields {
			changed = asReceived(f.plan, plus(at, f.offset)) || changed
		}
	case kindArray:
		for i := range p.count {
			changed = asReceived(p.elem, plus(at, i*p.elem.size)) || changed
		}
	case kindTime:
		changed = replace(as[time.Time](at), as[time.Time](at).Round(0))
	case kindPointer:
		changed = *as[addr](at) != nil && replace(as[addr](at), zeroBase)
	case kindLock:
		changed = !p.variable(at).IsZero()
		p.variable(at).SetZero()
	case kindCustom:
		changed = customAsReceived(p, at)
	case kindInterface:
		changed = heldAsReceived(p, at)
	default:
	}
	return changed
}

func replace[T comparable](variable *T, value T) (changed bool) {
	changed, *variable = *variable != value, value
	return changed
}

func customAsReceived(p *plan, at addr) (changed bool) {
	sent, fresh := p.variable(at), p.allocate(1)
	received := p.variable(fresh)
	// A failure of UnmarshalBinary is left for the receiver to report. The bytes
	// are copied because UnmarshalBinary may keep or change them.
	if p.unmarshal(fresh, append([]byte(nil), p.mustMarshal(at)...)) != nil || !received.Comparable() || received.Equal(sent) {
		return false
	}
	sent.Set(received)
	return true
}

func heldAsReceived(p *plan, at addr) (changed bool) {
	inner, data := p.held(at)
	if inner == nil || !inner.lossy {
		return false
	}
	if _, missing := inner.spell(); missing != nil {
		return false // each such error has a substitute of its own
	}
	clone := inner.allocate(1) // an interface's value must not be written to
	inner.variable(clone).Set(inner.variable(data))
	if changed = asReceived(inner, clone); changed {
		p.variable(at).Set(inner.variable(clone))
	}
	return changed
}
