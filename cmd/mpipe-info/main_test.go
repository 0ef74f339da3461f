package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/internal/testing/mpitest"
)

const programVar = "TEST_AS_MPIPE_INFO"

func TestMain(m *testing.M) {
	if os.Getenv(programVar) == "" {
		os.Exit(m.Run())
	}
	main()
}

func report(t *testing.T, l mpitest.Launcher, env ...string) string {
	t.Helper()
	r := l.Run(t, 1, append(env, programVar+"=1"), os.Args[0])
	if r.Status != 0 {
		t.Fatal(r)
	}
	return r.Stdout
}

func expect(t *testing.T, report string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(report, part) {
			t.Errorf("no %q in:\n%s", part, report)
		}
	}
}

func TestFindsTheLaunchersMPI(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, l mpitest.Launcher) {
		want := "; ABI: MPICH"
		if l.OpenMPI {
			want = "mpiexec\n  Open MPI v"
		}
		got := report(t, l)
		expect(t, report(t, l, "MPIPE_TRANSPORT=embedded"), "Ranks\n  embedded, since MPIPE_TRANSPORT is embedded")
		if expect(t, got, want, "Ranks\n  MPI processes of ", " is set, and this process descends from ", "rank 0 of 1,"); strings.Count(got, "MPI for") != 1 {
			t.Errorf("more than the launcher's MPI in:\n%s", got)
		}
		if filepath.Base(l.Path) == l.Path {
			expect(t, report(t, mpitest.Embedded), want, "embedded, since no launcher's variable is set")
		}
	})
}

func listed[B device.Backend]() string {
	all, err := device.Devices[B]()
	if err != nil {
		return "rejected: "
	}
	return "0: " + all[0].Name
}

func TestSaysWhyItRejects(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("libraries load only on Linux")
	}
	got := report(t, mpitest.Embedded, "MPIPE_MPI_LIB=libm.so.6", "MPIPE_SIMD=portable", "GODEBUG=cpu.avx512f=off")
	expect(t, got, "MPIPE_MPI_LIB=libm.so.6", "rejected: libm.so.6 is not an MPI 3 library", "portable: in use",
		"CUDA\n  "+listed[device.CUDA](), "OpenCL\n  "+listed[device.OpenCL]())
	if runtime.GOARCH == "amd64" {
		expect(t, got, "avx512: rejected")
	}
}

func TestSurvivesALibraryThatCrashes(t *testing.T) {
	library := filepath.Join(t.TempDir(), "libcrash.so")
	cc := exec.CommandContext(t.Context(), "cc", "-shared", "-fPIC", "-o", library, "-xc", "-")
	cc.Stdin = strings.NewReader("#include <unistd.h>\n__attribute__((constructor)) void quit(void) { _exit(3); }")
	if err := cc.Run(); err != nil {
		mpitest.Missing(t, "a C compiler", err)
	}
	expect(t, report(t, mpitest.Embedded, "MPIPE_MPI_LIB="+library), "loading it ends the process (exit status 3)", "in use")
}
