// Bfs searches a graph breadth first from its first vertex.
//
//	bfs -matrix karate.mtx -ranks 4
//	mpiexec -n 4 bfs
//
// Entry (i, j) of the matrix is an edge from i to j. The vertices are dealt out
// to the ranks in turn, and each level is one sparse exchange, in which a rank
// talks only to those that own a neighbour of its frontier. The last line of
// output has the greatest distance and the sum of the distances, over the
// vertices that were reached.
package main

import (
	"cmp"
	"flag"
	"fmt"

	"github.com/samber/lo"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/examples/internal/cli"
	"github.com/mpipe-go/mpipe/examples/internal/mtx"
)

var path = flag.String("matrix", "", "a Matrix Market coordinate `file`, plain or .gz (default: a hypercube of 12 dimensions)")

func main() { cli.Main("bfs searches a graph breadth first.", run) }

func owner(world *comm.Comm, vertex int) int { return vertex % world.Size() }

// search returns the distance from source of each of this rank's vertices that
// it reaches. edges has their neighbours.
func search(world *comm.Comm, edges map[int][]int, source int) (map[int]int, error) {
	distance, frontier := map[int]int{}, map[int][]int{owner(world, source): {source}}
	for level := 0; ; level++ {
		if active, err := comm.AllreduceValue(world, len(frontier) > 0, comm.Or); err != nil || !active {
			return distance, err
		}
		arrivals, err := comm.AlltoallSparse(world, frontier)
		if err != nil {
			return nil, err
		}
		clear(frontier)
		for _, v := range lo.Flatten(lo.Values(arrivals)) {
			if _, seen := distance[v]; !seen {
				distance[v] = level
				for _, w := range edges[v] {
					frontier[owner(world, w)] = append(frontier[owner(world, w)], w)
				}
			}
		}
	}
}

func run(world *comm.Comm) error {
	edges, err := distribute(world)
	if err != nil {
		return err
	}
	distance, err := search(world, edges, 0)
	if err != nil {
		return err
	}
	reached, errReached := comm.AllreduceValue(world, len(distance), comm.Sum)
	depth, errDepth := comm.AllreduceValue(world, lo.Max(lo.Values(distance)), comm.Max)
	sum, errSum := comm.AllreduceValue(world, lo.Sum(lo.Values(distance)), comm.Sum)
	if err = cmp.Or(errReached, errDepth, errSum); err == nil && world.Rank() == 0 {
		_, err = fmt.Printf("ranks=%d reached=%d\ndepth=%d sum=%d\n", world.Size(), reached, depth, sum)
	}
	return err
}

// distribute loads the graph on rank 0, and returns each rank its edges.
func distribute(world *comm.Comm) (map[int][]int, error) {
	shares := make([][]mtx.Entry, world.Size())
	if world.Rank() == 0 {
		entries, err := load(*path)
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			shares[owner(world, e.Row)] = append(shares[owner(world, e.Row)], e)
		}
	}
	own, err := comm.ScatterSlices(world, nil, shares, 0)
	return lo.GroupByMap(own, func(e mtx.Entry) (int, int) { return e.Row, e.Col }), err
}

func load(path string) (entries []mtx.Entry, err error) {
	if path == "" {
		const dimensions = 12
		for v := range 1 << dimensions {
			for bit := range dimensions {
				entries = append(entries, mtx.Entry{Row: v, Col: v ^ 1<<bit})
			}
		}
		return entries, nil
	}
	m, err := mtx.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if m.Rows != m.Cols || m.Rows == 0 {
		return nil, fmt.Errorf("%s: the matrix is %d × %d, but a graph's is square and not empty", path, m.Rows, m.Cols)
	}
	return m.Entries, nil
}
