// Mpipe-gen translates the functions of a package that are marked //mpipe:kernel, for
// the host's vector instructions, CUDA and OpenCL.
//
// Usage:
//
//	mpipe-gen [-ptx] [-v] [DIR]
//
// Add it to a module with
//
//	go get -tool github.com/mpipe-go/mpipe/cmd/mpipe-gen
//
// and have go generate run it:
//
//	//go:generate go tool mpipe-gen
//
// It writes kernels_gen.go and the package internal/kernelcode below DIR, which are meant
// to be committed. docs/kernels.md is its manual.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"os"

	"github.com/mpipe-go/mpipe/internal/gen"
)

func main() {
	var opts gen.Options
	flag.BoolVar(&opts.PTX, "ptx", false, "compile for CUDA now, with NVRTC, so that running needs only the driver")
	verbose := flag.Bool("v", false, "say which loops run on vector instructions, and why the others do not")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: mpipe-gen [-ptx] [-v] [DIR]")
		flag.PrintDefaults()
	}
	if flag.Parse(); flag.NArg() > 1 {
		flag.Usage()
		os.Exit(2)
	}
	if *verbose {
		opts.Report = os.Stdout
	}
	if err := gen.Generate(cmp.Or(flag.Arg(0), "."), opts); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
