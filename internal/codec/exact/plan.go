package exact

import (
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mpipe-go/mpipe/internal/codec/methods"
)

type kind uint8

const (
	kindRaw kind = iota // a number or a bool; as a step, any pointer-free run
	kindString
	kindArray
	kindStruct
	kindPointer
	kindSlice
	kindMap
	kindInterface
	kindTime
	kindZone
	kindCustom  // has its own encoding
	kindLock    // arrives unlocked
	kindRefused // travels only as its zero value
)

// A plan says how the values of one type are walked. It does not change once
// planOf has returned it.
type plan struct {
	typ      reflect.Type
	typeWord addr
	kind     kind
	size     int
	// minBytes is the least number of bytes that a value takes in a message, not
	// counting what it refers to. It is zero only if size is.
	minBytes int
	// height is how deep structs and arrays nest in a value.
	height int

	elem, key *plan
	count     int // an array's length
	fields    []field
	steps     []step
	entries   mapAccess

	traits
	direct bool // an interface holds the value itself, not a pointer to it
	empty  bool // an interface without methods
	// numeric marks the digits of a big number, where nil and empty are equal.
	numeric bool

	id       atomic.Pointer[identity]
	spelling atomic.Pointer[string]
	keySets  sync.Pool // of empty *keySet, for a map
}

// traits describe a value's own bytes, and not what it refers to.
type traits struct {
	flat   bool // can be copied whole
	dense  bool // flat, and without padding
	bools  bool // some bytes may only be 0 or 1
	refs   bool // has a pointer, slice, map or interface
	custom bool // some part has its own encoding
	lossy  bool // values that differ by == may be equal on arrival
}

type field struct {
	name   string
	offset int
	plan   *plan
}

// A step is one item of a value, with nested structs flattened and
// neighbouring pointer-free fields merged into a run of size bytes.
type step struct {
	kind         kind
	offset, size int
	plan         *plan
	bools        []field // the parts of a run that have any
}

var (
	plans     sync.Map // reflect.Type to *plan
	recent    [256]atomic.Pointer[plan]
	compiling sync.Mutex
)

func planOf(t reflect.Type) *plan {
	descriptor := headerOf(t).data
	slot := &recent[uintptr(descriptor)>>5%uintptr(len(recent))]
	if p := slot.Load(); p != nil && p.typeWord == descriptor {
		return p
	}
	known, ok := plans.Load(t)
	if !ok {
		known = compile(t)
	}
	p := known.(*plan)
	slot.Store(p)
	return p
}

// A compiler makes plans. It finishes a type's own layout before it follows the
// type's pointers, slices and maps, so it terminates on recursive types.
type compiler struct {
	made    map[reflect.Type]*plan
	pending []*plan
}

func compile(t reflect.Type) *plan {
	compiling.Lock()
	defer compiling.Unlock()
	c := compiler{made: map[reflect.Type]*plan{}}
	root := c.layout(t)
	for i := 0; i < len(c.pending); i++ {
		p := c.pending[i]
		p.elem = c.layout(p.typ.Elem())
		if p.kind == kindMap {
			p.key = c.layout(p.typ.Key())
			p.entries = accessFor(p)
		}
	}
	for t, p := range c.made {
		plans.Store(t, p)
	}
	return root
}

func (c *compiler) layout(t reflect.Type) *plan {
	if p, ok := plans.Load(t); ok {
		return p.(*plan)
	}
	if p, ok := c.made[t]; ok {
		return p
	}
	p := &plan{typ: t, typeWord: headerOf(t).data, kind: kindOf(t), size: int(t.Size()), minBytes: 1}
	c.made[t] = p
	switch p.kind {
	case kindRaw:
		p.traits = traits{flat: true, dense: true, bools: t.Kind() == reflect.Bool}
	case kindArray:
		p.elem, p.count = c.layout(t.Elem()), t.Len()
		p.traits, p.minBytes, p.height = p.elem.traits, p.count*p.elem.minBytes, p.elem.height+1
	case kindStruct:
		c.structure(p)
	case kindPointer, kindSlice, kindMap:
		p.refs, p.lossy = true, p.kind == kindPointer && t.Elem().Size() == 0
		p.numeric = t.PkgPath() == "math/big"
		c.pending = append(c.pending, p)
	case kindInterface:
		p.refs, p.lossy, p.empty = true, true, t.NumMethod() == 0
	case kindCustom:
		p.custom, p.lossy = true, true
	case kindTime, kindLock:
		p.lossy = true
	default:
	}
	switch {
	case p.flat:
		p.minBytes, p.steps = p.size, []step{{kind: kindRaw, size: p.size}}
		if p.bools {
			p.steps[0].bools = []field{{plan: p}}
		}
	case p.kind != kindStruct:
		p.steps = []step{{kind: p.kind, plan: p}}
	}
	if p.kind != kindInterface && p.size == int(reflect.TypeFor[addr]().Size()) {
		p.direct = headerOf(reflect.Zero(t).Interface()).data == nil
	}
	return p
}

func (c *compiler) structure(p *plan) {
	p.flat, p.dense = true, true
	used := 0
	for f := range p.typ.Fields() {
		part := field{f.Name, int(f.Offset), c.layout(f.Type)}
		if part.plan.size == 0 {
			continue
		}
		p.fields = append(p.fields, part)
		p.flat = p.flat && part.plan.flat
		p.dense = p.dense && part.plan.dense && f.Name != "_"
		p.bools = p.bools || part.plan.bools
		p.refs = p.refs || part.plan.refs
		p.custom = p.custom || part.plan.custom
		p.lossy = p.lossy || part.plan.lossy
		p.height = max(p.height, part.plan.height+1)
		used += part.plan.size
		for _, s := range part.plan.steps {
			p.addStep(s, part.offset)
		}
	}
	p.dense = p.dense && used == p.size
	p.minBytes = 0
	for _, s := range p.steps {
		if s.kind == kindRaw {
			p.minBytes += s.size
		} else {
			p.minBytes += s.plan.minBytes
		}
	}
}

func (p *plan) addStep(s step, base int) {
	bools := s.bools
	s.offset, s.bools = s.offset+base, nil
	if n := len(p.steps); n > 0 && s.kind == kindRaw && p.steps[n-1].kind == kindRaw {
		p.steps[n-1].size = s.offset + s.size - p.steps[n-1].offset
	} else {
		p.steps = append(p.steps, s)
	}
	last := &p.steps[len(p.steps)-1]
	for _, b := range bools {
		last.bools = append(last.bools, field{offset: b.offset + base, plan: b.plan})
	}
}

// handles lists the structs that refer to a resource of their own process. A copy
// of their fields would be meaningless in another.
var handles = []string{
	"os.File", "os.Process", "unique.Handle",
	"mpipe/comm.Comm", "mpipe/dist.Ref", "mpipe/pipe.Buffer", "mpipe/pipe.Sender",
	"mpipe/device.View", "mpipe/device.Vector", "mpipe/device.Buffer", "mpipe/device.Queue",
}

func kindOf(t reflect.Type) kind {
	name, _, _ := strings.Cut(t.PkgPath()+"."+t.Name(), "[")
	switch {
	case t.Size() == 0:
		return kindRaw
	case t == reflect.TypeFor[*time.Location]():
		return kindZone
	case name == "sync.Mutex", name == "sync.RWMutex":
		return kindLock
	case slices.Contains(handles, strings.TrimPrefix(name, "github.com/mpipe-go/")):
		return kindRefused
	case name != "time.Time" && name != "net/url.URL" && methods.Binary(t):
		return kindCustom // MarshalBinary of a Time or a URL would lose detail
	}
	switch t.Kind() {
	case reflect.String:
		return kindString
	case reflect.Array:
		return kindArray
	case reflect.Struct:
		if t.ConvertibleTo(reflect.TypeFor[time.Time]()) {
			return kindTime
		}
		return kindStruct
	case reflect.Pointer:
		return kindPointer
	case reflect.Slice:
		return kindSlice
	case reflect.Map:
		return kindMap
	case reflect.Interface:
		return kindInterface
	case reflect.Func, reflect.Chan, reflect.UnsafePointer:
		return kindRefused
	default:
		return kindRaw
	}
}
