package gen_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/mpipe-go/mpipe/internal/gen"
)

// Each kernel is one line, and must be refused with that line and the reason.
var refusals = []struct{ directive, kernel, reason string }{
	{"", `(i int, x []float64) {}`, "slice type []float64: use a kernel.Array1"},
	{"", `(i int, x A) { x.Set(i, table[i]) }`, "package variable table"},
	{"", `(i int, x A) { s := "a"; x.Set(i, float64(len(s))) }`, "type string"},
	{"", `(i int, x A) { m := map[int]float64{}; x.Set(i, m[i]) }`, "type map[int]float64"},
	{"", `(i int, x A) { var v any = i; _ = v }`, "type any"},
	{"", `(i int, x A) { take(i) }`, "type any"},
	{"", `(i int, x A) { v := [2]int{}; _ = v[:] }`, "no slices"},
	{"", `(i int, x A) { _ = make(chan int) }`, "cannot call make"},
	{"", `(i int, x A) { _ = new(int) }`, "cannot call new"},
	{"", `(i int, x A) { fmt.Println(i) }`, "variadic"},
	{"", `(i int, x A) { x.Set(i, rand.Float64()) }`, "math/rand/v2.Float64 is not available"},
	{"", `(i int, x A) { x.Set(i, math.J0(1)) }`, "math.J0 is not available"},
	{"", `(i int, x A) { _ = bits.Reverse8(uint8(i)) }`, "function of package math/bits is not available"},
	{"", `(i int, x A) { go x.Set(i, 0) }`, "goroutine"},
	{"", `(i int, x A) { defer x.Set(i, 0) }`, "defer"},
	{"", `(i int, x A) { goto end; end: }`, "no goto"},
	{"", `(i int, x A) { select {} }`, "no channels"},
	{"", `(i int, x A) { for range count {} }`, "range over a func"},
	{"", `(i int, x A) { x.Set(i, float64(factorial(i))) }`, "recursive"},
	{"", `(i int, x, y A) { if i > 0 { x = y }; x.Set(i, 0) }`, "two different things"},
	{"", `(i int, x A) { var p *int; _ = p }`, "left at its zero value"},
	{"", `(i int, x A) { p := &i; if p == nil { return } }`, "no nil"},
	{"", `(i int, x A) { kernel.AtomicAdd(&i, 1) }`, "atomic operation needs an element"},
	{"", `(i int, x A) { var v [10000]int; _ = v }`, "more than 8192 numbers"},
	{"", `(i int, x A) { x.Set(i, missing) }`, "undefined: missing"},
	{"", `(i int, x A) { x.Set(i, float64(explode(i))) }`, "more than 500000 operations"},
	{"", `(i int, x A) { todo()() }`, "never given a function"},
	{"", `[T float64](i int, x T) { type L struct{ p *box[L]; v T }; var l L; _ = l }`, "left at its zero value"},
	{"", `(i int, p *int) {}`, "cannot be a kernel's parameter"},
	{"", `(i int, x kernel.Array1[*int]) {}`, "cannot be an array's element"},
	{"", `(i int, table [200]float64) {}`, "take 1600 bytes"},
	{"", `(x A) {}`, "1 to 4 indices"},
	{"", `(a, b, c, d, e int) {}`, "1 to 4 indices"},
	{"", `(i int) float64 { return 0 }`, "1 results and 0 operations"},
	{"", `(t kernel.Team) { _ = kernel.Scratch[[5000]float64](t) }`, "scratch memory comes to 40000 bytes"},
	{"", `[T interface{ M() }](i int, x T) {}`, "allow 0 combinations"},
	{"reduce", `(i int) int { return 0 }`, "with its operations"},
	{"reduse sum", `(i int) int { return 0 }`, "//mpipe:reduse"},
	{"reduce total", `(i int) int { return 0 }`, "operation total is none of"},
	{"reduce factorial", `(i int) int { return 0 }`, "must be a func(a, b int) int"},
	{"reduce min", `(i int) complex64 { return 0 }`, "min does not apply to complex64"},
	{"reduce sum", `(i int) (v [100]int) { return }`, "less than 512 bytes"},
	{"scan sum", `(i, j int) int { return 0 }`, "one index and one result"},
}

const refusalHelpers = `
type A = kernel.Array1[float64]
var table [4]float64
func take(any) {}
func todo() func() { panic("todo") }
type box[T any] struct{ v T }
func count(func() bool) {}
func factorial(n int) int { if n == 0 { return 1 }; return n * factorial(n-1) }
func ten(f func(int) int) func(int) int { return func(x int) int { return f(f(f(f(f(f(f(f(f(f(x)))))))))) } }
func explode(x int) int { return ten(ten(ten(ten(ten(ten(ten(ten(func(x int) int { return x*x + 1 }))))))))(x) }
`

func TestRefusals(t *testing.T) {
	source := "package user\nimport (\"fmt\"; \"math\"; \"math/bits\"; \"math/rand/v2\"; \"github.com/mpipe-go/mpipe/kernel\")\n"
	var lines []int
	for i, r := range refusals {
		if source += "//mpipe:kernel\n"; r.directive != "" {
			source += "//mpipe:" + r.directive + "\n"
		}
		source += fmt.Sprintf("func k%d%s\n", i, r.kernel)
		lines = append(lines, strings.Count(source, "\n"))
	}
	m := newModule(t, t.TempDir())
	m.write("user.go", source+refusalHelpers)
	err := gen.Generate(m.dir, gen.Options{})
	if err == nil {
		t.Fatal("nothing was refused")
	}
	messages := strings.Split(strings.ReplaceAll(err.Error(), "\n\t", " "), "\n")
	if len(messages) != len(refusals) {
		t.Fatalf("got %d refusals, want %d:\n%v", len(messages), len(refusals), err)
	}
	for i, r := range refusals {
		if !strings.Contains(messages[i], fmt.Sprintf("user.go:%d:", lines[i])) || !strings.Contains(messages[i], r.reason) {
			t.Errorf("%s: got %q, want line %d and %q", r.kernel, messages[i], lines[i], r.reason)
		}
	}
	if entries, _ := os.ReadDir(m.dir); len(entries) != 3 {
		t.Errorf("a refused package has gained files: %v", entries)
	}
}
