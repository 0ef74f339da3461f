//go:build unix

// Command dot times batch.Dot on the host beside OpenBLAS, Kokkos Kernels, Gonum
// and the memory floor, and prints a Markdown table.
//
//	go run -C bench ./dot
//	go run -C bench ./dot -cases 'standard.*columns' -rounds 10
//
// The peers need gcc, g++, and Debian's libopenblas-openmp-dev and
// libtrilinos-kokkos-kernels-dev with libtrilinos-kokkos-dev. One that does not build
// is left out, with a note.
package main

import (
	"embed"
	"flag"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/mpipe-go/mpipe/bench/internal/measure"
	"github.com/mpipe-go/mpipe/bench/internal/peer"
	"github.com/mpipe-go/mpipe/internal/simd"
)

//go:embed peers
var sources embed.FS

// A program is a peer in C or C++. Its process is nil if it did not build.
type program struct {
	name, needs, compiler, source string
	flags                         []string
	process                       *peer.Process
}

const floor = "floor"

// The places of the contestants in a runner's results.
const (
	ourTime = iota
	gonumTime
	openBLASTime
	kokkosTime
	floorTime
)

func programs() []*program {
	return []*program{
		{name: "OpenBLAS", needs: "libopenblas-openmp-dev", compiler: "gcc", source: "openblas.c", flags: []string{"-lopenblas"}},
		{name: "Kokkos", needs: "libtrilinos-kokkos-dev and libtrilinos-kokkos-kernels-dev", compiler: "g++", source: "kokkos.cpp",
			flags: []string{"-std=c++14", "-w", "-DNDEBUG", "-I/usr/include/trilinos", "-ltrilinos_kokkoscore"}},
		{name: floor, needs: "gcc", compiler: "gcc", source: "floor.c"},
	}
}

// start lets the peer's threads spin and stay on their cores, and lets OpenBLAS
// find its own kernels.
func (p *program) start(dir string) {
	path, err := peer.Compile(dir, sources, p.compiler, "peers/"+p.source, append(p.flags, "-fopenmp")...)
	if err == nil {
		p.process, err = peer.Start(path, "OMP_WAIT_POLICY=active", "OMP_PROC_BIND=true", "OMP_NUM_THREADS",
			"OPENBLAS_NUM_THREADS", "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
	}
	if err != nil {
		log.Printf("leaving out %s, which needs %s: %v", p.name, p.needs, err)
	}
}

func main() {
	log.SetFlags(0)
	log.SetPrefix("dot: ")
	cases := flag.String("cases", "", "run the cases whose `pattern` matches, as in \"standard float64 rows 64×64\";\nthe groups are standard, types, odd, subviews and random")
	seed := flag.Uint64("seed", rand.Uint64N(1e6), "the seed of the random shapes")
	r := runner{peers: programs()}
	flag.IntVar(&r.rounds, "rounds", 10, "how many turns each contestant has")
	flag.DurationVar(&r.budget, "turn", 8*time.Millisecond, "the length of a turn, for each of a contestant's settings")
	flag.Parse()
	pattern, err := regexp.Compile(*cases)
	if err != nil {
		log.Fatal(err)
	}
	chosen := slices.DeleteFunc(problems(rand.New(rand.NewPCG(*seed, 0))), func(p problem) bool {
		return !pattern.MatchString(p.group + " " + p.String())
	})
	if len(chosen) == 0 || r.rounds < 1 {
		log.Fatalf("nothing to do: %d cases match %q, for %d rounds", len(chosen), *cases, r.rounds)
	}
	fmt.Printf("batch.Dot on %s, %s; seed %d. Times are µs, and ratios above 1 are in its favour.\n\n", measure.Machine(), simd.Name(), *seed)
	if err := r.report(chosen); err != nil {
		log.Fatal(err)
	}
}

func (r *runner) report(chosen []problem) error {
	dir, err := os.MkdirTemp("", "mpipe-bench")
	if err != nil {
		return err
	}
	var compilers sync.WaitGroup
	for _, p := range r.peers {
		compilers.Go(func() { p.start(dir) })
	}
	compilers.Wait()
	defer func() {
		for _, p := range r.peers {
			if p.process != nil {
				p.process.Close()
			}
		}
		_ = os.RemoveAll(dir)
	}()

	table := measure.NewTable(os.Stdout, "B × N", "mpipe", "Gonum", "OpenBLAS", "Kokkos", "floor",
		"vs OpenBLAS", "vs Kokkos", "vs best peer", "vs floor")
	var ratios [4][]float64
	for i, p := range chosen {
		seconds, err := r.run(p)
		if err != nil {
			return err
		}
		row := []string{p.String()}
		for _, s := range seconds {
			row = append(row, measure.Micros(s))
		}
		best := slices.Min(slices.DeleteFunc(slices.Clone(seconds[gonumTime:floorTime]), math.IsNaN))
		for k, theirs := range []float64{seconds[openBLASTime], seconds[kokkosTime], best, seconds[floorTime]} {
			ratios[k] = append(ratios[k], theirs/seconds[ourTime])
			row = append(row, measure.Ratio(theirs/seconds[ourTime]))
		}
		table.Row(row...)
		if i+1 == len(chosen) || chosen[i+1].group != p.group {
			row = append([]string{"**" + p.group + ": geometric mean**"}, make([]string, len(seconds))...)
			for k := range ratios {
				row, ratios[k] = append(row, "**"+measure.Ratio(measure.GeoMean(ratios[k]))+"**"), nil
			}
			table.Row(row...)
		}
	}
	return nil
}
