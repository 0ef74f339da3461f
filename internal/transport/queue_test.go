package transport

import (
	"cmp"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

type item struct {
	entry Entry[item]
	order int
}

// The model is a slice in order, searched from its start.
func TestQueueFindsWhatASearchWould(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// A queue of receives has wildcards, and one of messages is asked with them.
		receives := rapid.Bool().Draw(t, "receives")
		envelope := func(wildcards bool) Envelope {
			part := rapid.IntRange(map[bool]int{true: -1}[wildcards], 3)
			return Envelope{part.Draw(t, "source"), part.Draw(t, "tag")}
		}
		var q Queue[item]
		var model, removed []*item
		for step := range rapid.IntRange(0, 60).Draw(t, "steps") {
			for range rapid.IntRange(0, 2*indexFrom).Draw(t, "pushes") * (step % 7 / 6) {
				it := &item{order: len(model) + len(removed)}
				it.entry.Envelope = envelope(receives)
				q.Push(&it.entry, it)
				model = append(model, it)
			}
			if last := len(removed) - 1; last >= 0 && rapid.IntRange(0, 4).Draw(t, "puts back") == 0 {
				q.Insert(&removed[last].entry, removed[last])
				model, removed = append(model, removed[last]), removed[:last]
				slices.SortFunc(model, func(a, b *item) int { return cmp.Compare(a.order, b.order) })
			}

			asked, find := envelope(!receives), q.AcceptedBy
			if receives {
				find = q.Accepting
			}
			i := slices.IndexFunc(model, func(it *item) bool {
				e := it.entry.Envelope
				return (e.Source == asked.Source || min(e.Source, asked.Source) < 0) && (e.Tag == asked.Tag || min(e.Tag, asked.Tag) < 0)
			})
			got := find(asked)
			if i < 0 && got != nil || i >= 0 && got != model[i] {
				t.Fatalf("for %v it found %v, not item %d", asked, got, i)
			}
			if got != nil {
				q.Remove(&got.entry)
				model, removed = slices.Delete(model, i, i+1), append(removed, got)
			}
			if !slices.Equal(slices.Collect(q.All), model) || q.Len() != len(model) {
				t.Fatal("the queue and the model differ")
			}
		}
	})
}
