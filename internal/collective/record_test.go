package collective

import (
	"strings"
	"testing"

	"github.com/mpipe-go/mpipe/internal/mem/elem"
	"github.com/mpipe-go/mpipe/internal/reduce"
)

// merged returns what two neighbours end with, which must be the same.
func merged(t *testing.T, rules record, headers [2]header, data [2]string) (header, string) {
	t.Helper()
	var records, before [2]record
	for i := range records {
		records[i] = rules
		for _, r := range []*record{&records[i], &before[i]} {
			r.begin(headers[i])
			r.bytes = append(r.bytes, data[i]...)
		}
	}
	records[0].Merge(before[1].Record(), false)
	records[1].Merge(before[0].Record(), true)
	a, b := records[0].header(), records[1].header()
	if a.flags != b.flags || string(records[0].data()) != string(records[1].data()) || a.flags&failed == 0 && a.count != b.count {
		t.Errorf("the ranks end with %q and %q", records[0].bytes, records[1].bytes)
	}
	return a, string(records[0].data())
}

func TestMergingHeaders(t *testing.T) {
	for name, c := range map[string]struct {
		sums  bool
		a, b  header
		count int64
		flags flags
	}{
		"alike":          {a: header{count: 4, flags: huge}, b: header{count: 4, flags: newCaller}, count: 4, flags: huge | newCaller},
		"unknown count":  {a: header{count: unknown}, b: header{count: 4}, count: 4},
		"counts differ":  {a: header{count: 0}, b: header{count: 4}, flags: failed | notInline},
		"calls differ":   {a: header{signature: 1}, b: header{signature: 2}, flags: failed | notInline},
		"summed":         {sums: true, a: header{count: -1}, b: header{count: 4}, count: 3},
		"function names": {a: header{function: 1}, b: header{function: 2}, flags: functionsDiffer},
	} {
		if h, _ := merged(t, record{sumsCounts: c.sums}, [2]header{c.a, c.b}, [2]string{}); h.flags != c.flags || h.count != c.count {
			t.Errorf("%s: got %+v", name, h)
		}
	}
}

func TestMergingData(t *testing.T) {
	half := strings.Repeat("x", inlineBytes/2)
	second := record{op: reduce.Func(func(_, b byte) byte { return b }), elem: elem.Byte}
	for name, c := range map[string]struct {
		rules record
		data  [2]string
		want  string
	}{
		"joined":     {data: [2]string{"ab", "c"}, want: "abc"},
		"one sender": {data: [2]string{"", "c"}, want: "c"},
		"just fits":  {data: [2]string{half, half}, want: half + half},
		"too long":   {data: [2]string{half, half + "x"}},
		"reduced":    {rules: second, data: [2]string{half + "ab", half + "cd"}, want: half + "cd"},
	} {
		if h, got := merged(t, c.rules, [2]header{}, c.data); got != c.want || (h.flags&notInline != 0) != (c.want == "") {
			t.Errorf("%s: got %+v with %.20q", name, h, got)
		}
	}
}
