package comm_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// Each line of the program that ends in "// misuse" must be a compile error, and
// no other line may be.
func TestMisuseDoesNotCompile(t *testing.T) {
	skipUnderMPI(t, "it runs the compiler")
	const file = "testdata/misuse/misuse.go"
	source, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	out, _ := exec.Command("go", "build", "-gcflags=-e", "./"+file).CombinedOutput()
	for i, line := range strings.Split(string(source), "\n") {
		if refused := strings.Contains(string(out), fmt.Sprintf("misuse.go:%d:", i+1)); refused != strings.HasSuffix(line, "// misuse") {
			t.Errorf("refused is %v for %s\n%s", refused, line, out)
		}
	}
}
