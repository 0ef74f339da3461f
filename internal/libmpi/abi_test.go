package libmpi

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mpipe-go/mpipe/internal/testing/mpitest"
)

// Each MPI's own compiler checks our constants and layouts against its mpi.h.
func TestABIsMatchTheirHeaders(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, l mpitest.Launcher) {
		compiler := filepath.Join(filepath.Dir(l.Path), strings.Replace(filepath.Base(l.Path), "mpiexec", "mpicc", 1))
		if _, err := exec.LookPath(compiler); err != nil {
			mpitest.Missing(t, compiler+" (Debian's libopenmpi-dev and libmpich-dev)", err)
		}
		if l.OpenMPI {
			checkABI(t, &openMPI, compiler)
			return
		}
		checkABI(t, &mpich, compiler)
		if _, err := exec.LookPath(compiler + "_abi"); err == nil {
			checkABI(t, &standard, compiler+"_abi")
		}
	})
}

func checkABI(t *testing.T, a *abi, compiler string) {
	t.Helper()
	checks := []string{
		fmt.Sprintf("sizeof(MPI_Datatype) == %d && sizeof(MPI_Request) <= 8 && sizeof(MPI_Aint) == 8", a.HandleSize),
		fmt.Sprintf("sizeof(MPI_Status) <= %d", 4*len(Status{}.ints)),
		fmt.Sprintf("offsetof(MPI_Status, MPI_SOURCE) == %d && offsetof(MPI_Status, MPI_TAG) == %d", 4*a.source, 4*a.tag),
	}
	for name, value := range a.values {
		checks = append(checks, fmt.Sprintf("(long)%s == %d", name, value))
	}
	for name, symbol := range a.symbols {
		checks = append(checks, fmt.Sprintf("(void *)%s == (void *)&%s", name, symbol))
	}
	if got, want := len(a.values)+len(a.symbols), len(standard.values); got != want {
		t.Errorf("%s has %d constants, but the standard ABI has %d", a.Name, got, want)
	}
	source := "#include <mpi.h>\n#include <stddef.h>\n#include <stdio.h>\nint main(void) {\n"
	for _, check := range checks {
		source += fmt.Sprintf("if (!(%s)) puts(%q);\n", check, check)
	}
	program := filepath.Join(t.TempDir(), "check")
	compile := exec.Command(compiler, "-o", program, "-x", "c", "-")
	compile.Stdin, compile.Env = strings.NewReader(source+"}\n"), append(os.Environ(), "OMPI_CC=cc", "MPICH_CC=cc")
	if out, err := compile.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", compiler, err, out)
	}
	if out, err := exec.Command(program).CombinedOutput(); err != nil || len(out) > 0 {
		t.Errorf("%s: %v: these are false:\n%s", a.Name, err, out)
	}
}
