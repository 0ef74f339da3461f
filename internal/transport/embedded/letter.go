package embedded

import (
	"sync"

	"github.com/mpipe-go/mpipe/internal/mem"
	"github.com/mpipe-go/mpipe/internal/transport"
)

// A letter is a message between its arrival and its delivery.
type letter struct {
	source, tag int
	// data is the letter's own copy, unless a sender waits on it.
	data     mem.Region
	sender   *transport.Message
	from     *mailbox
	receiver *transport.Message
	next     *letter
}

var letterPool = sync.Pool{New: func() any { return new(letter) }}

// deliver copies the letter to its receiver, of mailbox to, and ends both sides.
func (t *letter) deliver(to, by *mailbox) {
	m := t.receiver
	if n, ok := m.Accept(t.source, t.tag, t.data.Size(), t.data.Elem); ok && !t.share(to, by) {
		m.Err = mem.Copy(&m.Region, &t.data, n)
	}
	if t.sender != nil {
		t.from.finish(t.sender)
	} else {
		t.data.Return()
	}
	to.finish(t.receiver)
	*t = letter{}
	letterPool.Put(t)
}

// letters is a queue in order of arrival.
type letters struct{ head, tail *letter }

func (q *letters) push(t *letter) {
	t.next = nil
	if q.head == nil {
		q.head = t
	} else {
		q.tail.next = t
	}
	q.tail = t
}

// find returns the first letter that satisfies f, and takes it out if asked to.
func (q *letters) find(take bool, f func(*letter) bool) *letter {
	var before *letter
	for at := &q.head; *at != nil; before, at = *at, &(*at).next {
		if t := *at; f(t) {
			if take {
				if *at = t.next; q.tail == t {
					q.tail = before
				}
			}
			return t
		}
	}
	return nil
}
