// Gpu times package batch on CUDA and OpenCL, beside the GPU's measured
// bandwidth and beside cuBLAS and PyTorch, and prints Markdown tables.
//
// The binary needs only the driver, so it can be built elsewhere. The peers
// need python3 with PyTorch, and are left out without it.
package main

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"time"

	"github.com/mpipe-go/mpipe/device"
)

func main() {
	seed := flag.Uint64("seed", uint64(time.Now().Unix()), "the seed of the random shapes")
	random := flag.Int("random", 4, "how many shapes to draw at random")
	mib := flag.Int("mib", 1024, "the MiB that a large shape reads: a power of two from 1 to 16384")
	python := flag.String("python", "python3", "the interpreter that has PyTorch, or empty for no peers")
	flag.Parse()
	if *mib < 1 || *mib > 16384 || *mib&(*mib-1) != 0 || *random < 0 || flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	if err := run(*mib<<19, *random, *seed, *python); err != nil {
		fmt.Fprintln(os.Stderr, "gpu:", err)
		os.Exit(1)
	}
}

// run prints the tables. bytes is the size of each operand of a large case.
func run(bytes, random int, seed uint64, python string) error {
	var targets []target
	cuda, cudaErr := open[device.CUDA]("CUDA")
	if cudaErr == nil {
		targets = append(targets, cuda)
	}
	opencl, openclErr := open[device.OpenCL]("OpenCL")
	if openclErr == nil {
		targets = append(targets, opencl)
	}
	if missing := errors.Join(cudaErr, openclErr); len(targets) == 0 {
		return missing
	} else if missing != nil {
		fmt.Fprintln(os.Stderr, "gpu:", missing)
	}

	r := report{targets: targets}
	if err := r.measureLimits(bytes); err != nil {
		return err
	}
	shapes := append(fixedShapes(bytes/8), randomShapes(rand.New(rand.NewPCG(seed, 0)), random, bytes/8)...)
	peers, err := timePeers(python, shapes)
	if err != nil {
		fmt.Fprintln(os.Stderr, "gpu: leaving the peers out:", err)
	}
	fmt.Printf("## Dot of float64, beside the peers\n\nShapes marked * were drawn with -seed %d. Ratios are a peer's time over ours on %s.\n\n", seed, targets[0].name())
	if err := r.versus(shapes, peers); err != nil {
		return err
	}
	for _, t := range []struct {
		title string
		cases []testCase
	}{{"Modes", modeCases(bytes)}, {"Types and forms", typeCases(bytes)}, {"Other kernels", kernelCases(bytes)}} {
		fmt.Printf("\n## %s\n\n", t.title)
		if err := r.alone(t.cases); err != nil {
			return err
		}
	}
	return nil
}
