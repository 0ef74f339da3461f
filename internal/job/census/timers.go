package census

import (
	"errors"
	"reflect"
	"slices"
	"time"
)

// A heap dump does not give the types of objects, and the layout of a timer is
// private to the runtime. So timers are found by their likeness to samples
// that are made just before the dump.

// timerSamples has a pending and a stopped timer of each kind.
type timerSamples struct {
	pendingFunc, stoppedFunc *time.Timer
	pendingChan, stoppedChan *time.Timer
}

func newTimerSamples() *timerSamples {
	const never = 1000 * time.Hour
	s := &timerSamples{
		pendingFunc: time.AfterFunc(never, func() {}), stoppedFunc: time.AfterFunc(never, func() {}),
		pendingChan: time.NewTimer(never), stoppedChan: time.NewTimer(never),
	}
	s.stoppedFunc.Stop()
	s.stoppedChan.Stop()
	return s
}

func (s *timerSamples) stop() {
	s.pendingFunc.Stop()
	s.pendingChan.Stop()
}

// A timer is a time.Timer or a time.Ticker in a dump.
type timer struct {
	// runsFunc says that time.AfterFunc made the timer. The others send on a channel.
	runsFunc bool
	pending  bool
	// payload points to the function or the channel, and links to the
	// scheduler's queue of timers.
	payload, links []uint64
}

// A timerLayout is what the samples show of timers. Its numbers are offsets.
type timerLayout struct {
	funcSample, chanSample block
	// kind has the pointers to code and types, in which timers of one kind agree.
	kind []uint64
	// due has the words that are zero unless the timer is pending.
	due []uint64
	// payload has the pointers to the function or the channel.
	payload []uint64
}

var errTimerLayout = errors.New("timers cannot be recognized in the heap dump")

// timers returns the timers in d, less the samples, by their index in d.objects.
func (d *dump) timers(s *timerSamples) (map[int]timer, error) {
	var samples []block
	for _, t := range []*time.Timer{s.pendingFunc, s.stoppedFunc, s.pendingChan, s.stoppedChan} {
		i := d.find(Address(t))
		if i < 0 || len(samples) > 0 && d.objects[i].size != samples[0].size {
			return nil, errTimerLayout
		}
		samples = append(samples, d.objects[i])
	}
	l := d.timerLayout(samples[0], samples[1], samples[2], samples[3], uint64(reflect.ValueOf(s.pendingChan.C).Pointer()))
	if len(l.kind) == 0 || len(l.due) == 0 || len(l.payload) == 0 {
		return nil, errTimerLayout
	}
	found := map[int]timer{}
	for i, b := range d.objects {
		if t, ok := d.asTimer(b, &l); ok {
			t.pending = t.pending && !slices.Contains(samples, b)
			found[i] = t
		}
	}
	return found, nil
}

func (d *dump) timerLayout(pendingFunc, stoppedFunc, pendingChan, stoppedChan block, channel uint64) timerLayout {
	l := timerLayout{funcSample: pendingFunc, chanSample: pendingChan}
	for offset, addr := range d.pointers(pendingChan) {
		switch {
		case addr == channel:
			l.payload = append(l.payload, offset)
		case addr == d.word(stoppedChan, offset) && d.word(pendingFunc, offset) != addr && d.find(addr) < 0:
			l.kind = append(l.kind, offset)
		}
	}
	for offset := uint64(0); offset < pendingFunc.size; offset += wordSize {
		if d.word(pendingFunc, offset) != 0 && d.word(pendingChan, offset) != 0 &&
			d.word(stoppedFunc, offset) == 0 && d.word(stoppedChan, offset) == 0 {
			l.due = append(l.due, offset)
		}
	}
	return l
}

func (d *dump) asTimer(b block, l *timerLayout) (t timer, ok bool) {
	like := func(sample block) bool {
		return b.size == sample.size &&
			!slices.ContainsFunc(l.kind, func(offset uint64) bool { return d.word(b, offset) != d.word(sample, offset) })
	}
	if t.runsFunc = like(l.funcSample); !t.runsFunc && !like(l.chanSample) {
		return t, false
	}
	t.pending = slices.ContainsFunc(l.due, func(offset uint64) bool { return d.word(b, offset) != 0 })
	for offset, addr := range d.pointers(b) {
		switch {
		case slices.Contains(l.payload, offset):
			t.payload = append(t.payload, addr)
		case !slices.Contains(l.kind, offset):
			t.links = append(t.links, addr)
		}
	}
	return t, true
}
