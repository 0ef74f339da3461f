package exact

import (
	"reflect"
	"sync"
)

// A mapAccess creates, reads and fills the maps of one type. A map is passed as
// the single pointer that a map variable holds.
type mapAccess interface {
	create(capacity int) addr
	length(m addr) int
	// each calls v with a copy of every entry, which v may change.
	each(m addr, v entryVisitor)
	// fill adds n entries to m. It calls v to write each one into zeroed memory.
	fill(m addr, n int, v entryVisitor)
}

// An entryVisitor is called for each entry of a map. It must not keep either
// address after it returns.
type entryVisitor interface {
	entry(p *plan, key, value addr)
}

// accessFor returns compiled code for the commonest maps, which is twice as
// fast as reflection.
func accessFor(p *plan) mapAccess {
	var access mapAccess
	switch p.key.typ {
	case reflect.TypeFor[string]():
		access = compiledAccess[string](p)
	case reflect.TypeFor[int]():
		access = compiledAccess[int](p)
	case reflect.TypeFor[int64]():
		access = compiledAccess[int64](p)
	}
	if access == nil {
		return &reflectedMap{plan: p}
	}
	return access
}

func compiledAccess[K comparable](p *plan) mapAccess {
	switch p.elem.typ {
	case reflect.TypeFor[string]():
		return &compiledMap[K, string]{plan: p}
	case reflect.TypeFor[int]():
		return &compiledMap[K, int]{plan: p}
	case reflect.TypeFor[int64]():
		return &compiledMap[K, int64]{plan: p}
	case reflect.TypeFor[float64]():
		return &compiledMap[K, float64]{plan: p}
	case reflect.TypeFor[bool]():
		return &compiledMap[K, bool]{plan: p}
	case reflect.TypeFor[any]():
		return &compiledMap[K, any]{plan: p}
	}
	return nil
}

type compiledMap[K comparable, V any] struct {
	plan  *plan
	spare sync.Pool // of zero *pairs[K, V]
}

type pair[K, V any] struct {
	key   K
	value V
}

// pairs lets fill decode several entries before it inserts any. Hashing a key
// right after writing it would stall the processor until the write completes.
type pairs[K, V any] [16]pair[K, V]

func (*compiledMap[K, V]) create(capacity int) addr {
	return headerOf(make(map[K]V, capacity)).data
}

func (*compiledMap[K, V]) length(m addr) int { return len(*as[map[K]V](addrOf(&m))) }

func (c *compiledMap[K, V]) borrow() *pairs[K, V] {
	if entries, ok := c.spare.Get().(*pairs[K, V]); ok {
		return entries
	}
	return new(pairs[K, V])
}

func (c *compiledMap[K, V]) each(m addr, v entryVisitor) {
	entries := c.borrow()
	entry := &entries[0]
	for entry.key, entry.value = range *as[map[K]V](addrOf(&m)) {
		v.entry(c.plan, addrOf(&entry.key), addrOf(&entry.value))
	}
	*entry = pair[K, V]{}
	c.spare.Put(entries)
}

func (c *compiledMap[K, V]) fill(m addr, n int, v entryVisitor) {
	entries, typed := c.borrow(), *as[map[K]V](addrOf(&m))
	for ; n > 0; n -= len(entries) {
		some := entries[:min(n, len(entries))]
		for i := range some {
			v.entry(c.plan, addrOf(&some[i].key), addrOf(&some[i].value))
		}
		for i := range some {
			typed[some[i].key] = some[i].value
		}
		clear(some)
	}
	c.spare.Put(entries)
}

type reflectedMap struct {
	plan  *plan
	spare sync.Pool // of zero *reflectedPair
}

type reflectedPair struct {
	key, value     reflect.Value
	keyAt, valueAt addr
}

func (e *reflectedPair) clear() {
	e.key.SetZero()
	e.value.SetZero()
}

func (r *reflectedMap) create(capacity int) addr {
	return reflect.MakeMapWithSize(r.plan.typ, capacity).UnsafePointer()
}

func (r *reflectedMap) length(m addr) int { return reflect.ValueOf(r.plan.boxed(m)).Len() }

func (r *reflectedMap) borrow() *reflectedPair {
	if entry, ok := r.spare.Get().(*reflectedPair); ok {
		return entry
	}
	key, value := r.plan.key.allocate(1), r.plan.elem.allocate(1)
	return &reflectedPair{r.plan.key.variable(key), r.plan.elem.variable(value), key, value}
}

func (r *reflectedMap) each(m addr, v entryVisitor) {
	entry := r.borrow()
	for it := reflect.ValueOf(r.plan.boxed(m)).MapRange(); it.Next(); {
		entry.key.SetIterKey(it)
		entry.value.SetIterValue(it)
		v.entry(r.plan, entry.keyAt, entry.valueAt)
	}
	entry.clear()
	r.spare.Put(entry)
}

func (r *reflectedMap) fill(m addr, n int, v entryVisitor) {
	entry, typed := r.borrow(), reflect.ValueOf(r.plan.boxed(m))
	for range n {
		v.entry(r.plan, entry.keyAt, entry.valueAt)
		if r.plan.key.refs && !entry.key.Comparable() {
			corrupt("a key in it cannot be hashed")
		}
		typed.SetMapIndex(entry.key, entry.value)
		entry.clear()
	}
	r.spare.Put(entry)
}
