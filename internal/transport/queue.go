package transport

// An Envelope is what a message is matched by. In that of a receive or probe,
// either field may be a wildcard.
type Envelope struct{ Source, Tag int }

// Accepts reports whether a receive with this envelope takes a message with another.
func (e Envelope) Accepts(message Envelope) bool {
	return (e.Source == message.Source || e.Source == AnySource) && (e.Tag == message.Tag || e.Tag == AnyTag)
}

// An entry is in one list of each of these kinds. The last three exist only
// while the queue is long.
const (
	whole = iota
	byEnvelope
	bySource
	byTag
	listKinds
)

// indexFrom is the length at which a map becomes quicker than a search.
const indexFrom = 16

// An Entry is a value's place in a [Queue].
type Entry[T any] struct {
	Envelope
	value *T
	order uint64
	links [listKinds]struct{ previous, next *Entry[T] }
}

// Queued reports whether the entry is in a queue.
func (e *Entry[T]) Queued() bool { return e.value != nil }

type list[T any] struct{ first, last *Entry[T] }

type listKey struct {
	kind int
	Envelope
}

func keyOf(kind int, e Envelope) listKey {
	switch kind {
	case bySource:
		e.Tag = 0
	case byTag:
		e.Source = 0
	}
	return listKey{kind, e}
}

// A Queue has values in the order of their coming, and finds the first that
// matches an envelope in constant time, however long it is.
type Queue[T any] struct {
	all    list[T]
	length int
	pushed uint64
	// indexed is set when the queue becomes long, and cleared when it is empty.
	indexed bool
	index   map[listKey]list[T]
}

// Len returns the number of values.
func (q *Queue[T]) Len() int { return q.length }

// Push adds a value at the end. e is its own entry, with the envelope set.
func (q *Queue[T]) Push(e *Entry[T], value *T) {
	q.Number(e)
	q.Insert(e, value)
}

// Number gives e the place at the end, for a later Insert.
func (q *Queue[T]) Number(e *Entry[T]) {
	q.pushed++
	e.order = q.pushed
}

// Insert adds a value at the place that its entry was last given.
func (q *Queue[T]) Insert(e *Entry[T], value *T) {
	e.value = value
	q.all.insert(whole, e)
	switch q.length++; {
	case q.indexed:
		q.addToIndex(e)
	case q.length >= indexFrom:
		if q.indexed = true; q.index == nil {
			q.index = map[listKey]list[T]{}
		}
		for e := q.all.first; e != nil; e = e.links[whole].next {
			q.addToIndex(e)
		}
	}
}

func (q *Queue[T]) addToIndex(e *Entry[T]) {
	for kind := byEnvelope; kind < listKinds; kind++ {
		key := keyOf(kind, e.Envelope)
		l := q.index[key]
		l.insert(kind, e)
		q.index[key] = l
	}
}

// Remove takes out an entry that is in the queue.
func (q *Queue[T]) Remove(e *Entry[T]) {
	q.all.remove(whole, e)
	e.value = nil
	q.length--
	if !q.indexed {
		return
	}
	for kind := byEnvelope; kind < listKinds; kind++ {
		key := keyOf(kind, e.Envelope)
		l := q.index[key]
		if l.remove(kind, e); l.first == nil {
			delete(q.index, key)
		} else {
			q.index[key] = l
		}
	}
	q.indexed = q.length > 0
}

// insert searches from the end, where all but a message that was given back go.
func (l *list[T]) insert(kind int, e *Entry[T]) {
	previous, next := l.last, (*Entry[T])(nil)
	for previous != nil && previous.order > e.order {
		previous, next = previous.links[kind].previous, previous
	}
	l.join(kind, previous, e)
	l.join(kind, e, next)
}

func (l *list[T]) remove(kind int, e *Entry[T]) {
	links := &e.links[kind]
	l.join(kind, links.previous, links.next)
	links.previous, links.next = nil, nil
}

// join makes b follow a. Either is nil for an end of the list.
func (l *list[T]) join(kind int, a, b *Entry[T]) {
	if a == nil {
		l.first = b
	} else {
		a.links[kind].next = b
	}
	if b == nil {
		l.last = a
	} else {
		b.links[kind].previous = a
	}
}

// AcceptedBy returns the first message that a receive would take, or nil.
func (q *Queue[T]) AcceptedBy(receive Envelope) *T {
	var e *Entry[T]
	switch anySource, anyTag := receive.Source == AnySource, receive.Tag == AnyTag; {
	case !q.indexed || anySource && anyTag:
		for e = q.all.first; e != nil && !receive.Accepts(e.Envelope); e = e.links[whole].next {
		}
	case anyTag:
		e = q.index[keyOf(bySource, receive)].first
	case anySource:
		e = q.index[keyOf(byTag, receive)].first
	default:
		e = q.index[keyOf(byEnvelope, receive)].first
	}
	return valueOf(e)
}

// Accepting returns the first receive that would take a message, or nil.
func (q *Queue[T]) Accepting(message Envelope) *T {
	var first *Entry[T]
	if !q.indexed {
		for first = q.all.first; first != nil && !first.Accepts(message); first = first.links[whole].next {
		}
		return valueOf(first)
	}
	for _, receive := range message.acceptors() {
		if e := q.index[keyOf(byEnvelope, receive)].first; e != nil && (first == nil || e.order < first.order) {
			first = e
		}
	}
	return valueOf(first)
}

// acceptors returns the envelope of every receive that would take a message.
func (e Envelope) acceptors() [4]Envelope {
	return [...]Envelope{e, {e.Source, AnyTag}, {AnySource, e.Tag}, {AnySource, AnyTag}}
}

// First returns the first value, or nil.
func (q *Queue[T]) First() *T { return valueOf(q.all.first) }

// Next returns the value after e's, or nil.
func (e *Entry[T]) Next() *T { return valueOf(e.links[whole].next) }

// All yields the values in order. The queue must not change meanwhile.
func (q *Queue[T]) All(yield func(*T) bool) {
	for e := q.all.first; e != nil && yield(e.value); e = e.links[whole].next {
	}
}

func valueOf[T any](e *Entry[T]) *T {
	if e == nil {
		return nil
	}
	return e.value
}
