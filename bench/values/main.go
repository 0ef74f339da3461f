//go:build unix

// Command values times package ser beside cereal, and assert.Uniform and
// package dist beside SafeMPI's algorithms, and prints Markdown tables.
//
//	go run -C bench ./values
//
// The peer needs g++ and Debian's libcereal-dev, and is left out with a note if
// it does not build.
package main

import (
	"flag"
	"fmt"
	"log"
	"time"

	"github.com/mpipe-go/mpipe/bench/internal/measure"
)

var (
	rounds = flag.Int("rounds", 5, "turns for each contestant; the best counts")
	budget = flag.Duration("budget", 200*time.Millisecond, "the length of a turn")
	ranks  = flag.Int("ranks", 2, "embedded ranks for assertions and references")
	heap   = flag.Int("heap", 1024, "MiB of live heap for the second run of references")
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("values: ")
	if flag.Parse(); *rounds < 1 || *heap < 0 {
		log.Fatal("-rounds must be at least 1, and -heap at least 0")
	}
	fmt.Printf("%s\n\n", measure.Machine())
	for _, table := range []func() error{encodingTable, collectiveTable} {
		if err := table(); err != nil {
			log.Fatal(err)
		}
	}
}
