//go:build linux

// Files times writing, reading and saving a cube on two ranks, beside dd and mpi4py's collective calls.
// A write includes the sync, and a read is from the page cache.
package main

import (
	"cmp"
	_ "embed"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/samber/lo"

	"github.com/mpipe-go/mpipe/bench/internal/measure"
	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/file"
	"github.com/mpipe-go/mpipe/layout"
)

var (
	dir    = flag.String("dir", os.TempDir(), "a `directory` on the disk to time")
	rounds = flag.Int("rounds", 5, "how many turns each contestant takes")
	isRank = flag.Bool("rank", false, "run as our contestant, on a file, a side and an axis")

	//go:embed peer.py
	peer string
)

func main() {
	if flag.Parse(); *isRank {
		comm.Main(func(c *comm.Comm) error {
			return timeRank(c, flag.Arg(0), lo.Must(strconv.Atoi(flag.Arg(1))), lo.Must(strconv.Atoi(flag.Arg(2))))
		}, comm.Ranks(2))
	}
	if err := compare(); err != nil {
		log.Fatal(err)
	}
}

// timeRank prints the seconds of a write and of a read, which do what the peer's do, and then of a save.
func timeRank(c *comm.Comm, name string, n, axis int) error {
	parts := []int{1, 1, 1}
	parts[axis] = c.Size()
	blocks := lo.Must(layout.Even([]int{n, n, n}, parts...))
	block := lo.Must(device.NewView[float64](lo.Must(device.Open[device.Host]()), blocks.Local(c.Rank())...))
	// MPI loads its components at the first open.
	err := cmp.Or(block.Fill(1), lo.Must(file.Open(c, name, os.O_WRONLY|os.O_CREATE)).Close())
	seconds := func(do func() error) float64 {
		err = cmp.Or(err, comm.Barrier(c))
		start := time.Now()
		err = cmp.Or(err, do())
		return time.Since(start).Seconds()
	}
	write := seconds(func() error {
		f := lo.Must(file.Open(c, name, os.O_WRONLY))
		return cmp.Or(f.WriteBlock(block, blocks, 0), f.Sync(), f.Close())
	})
	read := seconds(func() error {
		f := lo.Must(file.Open(c, name, os.O_RDONLY))
		return cmp.Or(f.ReadBlock(block, blocks, 0), f.Close())
	})
	if c.Rank() == 0 {
		err = cmp.Or(err, os.Remove(name))
		syscall.Sync()
	}
	if save := seconds(func() error { return file.Save(c, name, block, blocks) }); c.Rank() == 0 {
		fmt.Println(write, read, save)
	}
	return err
}

// A contestant returns the seconds of a write, a read and a save. A peer's save is its write.
type contestant func(name string, n, axis int) ([3]float64, error)

func program(command ...string) contestant {
	return func(name string, n, axis int) (seconds [3]float64, err error) {
		job := exec.Command(command[0], append(command[1:], name, strconv.Itoa(n), strconv.Itoa(axis))...)
		job.Stderr = os.Stderr
		out, err := job.Output()
		if err == nil {
			_, err = fmt.Sscan(string(out), &seconds[0], &seconds[1], &seconds[2])
		}
		return seconds, err
	}
}

func dd(name string, n, _ int) (seconds [3]float64, err error) {
	for i, args := range [2][]string{{"if=/dev/zero", "of=" + name, "conv=fsync"}, {"if=" + name, "of=/dev/null"}} {
		start := time.Now()
		err = cmp.Or(err, exec.Command("dd", append(args, "bs=4M", "iflag=count_bytes", fmt.Sprint("count=", 8*n*n*n))...).Run())
		seconds[i] = time.Since(start).Seconds()
	}
	seconds[2] = seconds[0]
	return seconds, err
}

func compare() error {
	work, err := os.MkdirTemp(*dir, "mpipe-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work) //nolint:errcheck // the system clears what is left
	self, name := lo.Must(os.Executable()), filepath.Join(work, "cube")
	contestants := []contestant{
		dd, program("mpiexec.openmpi", "-n", "2", "/usr/bin/python3", "-c", peer),
		program("mpiexec.openmpi", "-n", "2", self, "-rank"), program(self, "-rank"),
	}
	fmt.Printf("Files, in ms: %s\n\n", measure.Machine())
	table := measure.NewTable(os.Stdout, "case", "dd", "mpi4py", "Open MPI", "embedded", "Open MPI vs dd", "Open MPI vs mpi4py", "embedded vs dd")
	for _, n := range []int{64 + rand.IntN(32), 300 + rand.IntN(60)} {
		for _, axis := range []int{0, 2} {
			var times [3][4][]float64
			for turn := range *rounds * len(contestants) {
				who := turn % len(contestants)
				seconds, err := contestants[who](name, n, axis)
				if err := cmp.Or(err, os.Remove(name)); err != nil {
					return err
				}
				syscall.Sync()
				for i := range times {
					times[i][who] = append(times[i][who], seconds[i])
				}
			}
			for i, call := range []string{"write", "read", "save"} {
				best := lo.Map(times[i][:], func(all []float64, _ int) float64 { return lo.Min(all) })
				row := lo.Map(best, func(seconds float64, _ int) string { return measure.Micros(seconds / 1000) })
				row = append(row, measure.Ratio(best[0]/best[2]), measure.Ratio(best[1]/best[2]), measure.Ratio(best[0]/best[3]))
				table.Row(append([]string{fmt.Sprintf("%s %d³, cut across axis %d", call, n, axis)}, row...)...)
			}
		}
	}
	return nil
}
