package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/mpipe-go/mpipe/examples/internal/extest"
	"github.com/mpipe-go/mpipe/internal/testing/mpitest"
)

func TestMain(m *testing.M) { extest.Main(m, main) }

func writeGraph(t *testing.T, body string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "graph.mtx")
	if err := os.WriteFile(path, []byte("%%MatrixMarket matrix coordinate pattern "+body), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func expect(t *testing.T, l mpitest.Launcher, ranks int, want string, args ...string) {
	t.Helper()
	if got := extest.LastLine(t, l, ranks, args...); got != want {
		t.Errorf("%q on %d ranks: %q, want %q", args, ranks, got, want)
	}
}

// The graph is directed, and has vertices that cannot be reached.
func TestMatchesSequentialSearch(t *testing.T) {
	const n, degree = 500, 2
	r, next, text := rand.New(rand.NewPCG(1, 2)), map[int][]int{}, fmt.Sprintf("general\n%d %d %d\n", n, n, n*degree)
	for e := range n * degree {
		from, to := 1+e/degree, 1+r.IntN(n)
		next[from], text = append(next[from], to), text+fmt.Sprintln(from, to)
	}
	distance, depth, sum := map[int]int{1: 0}, 0, 0
	for queue := []int{1}; len(queue) > 0; queue = queue[1:] {
		depth = distance[queue[0]]
		sum += depth
		for _, w := range next[queue[0]] {
			if _, seen := distance[w]; !seen {
				distance[w], queue = depth+1, append(queue, w)
			}
		}
	}
	path := writeGraph(t, text)
	extest.Jobs(t, func(t *testing.T, l mpitest.Launcher, ranks int) {
		expect(t, l, ranks, fmt.Sprintf("depth=%d sum=%d", depth, sum), "-matrix", path)
	})
}

func TestKnownGraphs(t *testing.T) {
	expect(t, mpitest.Embedded, 3, fmt.Sprint("depth=12 sum=", 12*4096/2))
	expect(t, mpitest.Embedded, 1, "depth=2 sum=3", "-ranks", "7", "-matrix", writeGraph(t, "symmetric\n3 3 2\n3 1\n3 2\n"))
	expect(t, mpitest.Embedded, 2, "depth=0 sum=0", "-matrix", writeGraph(t, "general\n2000000000 2000000000 0\n"))
}

func TestKarateClub(t *testing.T) {
	const path = "../../../shared/data/karate.mtx"
	if _, err := os.Stat(path); err != nil {
		t.Skip(err)
	}
	expect(t, mpitest.Embedded, 4, "depth=3 sum=58", "-matrix", path)
}

func TestBadFiles(t *testing.T) {
	extest.Fails(t, mpitest.Embedded, "square", "-matrix", writeGraph(t, "general\n2 3 0\n"))
	mpitest.All(t, func(t *testing.T, l mpitest.Launcher) {
		extest.Fails(t, l, "rank 0: open absent.mtx", "-matrix", "absent.mtx")
	})
}
