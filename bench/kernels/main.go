//go:build unix

// Kernels times kernels written in Go beside the same loops in C with OpenMP, or with -gpu
// beside plain CUDA, on sizes drawn at random. It then times a step of examples/heat.
//
// It needs g++ and Open MPI, or with -gpu nvcc.
package main

import (
	"cmp"
	"embed"
	"errors"
	"flag"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"regexp"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/mpipe-go/mpipe/bench/internal/measure"
	"github.com/mpipe-go/mpipe/bench/internal/peer"
	"github.com/mpipe-go/mpipe/device"
)

//go:embed peers
var peers embed.FS

var (
	gpu    = flag.Bool("gpu", false, "time CUDA instead of the host")
	seed   = flag.Uint64("seed", rand.Uint64N(1e6), "the seed of the sizes")
	rounds = flag.Int("rounds", 8, "how many turns each contestant has")
	turn   = flag.Duration("turn", 15*time.Millisecond, "the length of a turn")
	cases  = flag.String("cases", "", "run the cases whose name matches this `pattern`")
	heat   = flag.String("heat", "", "the `program` examples/heat, if there is no go command to build it")
)

func main() {
	flag.Parse()
	log.SetFlags(0)
	if err := run(); err != nil {
		log.Fatal("kernels: ", err)
	}
}

func run() error {
	pattern, err := regexp.Compile(*cases)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "mpipe-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // the system clears what is left
	compare, title, compiler, source, flags := compareOn[device.Host], "C", "g++", "host.cpp", hostFlags("-fopenmp")
	if *gpu {
		compare, title, compiler, source, flags = compareOn[device.CUDA], "CUDA", "nvcc", "cuda.cu", nil
	}
	program, err := peer.Compile(dir, peers, compiler, "peers/"+source, flags...)
	if err != nil {
		return err
	}
	p, err := peer.Start(program, "OMP_WAIT_POLICY=active", "OMP_PROC_BIND=true")
	if err != nil {
		return err
	}
	defer p.Close()
	fmt.Printf("%s; seed %d\n\n", measure.Machine(), *seed)
	table := measure.NewTable(os.Stdout, "kernel", "mpipe", title, "ratio")
	if err := compare(p, table, pattern); err != nil || !pattern.MatchString("heat") {
		return err
	}
	return compareHeat(dir, p, table)
}

// hostFlags adds what lets the compiler use the widest vectors.
func hostFlags(flags ...string) []string {
	if runtime.GOARCH == "amd64" {
		return append(flags, "-mprefer-vector-width=512")
	}
	return flags
}

func compareOn[B device.Backend](p *peer.Process, table measure.Table, pattern *regexp.Regexp) error {
	r := rand.New(rand.NewPCG(*seed, 0))
	for _, name := range []string{"triad", "stencil", "sparse", "histogram", "dot"} {
		// The inputs fit the nearer caches, the last one, and none.
		for _, elements := range []float64{2e4, 4e5, 2e7} {
			if *gpu {
				elements *= 5
			}
			elements *= 1 + r.Float64()
			n := int(elements)
			switch name {
			case "stencil":
				n = int(math.Cbrt(elements))
			case "sparse", "histogram":
				n /= 8
			}
			if pattern.MatchString(name) {
				if err := compareCase[B](p, table, name, n); err != nil {
					return fmt.Errorf("%s of %d: %w", name, n, err)
				}
			}
		}
	}
	return nil
}

// gpuCalls is how many launches come before each fence on a GPU.
const gpuCalls = 20

func compareCase[B device.Backend](p *peer.Process, table measure.Table, name string, n int) (err error) {
	// Like the peer, each case gets new pages, which can be huge ones.
	debug.FreeOSMemory()
	q, err := device.Open[B]()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, q.Close()) }()
	launch, result := prepare(q, name, n)
	var theirs float64
	err = cmp.Or(launch(), p.Ask(fmt.Sprintf("prepare %s %d", name, n), &theirs))
	ours, errResult := result()
	if err := cmp.Or(err, errResult); err != nil {
		return err
	}
	if !(math.Abs(ours/theirs-1) < 1e-9) {
		return fmt.Errorf("the checksum is %v, but the peer's is %v", ours, theirs)
	}
	calls := 1
	if *gpu {
		calls = gpuCalls
	}
	best, err := measure.Alternate(*rounds, timer(q, launch, calls), peerTimer(p, calls))
	if err == nil {
		table.Row(fmt.Sprint(name, " ", n, map[string]string{"stencil": "³"}[name]), measure.Micros(best[0]), measure.Micros(best[1]), measure.Ratio(best[1]/best[0]))
	}
	return err
}

func peerTimer(p *peer.Process, calls int) func() (float64, error) {
	return func() (seconds float64, err error) {
		// Our threads spin for a while after their last call.
		time.Sleep(time.Millisecond)
		err = p.Ask(fmt.Sprint("time ", turn.Seconds(), calls), &seconds)
		return seconds, err
	}
}
