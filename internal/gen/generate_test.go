package gen_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mpipe-go/mpipe/internal/gen"
)

// The names of this kernel's package and parameters are those that generated code wants for itself.
const userKernel = `package main

import (
	k "github.com/mpipe-go/mpipe/kernel"
	"github.com/mpipe-go/mpipe/user/kernel"
)

const launch = 0

//mpipe:kernel
//mpipe:reduce sum
func total[B float64](i int, q k.Array1[B], box kernel.Weight, _type int, device, err B) (l B) {
	return q.At(i) * B(box.Twice()) * factor
}

// mpipe:kernel
func Idle(i int) {}
`

const userMain = `package main

// static int answer(void) { return 3; }
import "C"

import (
	"fmt"

	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/kernel"
	own "github.com/mpipe-go/mpipe/user/kernel"
)

func main() {
	x := device.ViewOf([]float64{1, 2, 3, 4, 5, 6, 7, 8, 9, float64(C.answer())})
	fmt.Println(runTotal(x.Queue(), kernel.Range(x.Len()), x, own.Weight{Mass: 1}, 0, 0, 0))
	fmt.Println(RunIdle(x.Queue(), kernel.Range(1)))
}
`

func TestOldCodeNeverRuns(t *testing.T) {
	m := newModule(t, t.TempDir())
	files := map[string]string{
		"main.go": userMain, "total.go": userKernel,
		"factor.go":        "package main\n\nconst factor = base\n",
		"base.go":          "package main\n\nconst base = 10\n",
		"kernel/weight.go": "package kernel\n\ntype Weight struct{ Mass }\n\ntype Mass int\n\nfunc (w Mass) Twice() Mass { return 2 * w }\n",
	}
	for name, text := range files {
		m.write(name, text)
	}
	var report strings.Builder
	check(t, gen.Generate(m.dir, gen.Options{Report: &report}))
	if want := "total.go:12: total[float64], row-major: avx512, avx2, neon\n"; !strings.Contains(report.String(), want) {
		t.Errorf("the report lacks %q:\n%s", want, &report)
	}
	wantOutput := func(want string) {
		t.Helper()
		if out, err := m.goCommand("CGO_ENABLED=1", "run", "."); err != nil || !strings.Contains(out, want) {
			t.Fatalf("got %q and %v, want %q", out, err, want)
		}
	}

	// Neither other line ends nor a change in another file matters.
	m.write("total.go", strings.ReplaceAll(userKernel, "\n", "\r\n"))
	m.write("main.go", userMain+"\n// A comment.\n")
	wantOutput("960 <nil>\n<nil>\n")
	for _, edit := range [][3]string{
		{"kernel/new.go", "", "package kernel\n\nfunc (w Weight) Twice() Mass { return w.Mass.Twice() }\n"},
		{"kernel/weight.go", "2 * w", "3 * w"},
		{"base.go", "10", "100"},
	} {
		m.write(edit[0], strings.Replace(files[edit[0]], edit[1], edit[2], 1))
		wantOutput("0 kernel total: its generated code is out of date, since github.com/mpipe-go/mpipe/user/" + edit[0] + " has changed: run go generate")
	}
	check(t, gen.Generate(m.dir, gen.Options{}))
	wantOutput("14400 <nil>\n")

	m.write("more.go", "package main\n\nfunc RunIdle() {}\n")
	if err := gen.Generate(m.dir, gen.Options{}); err == nil || !strings.Contains(err.Error(), "would be RunIdle, but that name is taken") {
		t.Errorf("with a name taken: %v", err)
	}
	m.write("base.go", "//go:build !plan9\n\n"+files["base.go"])
	if err := gen.Generate(m.dir, gen.Options{}); err == nil || !strings.Contains(err.Error(), "base.go: a kernel uses this file, so every platform must build it") {
		t.Errorf("with a build constraint: %v", err)
	}
}

func TestAUsersFileIsNotOverwritten(t *testing.T) {
	m := newModule(t, t.TempDir())
	const own = "package user\n\nconst precious = 1\n"
	m.write("kernels_gen.go", own)
	m.write("user.go", "package user\n\n//mpipe:kernel\nfunc idle(i int) {}\n")
	err := gen.Generate(m.dir, gen.Options{})
	if text, _ := os.ReadFile(filepath.Join(m.dir, "kernels_gen.go")); err == nil || !strings.Contains(err.Error(), "rename it") || string(text) != own {
		t.Errorf("got %v, and the file has %q", err, text)
	}
}
