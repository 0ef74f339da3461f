package device

import (
	"errors"
	"fmt"
	"path"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/mpipe-go/mpipe/device/internal/csource"
)

// A declaration is what is known of a kernel in C before it is compiled.
type declaration struct {
	// line is the first Go line that made the kernel.
	line       string
	signatures [csource.Targets]func() *signature
}

// declarations maps each Kernel that is not generated to its *declaration.
var declarations sync.Map

// declare records k, on behalf of the caller's caller.
func declare(k Kernel) {
	if _, known := declarations.Load(k); known {
		return
	}
	_, file, line, _ := runtime.Caller(2)
	d := &declaration{line: fmt.Sprintf("%s:%d", path.Base(file), line)}
	for target := range csource.Targets {
		d.signatures[target] = sync.OnceValue(func() *signature { return readSignature(k.id.Value(), target) })
	}
	declarations.LoadOrStore(k, d)
}

// declaration returns nil for the zero Kernel and for a generated one.
func (k Kernel) declaration() *declaration {
	if k == (Kernel{}) || k.id.Value().generated {
		return nil
	}
	d, _ := declarations.Load(k)
	return d.(*declaration)
}

// annotate names the kernel in err, and the line that made it.
func (k Kernel) annotate(err error) error {
	name := k.id.Value().name
	if d := k.declaration(); d != nil {
		name += " (" + d.line + ")"
	}
	return fmt.Errorf("device: kernel %s: %w", name, err)
}

// A signature is a kernel's parameters on one target.
type signature struct {
	// Signature is nil if the parameters are unknown.
	*csource.Signature
	absent bool
	// accepted has the last Go type that fitted each parameter.
	accepted []atomic.Pointer[csource.GoType]
}

func readSignature(id kernelID, target csource.Target) *signature {
	p, s := id.program.Value(), new(signature)
	if p.Source == "" && p.PTX != "" {
		return s
	}
	if s.Signature, s.absent = csource.Read(prelude+p.Source, id.name, target); s.Signature != nil {
		s.accepted = make([]atomic.Pointer[csource.GoType], len(s.Params))
	}
	return s
}

// arguments are those of one launch. first has the count that For adds, if any.
type arguments struct{ first, rest []Arg }

func (c *arguments) len() int { return len(c.first) + len(c.rest) }

func (c *arguments) at(i int) *Arg {
	if i < len(c.first) {
		return &c.first[i]
	}
	return &c.rest[i-len(c.first)]
}

// name numbers an argument as the caller wrote it.
func (c *arguments) name(i int) string {
	if i < len(c.first) {
		return "the count of For"
	}
	return fmt.Sprint("argument ", i-len(c.first))
}

// check compares the arguments with k's parameters on a device. The host, for which
// device is nil, refuses only what every device would.
func (k Kernel) check(device *accelerator, c *arguments) error {
	d := k.declaration()
	if d == nil {
		return nil
	}
	if device != nil {
		// The compiler says best why a kernel is absent.
		return d.signatures[device.target()]().check(c)
	}
	var refusal error
	for _, read := range d.signatures {
		if s := read(); !s.absent {
			err := s.check(c)
			if err == nil {
				return nil
			}
			if refusal == nil {
				refusal = err
			}
		}
	}
	if refusal == nil {
		return errors.New("the program has no KERNEL of that name")
	}
	return refusal
}

func (d *accelerator) target() csource.Target {
	switch {
	case d.addressed:
		return csource.CUDA
	case d.info.Float64:
		return csource.OpenCL
	}
	return csource.OpenCLSingle
}

func (s *signature) check(c *arguments) error {
	if s.Signature == nil {
		return nil
	}
	if c.len() != len(s.Params) {
		return s.wrongCount(c)
	}
	strided := false
	for i := range s.Params {
		if err := s.checkType(c, i); err != nil {
			return err
		}
		strided = strided || c.at(i).spacing.strides[0] != 0
	}
	if strided {
		return s.checkStrides(c)
	}
	return nil
}

func (s *signature) wrongCount(c *arguments) error {
	list, given := "", fmt.Sprint(c.len())
	for i, p := range s.Params {
		if i > 0 {
			list += ", "
		}
		list += p.Text
	}
	if len(c.first) > 0 {
		given += ", of which the first is the count of For"
	}
	return fmt.Errorf("it has %d parameters (%s) but was given %s", len(s.Params), list, given)
}

func (s *signature) checkType(c *arguments, i int) error {
	a, p := c.at(i), &s.Params[i]
	view := a.isView()
	switch {
	case !view && a.rare != nil && a.rare.err != nil:
		return fmt.Errorf("%s: %w", c.name(i), a.rare.err)
	case !view && a.size == 0:
		return fmt.Errorf("%s is the zero Arg", c.name(i))
	case view != p.View:
		return fmt.Errorf("%s is %s, but the kernel takes %s: a view goes where the kernel has VIEW, and only there", c.name(i), a.describe(), p.Text)
	case a.typ == nil:
		return nil
	}
	if last := s.accepted[i].Load(); last != nil && last.Type == a.typ {
		return nil
	}
	t := csource.Describe(a.typ)
	if !p.Layout.Fits(t.Layout) {
		return fmt.Errorf("%s is %s, but the kernel takes %s: %s", c.name(i), a.describe(), p.Text, csource.Difference(p.Layout, t.Layout))
	}
	s.accepted[i].Store(t)
	return nil
}

func (a *Arg) describe() string {
	switch {
	case a.typ == nil:
		return "a workspace"
	case a.isView():
		return "a view of " + a.typ.String()
	}
	return "a value of type " + a.typ.String()
}
