//go:build linux

package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/mpipe-go/mpipe/bench/internal/measure"
)

// A column gives a time, or a ratio of two, for a case.
type column struct {
	title string
	ratio bool
	value func(t times, name string) float64
}

func timeOf(contestant string) column {
	return column{title: contestant, value: func(t times, name string) float64 { return t.of(contestant, name) }}
}

// variant is a contestant's time in the case whose name has a suffix.
func variant(title, contestant, suffix string) column {
	return column{title: title, value: func(t times, name string) float64 {
		return t.of(contestant, strings.Replace(name, ":", suffix+":", 1))
	}}
}

// versus is how many times faster ours is than the best of some others.
func versus(title string, ours column, others ...column) column {
	return column{title, true, func(t times, name string) float64 {
		least := math.Inf(1)
		for _, other := range others {
			least = min(least, other.value(t, name))
		}
		return least / ours.value(t, name)
	}}
}

type table struct {
	title string
	// extra has cases that only the columns refer to.
	cases, extra []string
	columns      []column
}

func plan(wanted func(string) bool) []table {
	cross := func(names string, sizes ...int) (cases []string) {
		for name := range strings.FieldsSeq(names) {
			for _, n := range sizes {
				if c := fmt.Sprint(name, ":", n); wanted(c) {
					cases = append(cases, c)
				}
			}
		}
		return cases
	}
	const k, m = 1 << 7, 1 << 17 // float64 in a KiB and in a MiB
	c, ours, unchecked, goroutines := timeOf(inC+onOpen), timeOf(onOpen), timeOf(onOpen+raw), timeOf(embedded)
	if *gpu {
		plain := variant("copy, send, copy", onOpen, "Plain")
		return []table{{
			"CUDA memory", cross("GPUPingPong GPUBcast GPUAllreduce", 1, 64*k, 4*m, 64*m), cross("GPUPingPongPlain GPUPingPongHost", 1, 64*k, 4*m, 64*m),
			[]column{plain, variant("the send alone", onOpen, "Host"), ours, goroutines, versus("Open MPI vs plain", ours, plain), versus("embedded vs plain", goroutines, plain)},
		}, {
			"Stages and halos in CUDA memory", append(cross("GPUSelectAccumulate", 64*k, 64*m), cross("GPUHalo GPUHaloFaces", 128)...), nil, []column{ours, goroutines},
		}}
	}
	onOpenMPI := []column{
		c, timeOf(python), ours, unchecked, goroutines,
		versus("checked vs C", ours, c), versus("checked vs mpi4py", ours, timeOf(python)), versus("embedded vs C", goroutines, c),
	}
	const calls = "PingPong Sendrecv Bcast Gather Scatter Allgather Alltoall Alltoallv Reduce Allreduce ReduceScatter Scan"
	const requests = "Ibcast Igather Iscatter Iallgather Ialltoall Ialltoallv Ireduce Iallreduce IreduceScatter Iscan"
	var drawn []string
	for name := range strings.FieldsSeq(calls) {
		drawn = append(drawn, cross(name, int(math.Exp2(rand.Float64()*19)))...)
	}
	// Each collective is timed at both ends of the range, and at a size drawn from each third of it.
	const collectives = "Bcast Gather Scatter Allgather Alltoall Alltoallv Reduce Allreduce ReduceScatter Scan"
	var long []string
	for name := range strings.FieldsSeq(collectives) {
		third := func(i float64) int { return int(4 * k * math.Exp2((i+rand.Float64())*10/3)) }
		long = append(long, cross(name, 4*k, third(0), third(1), third(2), 4*m)...)
	}
	packed := variant("C, pack loop", inC+onOpen, "Packed")
	bare := variant("bare Go", onOpen+raw, "Bare")
	sides := []int{32, 128, 256, 40 + rand.IntN(160)}
	const stages = "StageSelect StageAccumulate StageSelectConvertAccumulate StageBFloat16 StageField StageMapKernel StageMap StageFilter StageRoute"
	lengths := []int{100 + rand.IntN(200), 3000 + rand.IntN(9000), 100_000 + rand.IntN(200_000)}
	byHand, embeddedByHand, fft := variant("by hand", onOpen, "ByHand"), variant("embedded by hand", embedded, "ByHand"), variant("mpi4py-fft", python, "")
	return []table{
		{"Blocking calls", append(cross("Barrier", 1), cross(calls, 1, k, 64*k, 256*k, 4*m)...), nil, onOpenMPI},
		{"Collectives from 4 KiB to 4 MiB", long, nil, []column{
			c, timeOf(meeting), ours, goroutines, versus("checked vs C", ours, c), versus("vs C with a barrier", ours, timeOf(meeting)), versus("embedded vs C", goroutines, c),
		}},
		{"Sizes drawn at random, and 64 MiB", append(drawn, cross("PingPong Bcast Allreduce", 64*m)...), nil, onOpenMPI},
		{"Nonblocking collectives, started and waited for", append(cross("Ibarrier", 1), cross(requests, 1, 4*m)...), nil, slices.Delete(slices.Delete(slices.Clone(onOpenMPI), 6, 7), 1, 2)},
		{
			"With the buffer rewritten before each send", cross("PingPongRewritten", k, 64*k, 256*k, 4*m), nil,
			[]column{c, ours, goroutines, versus("checked vs C", ours, c), versus("embedded vs C", goroutines, c)},
		},
		{
			"What threads and calls into C cost", cross("Barrier PingPong Sendrecv Allreduce", 1), cross("BarrierBare PingPongBare SendrecvBare AllreduceBare", 1),
			[]column{c, timeOf(threaded), bare, unchecked, timeOf(python), versus("bare Go vs mpi4py", bare, timeOf(python))},
		},
		{"Under MPICH", cross("PingPong Bcast Alltoall Allreduce", 1, 64*k, 4*m), nil, []column{timeOf(inC + onMPICH), timeOf(onMPICH), timeOf(onMPICH + raw), versus("checked vs C", timeOf(onMPICH), timeOf(inC+onMPICH))}},
		{
			"Faces of a cube: [:, 1, :] is rows and [:, :, 1] is cells",
			cross("FaceRows FaceCells", sides...), cross("FaceRowsPacked FaceCellsPacked", sides...),
			[]column{variant("C, datatype", inC+onOpen, ""), packed, variant("C, datatype, threads on", threaded, ""), ours, goroutines, versus("Open MPI vs best C", ours, c, packed), versus("embedded vs best C", goroutines, c, packed)},
		},
		{
			"Pipes, inference and other reductions",
			cross("PingPongPiped PingPongSelfSizing PingPongNewPipe AllreducePiped AllreduceFunc AllreduceMax AllgatherSlice AlltoallSparse", 1, 4*m),
			nil, []column{ours, unchecked, goroutines},
		},
		{
			"Stages that compute, beside loops written by hand", cross(stages, lengths...), cross(strings.ReplaceAll(stages+" ", " ", "ByHand "), lengths...),
			[]column{byHand, ours, embeddedByHand, goroutines, versus("Open MPI vs by hand", ours, byHand), versus("embedded vs by hand", goroutines, embeddedByHand)},
		},
		{
			"Irregular halos", cross("Halo HaloOfARun HaloAndBack", lengths...), nil,
			[]column{timeOf(petsc), ours, goroutines, versus("Open MPI vs PETSc", ours, timeOf(petsc)), versus("embedded vs PETSc", goroutines, timeOf(petsc))},
		},
		{
			"Moving a cube from slabs across axis 0", cross("CubeToAxis1 CubeToAxis2", sides...), nil,
			[]column{fft, ours, goroutines, versus("Open MPI vs mpi4py-fft", ours, fft), versus("embedded vs mpi4py-fft", goroutines, fft)},
		},
		{"Neighbourhood collectives on a ring", cross("NeighborAlltoall", 1, 4*k, 64*k, 4*m), nil, onOpenMPI},
		{"Planned calls, beside persistent ones", cross("PlannedSendrecv PlannedAllreduce PlannedAlltoall PlannedNeighborAlltoall", 1, 4*k, 64*k, 4*m), nil, onOpenMPI},
		{
			"Windows", append(cross("WindowFetchAndOp", 1), cross("WindowPut WindowGet WindowAccumulate WindowLockedPut WindowFencedPut", 1, 4*k, 64*k, 4*m)...), nil, onOpenMPI,
		},
	}
}

// elements returns how many a case's block, or cube, has.
func elements(name string) int {
	_, size, _ := strings.Cut(name, ":")
	n, _ := strconv.Atoi(size)
	if strings.HasPrefix(name, "Face") || strings.HasPrefix(name, "Cube") {
		return n * n * n
	}
	return n
}

// label turns "Bcast:128" into "Bcast 1 KiB".
func label(name string) string {
	call, size, _ := strings.Cut(name, ":")
	switch bytes := 8 * elements(name); {
	case strings.HasSuffix(call, "arrier"):
		return call
	case strings.HasPrefix(call, "Face"):
		return fmt.Sprintf("%s of %s³", strings.ToLower(call[len("Face"):]), size)
	case strings.HasPrefix(call, "GPUHalo"):
		return fmt.Sprintf("%s of %s³", call, size)
	case strings.HasPrefix(call, "Cube"):
		return fmt.Sprintf("%s³ to axis %s", size, call[len(call)-1:])
	case strings.HasPrefix(call, "Stage"), strings.HasPrefix(call, "Halo"):
		return strings.TrimPrefix(call, "Stage") + " " + size
	case bytes%(1<<20) == 0:
		return fmt.Sprintf("%s %d MiB", call, bytes>>20)
	case bytes%(1<<10) == 0:
		return fmt.Sprintf("%s %d KiB", call, bytes>>10)
	default:
		return fmt.Sprintf("%s %d B", call, bytes)
	}
}

func (t *table) print(results times) {
	if len(t.cases) == 0 {
		return
	}
	fmt.Printf("\n%s\n\n", t.title)
	titles, means := []string{"case"}, []string{"geometric mean"}
	for _, c := range t.columns {
		titles = append(titles, c.title)
	}
	out := measure.NewTable(os.Stdout, titles...)
	values := make([][]float64, len(t.columns))
	for _, name := range t.cases {
		row := []string{label(name)}
		for i, c := range t.columns {
			v := c.value(results, name)
			if values[i] = append(values[i], v); c.ratio {
				row = append(row, measure.Ratio(v))
			} else {
				row = append(row, measure.Micros(v))
			}
		}
		out.Row(row...)
	}
	for i, c := range t.columns {
		if means = append(means, ""); c.ratio {
			means[i+1] = measure.Ratio(measure.GeoMean(values[i]))
		}
	}
	if slices.ContainsFunc(t.columns, func(c column) bool { return c.ratio }) {
		out.Row(means...)
	}
}
