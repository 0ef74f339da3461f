// Package docs checks the manual against the code.
package docs

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"
)

// read returns the repository's files with an extension, but for those that go test does not compile.
func read(t *testing.T, extension string) map[string]string {
	t.Helper()
	root, files := os.DirFS(".."), map[string]string{}
	err := fs.WalkDir(root, ".", func(name string, d fs.DirEntry, err error) error {
		switch {
		case err == nil && d.IsDir() && (d.Name() == "testdata" || name != "." && name[0] == '.'):
			return fs.SkipDir
		case err == nil && path.Ext(name) == extension:
			var text []byte
			text, err = fs.ReadFile(root, name)
			files[name] = string(text)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

var indentation = regexp.MustCompile(`(?m)^[ \t]+`)

func TestEverySnippetIsCompiledCode(t *testing.T) {
	var code strings.Builder
	for _, text := range read(t, ".go") {
		code.WriteString("\n" + indentation.ReplaceAllString(text, ""))
	}
	snippet, found := regexp.MustCompile("(?s)```go(\n.*?\n)```"), 0
	for page, text := range read(t, ".md") {
		for _, m := range snippet.FindAllStringSubmatch(text, -1) {
			// A test in internal/testing/neighbours builds and runs these two from the page itself.
			if page == "docs/kernels.md" && strings.HasPrefix(m[1], "\npackage main\n") {
				continue
			}
			if found++; !strings.Contains(code.String(), indentation.ReplaceAllString(m[1], "")) {
				t.Errorf("%s: no Go file has these lines:%s", page, m[1])
			}
		}
	}
	if found == 0 {
		t.Error("the manual has no snippets")
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	link := regexp.MustCompile(`\]\(([\w./-]+[./][\w-]+)(#[\w-]+)?\)`)
	for page, text := range read(t, ".md") {
		for _, m := range link.FindAllStringSubmatch(text, -1) {
			if _, err := os.Stat(path.Join("..", path.Dir(page), m[1])); err != nil {
				t.Errorf("%s: %v", page, err)
			}
		}
	}
}
