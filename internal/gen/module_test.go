package gen_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A module is one of a user's, which takes mpipe from this tree.
type module struct {
	*testing.T
	dir string
}

// newModule makes a module in dir. Its path lets tests in it import mpipe's internal packages.
func newModule(t *testing.T, dir string) module {
	t.Helper()
	root, err := filepath.Abs("../..")
	check(t, err)
	m := module{t, dir}
	for _, name := range []string{"go.mod", "go.sum"} {
		text, err := os.ReadFile(filepath.Join(root, name))
		check(t, err)
		if _, rest, ok := strings.Cut(string(text), "module github.com/mpipe-go/mpipe\n"); ok {
			text = fmt.Appendf(nil, "module github.com/mpipe-go/mpipe/user\n%s\nrequire %s v0.0.0\nreplace %[2]s => %[3]q\n", rest, "github.com/mpipe-go/mpipe", root)
		}
		m.write(name, string(text))
	}
	return m
}

func (m module) write(name, text string) {
	m.Helper()
	path := filepath.Join(m.dir, name)
	check(m.T, os.MkdirAll(filepath.Dir(path), 0o755))
	check(m.T, os.WriteFile(path, []byte(text), 0o644))
}

// goCommand runs the go command, with settings that may come before its arguments.
func (m module) goCommand(words ...string) (string, error) {
	env := append(os.Environ(), "GOWORK=off")
	for ; strings.Contains(words[0], "="); words = words[1:] {
		env = append(env, words[0])
	}
	cmd := exec.CommandContext(m.Context(), "go", words...)
	cmd.Dir, cmd.Env = m.dir, env
	out, err := cmd.CombinedOutput()
	return string(out), err
}
