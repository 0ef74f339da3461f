package neighbours

import (
	"debug/elf"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/mpipe-go/mpipe/internal/testing/mpitest"
)

const (
	root    = "../../.."
	module  = "github.com/mpipe-go/mpipe"
	version = "v0.0.1"
)

var cross = flag.Bool("cross", false, "compile the module for other systems too")

// command runs a program in dir, which must succeed, and returns its output.
func command(t *testing.T, dir string, env []string, words ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), words[0], words[1:]...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	cmd.Env = append(cmd.Environ(), env...)
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", words, err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// publish commits the working tree to a repository of its own, tags it, and returns its URL.
func publish(t *testing.T) string {
	t.Helper()
	repo := t.TempDir()
	tree, err := filepath.Abs(root)
	must(t, err)
	command(t, repo, nil, "git", "init", "--quiet", "--bare")
	env := []string{"GIT_DIR=" + repo, "GIT_WORK_TREE=" + tree, "GIT_INDEX_FILE=" + filepath.Join(repo, "index"), "GIT_CONFIG_GLOBAL=" + os.DevNull}
	command(t, tree, env, "git", "add", "--all")
	command(t, tree, env, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--quiet", "-m", "Publish")
	command(t, tree, env, "git", "tag", version)
	return "file://" + repo
}

// buildUser builds testdata/user as a module of its own, and runs it on every transport.
func buildUser(t *testing.T, env []string) {
	t.Helper()
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS("testdata/user")))
	command(t, dir, env, "go", "mod", "init", "example.com/user")
	command(t, dir, env, "go", "get", module+"/comm@"+version, module+"/dist/algo@"+version)
	command(t, dir, env, "go", "build")
	program := filepath.Join(dir, "user")
	binary, err := elf.Open(program)
	must(t, err)
	libraries, err := binary.ImportedLibraries()
	must(t, err)
	must(t, binary.Close())
	if strings.Contains(strings.Join(libraries, " "), "mpi") {
		t.Errorf("the program needs %v", libraries)
	}
	mpitest.All(t, func(t *testing.T, l mpitest.Launcher) {
		if r := l.Run(t, 3, nil, program); r.Status != 0 || r.Stdout != "6\n" {
			t.Error(r)
		}
	})
}

// followKernelManual writes the files and runs the commands of the manual's first section, in a new module.
func followKernelManual(t *testing.T, env []string) {
	page, err := os.ReadFile(filepath.Join(root, "docs/kernels.md"))
	must(t, err)
	dir, section := t.TempDir(), strings.Split(string(page), "\n## ")[1]
	command(t, dir, env, "go", "mod", "init", "example.com/first")
	var out string
	for i, block := range regexp.MustCompile("(?s)```(go|sh)\n(.*?)```").FindAllStringSubmatch(section, -1) {
		if block[1] == "go" {
			must(t, os.WriteFile(filepath.Join(dir, fmt.Sprint("part", i, ".go")), []byte(block[2]), 0o644))
			continue
		}
		for line := range strings.Lines(block[2]) {
			out = command(t, dir, env, strings.Fields(line)...)
		}
	}
	if out != "[1 4 9]" {
		t.Errorf("the program printed %q", out)
	}
}

func TestAsADependency(t *testing.T) {
	if runtime.GOOS != "linux" || testing.Short() {
		t.Skip("it builds the module afresh, and inspects an ELF file")
	}
	// These fill the usual cache, which then serves as a proxy, so that nothing below needs a network.
	command(t, root, nil, "go", "mod", "graph")
	command(t, root, nil, "go", "list", "-deps", "./examples/cg", "./dist/algo", "./cmd/mpipe-gen")
	dependencies := "file://" + filepath.Join(command(t, root, nil, "go", "env", "GOMODCACHE"), "cache/download")

	cache, headers, zips, bin := t.TempDir(), t.TempDir(), t.TempDir(), t.TempDir()
	must(t, os.WriteFile(filepath.Join(headers, "mpi.h"), []byte("#error building must need no MPI headers\n"), 0o644))
	env := []string{
		"GOMODCACHE=" + cache, "GOFLAGS=-modcacherw", "GOSUMDB=off", "GOWORK=off", "GOPRIVATE=", "GONOPROXY=none",
		"GOBIN=" + bin, "CPATH=" + headers, "GIT_ALLOW_PROTOCOL=file",
	}
	ok := t.Run("from git", func(t *testing.T) {
		buildUser(t, slices.Concat(env, []string{
			"GOPROXY=" + dependencies, "GONOPROXY=" + module,
			"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url." + publish(t) + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module,
		}))
	})
	if !ok {
		return
	}

	// The go command has made the module's zip. That alone is kept, as a proxy.
	must(t, os.CopyFS(filepath.Join(zips, module), os.DirFS(filepath.Join(cache, "cache/download", module))))
	must(t, os.RemoveAll(cache))
	env = append(env, "GOPROXY=file://"+zips+","+dependencies)
	t.Run("from a zip", func(t *testing.T) { buildUser(t, env) })
	t.Run("the first kernel of the manual", func(t *testing.T) { followKernelManual(t, env) })
	t.Run("go install", func(t *testing.T) {
		command(t, bin, env, "go", "install", module+"/examples/cg@"+version)
		if out := command(t, bin, nil, filepath.Join(bin, "cg"), "-ranks", "2"); !strings.Contains(out, "\niterations=") {
			t.Errorf("cg printed %q", out)
		}
	})
}

func TestCrossCompiles(t *testing.T) {
	if !*cross {
		t.Skip("it compiles the standard library for each system, so it runs only with -cross")
	}
	for _, target := range []string{"linux/arm64", "darwin/arm64", "darwin/amd64", "windows/amd64"} {
		system, arch, _ := strings.Cut(target, "/")
		t.Run(system+"-"+arch, func(t *testing.T) {
			bin := t.TempDir()
			command(t, root, []string{"GOOS=" + system, "GOARCH=" + arch, "CGO_ENABLED=0"}, "go", "build", "-o", bin, "./...")
			if system != "linux" {
				return
			}
			const sysroot = "/usr/aarch64-linux-gnu"
			if _, err := os.Stat(sysroot); err != nil {
				mpitest.Missing(t, "Debian's qemu-user and libc6-arm64-cross", err)
			}
			// Embedded ranks on arm64 give the tour that they give here.
			got := command(t, bin, nil, "qemu-aarch64", "-L", sysroot, "./tour", "-ranks", "3")
			if want := command(t, root, nil, "go", "run", "./examples/tour", "-ranks", "3"); got != want {
				t.Errorf("on arm64:\n%s\nwant:\n%s", got, want)
			}
		})
	}
}
