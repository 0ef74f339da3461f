// Whoami prints a line such as "mpi 1/2" or "embedded 0/3" on each rank.
//
//	whoami                  does only that
//	whoami place            adds the process's place on its machine, and its MPI's file
//	whoami during COMMAND…  has rank 0 run a command while the job runs
//	whoami after COMMAND…   has it do so once the job is over
package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/internal/libmpi/launcher"
)

func main() {
	mode, first := append(os.Args, "")[1], false
	err := comm.Run(func(world *comm.Comm) error {
		line := fmt.Sprintf("mpi %d/%d", world.Rank(), world.Size())
		if _, err := world.Handle(); err != nil {
			line = fmt.Sprintf("embedded %d/%d", world.Rank(), world.Size())
		}
		if mode == "place" {
			line += fmt.Sprint(" ", launcher.NodeRank(), " ", library())
		}
		fmt.Println(line)
		if world.Rank() == 0 {
			if first = true; mode == "during" {
				if err := command(); err != nil {
					return err
				}
			}
		}
		return comm.Barrier(world)
	})
	if err == nil && first && mode == "after" {
		err = command()
	}
	if err != nil {
		log.Fatal(err)
	}
}

func command() error {
	cmd := exec.Command(os.Args[2], os.Args[3:]...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	return cmd.Run()
}

// library returns the path of the MPI that is loaded, up to ".so".
func library() string {
	maps, _ := os.ReadFile("/proc/self/maps")
	for _, path := range regexp.MustCompile(`/\S*/libmpi(ch|_cray|_gnu\w*|_ibm)?\.so`).FindAll(maps, 1) {
		return filepath.Clean(string(path))
	}
	return "none"
}
