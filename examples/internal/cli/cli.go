// Package cli is the command line that the examples share.
package cli

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strconv"

	"github.com/mpipe-go/mpipe/comm"
)

// Main parses the flags, to which it adds -ranks, and runs the job. about is the
// first line of the help.
func Main(about string, rank func(world *comm.Comm) error) {
	ranks := Int("ranks", 0, 0, 1<<16, "the ranks if no launcher starts them, or 0 for one on each core")
	// Every process of a job parses the flags, so it is left to comm.Main to complain once.
	flag.CommandLine.Init("", flag.ContinueOnError)
	flag.CommandLine.SetOutput(io.Discard)
	err := flag.CommandLine.Parse(os.Args[1:])
	if err == nil && flag.NArg() > 0 {
		err = fmt.Errorf("%q is not a flag", flag.Arg(0))
	}
	var opts []comm.Option
	if err == nil && *ranks != 0 {
		opts = append(opts, comm.Ranks(*ranks))
	}
	comm.Main(func(world *comm.Comm) error {
		switch {
		case err == nil:
			return rank(world)
		case !errors.Is(err, flag.ErrHelp):
			return fmt.Errorf("%w (see -help)", err)
		case world.Rank() == 0:
			fmt.Println(about, "Its flags are:")
			flag.CommandLine.SetOutput(os.Stdout)
			flag.PrintDefaults()
		}
		return nil
	}, opts...)
}

// Backend adds the flag -backend, and returns a function that calls the one chosen.
func Backend(host, cuda, opencl func(*comm.Comm) error) func(*comm.Comm) error {
	chosen := host
	flag.Func("backend", "the backend's `name`: host, cuda or opencl (default host)", func(name string) error {
		chosen = map[string]func(*comm.Comm) error{"host": host, "cuda": cuda, "opencl": opencl}[name]
		if chosen == nil {
			return errors.New("it is not host, cuda or opencl")
		}
		return nil
	})
	return func(world *comm.Comm) error { return chosen(world) }
}

// Int is flag.Int for a number from least to most.
func Int(name string, value, least, most int, usage string) *int {
	flag.Func(name, fmt.Sprintf("%s, a `number` from %d to %d (default %d)", usage, least, most, value), func(text string) (err error) {
		if value, err = strconv.Atoi(text); err != nil || value < least || value > most {
			return fmt.Errorf("it is not a whole number from %d to %d", least, most)
		}
		return nil
	})
	return &value
}
