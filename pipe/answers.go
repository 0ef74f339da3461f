package pipe

import "github.com/mpipe-go/mpipe/internal/bridge/answers"

func init() {
	answers.Of = func(buffer any) *answers.Pipe {
		if p, ok := buffer.(interface{ answersOf(any) *answers.Pipe }); ok {
			return p.answersOf(buffer)
		}
		return nil
	}
}

// answersOf returns nil unless self is b. It may be a type that embeds b.
func (b *Buffer[T, C]) answersOf(self any) *answers.Pipe {
	if same, ok := self.(*Buffer[T, C]); !ok || same != b {
		return nil
	}
	return &b.answers
}

func (s *Sender[T, C]) answersOf(self any) *answers.Pipe {
	if same, ok := self.(*Sender[T, C]); !ok || same != s {
		return nil
	}
	return &s.answers
}

// containerAnswers returns the record of a pipe that has no stages yet.
func containerAnswers(container any) (p answers.Pipe) {
	if f, ok := container.(answers.Forwarder); ok {
		return *f.Answers()
	}
	if inner := answers.Of(container); inner != nil {
		return *inner
	}
	if p.Locator, _ = container.(answers.Locator); p.Locator == nil {
		p.Has = answers.Spans
	}
	p.Has |= ifHas[Typer](container, answers.ElemType) | ifHas[Deferrer](container, answers.Deferred) |
		ifHas[Partitioner](container, answers.Partition) | ifHas[PartitionObserver](container, answers.ObservePartition) |
		ifHas[Committer](container, answers.Commit)
	return p
}

// answersWith returns the record of a pipe that has one more layer than the one that p is of.
func answersWith(p answers.Pipe, top, under Layer) answers.Pipe {
	// Such a stage only passes the other questions down, so they need asking no more than before.
	if c, ok := top.(*computed); ok && c.Layer == under && c.err == nil && p.Has&(answers.Spans|answers.ElemType) == 0 {
		// Its RecvRegion refuses a buffer that sizes itself, and notes what Commit is to pass down.
		if p.Locator = c.step.Locator(p.Locator, under.ElemType().raw); c.fixed && p.Has&(answers.Deferred|answers.Commit) != 0 {
			p.Has |= answers.Spans
		}
		return p
	}
	p.Has |= answers.Overridden(top, under)
	return p
}

func ifHas[Capability any](container any, question answers.Set) answers.Set {
	if _, ok := container.(Capability); ok {
		return question
	}
	return 0
}
