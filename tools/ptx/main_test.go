//go:build linux

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// generate compiles source, after a header, in a directory of its own.
func generate(t *testing.T, source string) (string, error) {
	t.Helper()
	if _, err := locate(); err != nil && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{"head.h": "#define KERNEL extern \"C\" __global__", "body.cu": source} {
		if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	body, _ := filepath.Abs("body.cu")
	if err := run(".", "out.ptx", []string{"head.h", body}, []string{"-DSEVEN=7"}); err != nil {
		return "", err
	}
	ptx, err := os.ReadFile("out.ptx")
	return string(ptx), err
}

func TestOutputDoesNotDependOnThePlace(t *testing.T) {
	const source = "KERNEL void set(int *p) { *p = SEVEN; }"
	first, err := generate(t, source)
	if err != nil || !strings.Contains(first, ".entry set(") || !strings.Contains(first, ", 7;") {
		t.Fatalf("got %v and\n%s", err, first)
	}
	if second, err := generate(t, source); err != nil || second != first {
		t.Errorf("a second run gave %v and\n%s", err, second)
	}
}

func TestErrorsNameTheFileAndLine(t *testing.T) {
	_, err := generate(t, "\nKERNEL void set(int *p) { *p = EIGHT; }")
	if err == nil || !strings.Contains(err.Error(), "body.cu(2)") {
		t.Errorf("got %v", err)
	}
}
