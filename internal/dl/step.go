package dl

// A Step is a call whose C int result is zero unless it fails. Its arguments
// are as for [Func.Invoke].
type Step struct {
	F    Func
	Args [10]uintptr
	// Flag is the address of a C int. While that is zero, the call is made
	// again, up to Repeats times.
	Flag, Repeats uintptr
	Result        uintptr
}

// Set makes the step a single call of f.
func (s *Step) Set(f Func, args ...uintptr) {
	s.F, s.Repeats = f, 0
	for i, arg := range args { //nolint:staticcheck // for so few words a loop is quicker than copy
		s.Args[i] = arg
	}
}

// Run takes the steps in order, and none after one that fails. With cgo that is
// one crossing into C, however many calls there are.
func Run(steps []Step) { run(steps) }
