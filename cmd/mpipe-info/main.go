// Mpipe-info reports whether a program built with mpipe would run embedded ranks
// or join an MPI job, and why. It lists the MPI libraries, GPUs and instruction
// sets that the program would find on this machine, and why it would reject any.
//
//	mpipe-info
//	mpiexec -n 1 mpipe-info
//
// Started plainly, it tries the libraries of the common launchers. Started by a
// launcher, it reports on that one alone, as the ranks of a job would see it.
// It loads MPI but never starts it, so it needs no allocation of nodes.
package main

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/internal/libmpi"
	"github.com/mpipe-go/mpipe/internal/libmpi/launcher"
	"github.com/mpipe-go/mpipe/internal/simd"
)

const usage = "usage: mpipe-info\nIt reports which MPI libraries, GPUs and instruction sets mpipe finds."

func main() {
	if name := os.Getenv(probeVar); name != "" {
		answer(name)
		return
	}
	if len(os.Args) > 1 {
		fmt.Fprintln(os.Stderr, usage)
		if !slices.Contains([]string{"-h", "-help", "--help"}, os.Args[1]) {
			os.Exit(2)
		}
		return
	}
	fmt.Printf("%s on %s/%s, with %d cores\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.GOMAXPROCS(0))
	section("Settings", settings())
	section("Ranks", ranks())
	for _, p := range probes() {
		section(p.name, p.ask())
	}
	section("Instruction sets", instructionSets())
}

func section(title, body string) {
	fmt.Printf("\n%s\n  %s\n", title, strings.ReplaceAll(strings.TrimSpace(body), "\n", "\n  "))
}

// ranks says how a program that was started like this one would run.
func ranks() string {
	choice, err := launcher.Choose()
	switch l := choice.Launcher; {
	case err != nil:
		return fmt.Sprint("none: ", err)
	case l == nil:
		return "embedded, since " + choice.Why
	default:
		size := "a number that only MPI can tell"
		if l.Size() > 0 {
			size = strconv.Itoa(l.Size())
		}
		return fmt.Sprintf("MPI processes of %s, since %s\nthis is rank %d of %s, with place %d on its machine",
			l.Name, choice.Why, l.Rank(), size, launcher.NodeRank())
	}
}

func probes() (all []probe) {
	launchers := []*launcher.Launcher{{Kind: launcher.OpenMPIExec}, {Kind: launcher.Hydra}, {Kind: launcher.Srun}}
	if choice, _ := launcher.Choose(); choice.Launcher != nil {
		launchers = []*launcher.Launcher{choice.Launcher}
	}
	for _, l := range launchers {
		all = append(all, probe{"MPI for " + l.Name, func() (string, error) { return libmpi.Describe(l) }})
	}
	return append(all, probe{"CUDA", devices[device.CUDA]}, probe{"OpenCL", devices[device.OpenCL]})
}

// devices opens each device, since one that is listed may still be unusable.
func devices[B device.Backend]() (string, error) {
	all, err := device.Devices[B]()
	var text strings.Builder
	for i, d := range all {
		fmt.Fprintf(&text, "%d: %s (GPU: %t, multiprocessors: %d, memory: %d MiB, float64: %t)\n",
			i, d.Name, d.GPU, d.Multiprocessors, d.Memory>>20, d.Float64)
		q, err := device.Open[B](device.Ordinal(i))
		if err == nil {
			err = q.Close()
		}
		if err != nil {
			fmt.Fprintln(&text, "   rejected:", err)
		}
	}
	return text.String(), err
}

func settings() string {
	set := slices.DeleteFunc(os.Environ(), func(s string) bool {
		name, _, _ := strings.Cut(s, "=")
		return !strings.HasPrefix(name, "MPIPE_") && !slices.Contains(searchVars, name)
	})
	if len(set) == 0 {
		return "none"
	}
	slices.Sort(set)
	return strings.Join(set, "\n")
}

// searchVars are other programs' variables that change what mpipe finds.
var searchVars = []string{"LD_LIBRARY_PATH", "LD_PRELOAD", "CRAY_MPICH_DIR", "CRAY_LD_LIBRARY_PATH", "MPICH_GPU_SUPPORT_ENABLED", "CUDA_VISIBLE_DEVICES", "OCL_ICD_VENDORS", "GODEBUG"}

func instructionSets() string {
	var text strings.Builder
	for _, name := range simd.Names() {
		if name == simd.Name() {
			fmt.Fprintf(&text, "%s: in use\n", name)
		} else {
			fmt.Fprintf(&text, "%s: usable, with MPIPE_SIMD=%[1]s\n", name)
		}
	}
	for _, name := range kernels[runtime.GOARCH] {
		if !slices.Contains(simd.Names(), name) {
			fmt.Fprintf(&text, "%s: rejected: the processor or system lacks it, or GODEBUG turns it off\n", name)
		}
	}
	return text.String()
}

// kernels has the instruction sets that a processor of each kind may lack.
var kernels = map[string][]string{"amd64": {"avx512", "avx2"}}
