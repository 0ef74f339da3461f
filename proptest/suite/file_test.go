package suite_test

import (
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/samber/lo"
	"pgregory.net/rapid"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/file"
	"github.com/mpipe-go/mpipe/proptest"
)

// A fileCase writes the ranks' parts of a sequence in some way, and reads it back in other parts.
type fileCase struct {
	Way           string
	Written, Read []int
	Source, Sink  []holder
}

func drawFileCase(t *rapid.T, ranks int) fileCase {
	f := fileCase{Way: pick(t, "way", "At", "AtAll", "nonblocking", "Append", "Sequence"), Written: proptest.Counts(ranks, length(t, 4)).Draw(t, "counts")}
	f.Read = rapid.Permutation(f.Written).Draw(t, "parts")
	f.Source, f.Sink = lo.Times(ranks, func(int) holder { return drawHolder(t) }), lo.Times(ranks, func(int) holder { return drawHolder(t) })
	return f
}

// roundTrip writes one buffer and reads another. The offsets are in bytes.
func (fc fileCase) roundTrip(c *comm.Comm, name string, source, sink buffer[int32], to, from int64) error {
	if fc.Way == "Sequence" {
		return errors.Join(file.SaveSequence(c, name, source.pipe), file.LoadSequence(c, name, sink.pipe))
	}
	f := get(file.Open(c, name, os.O_RDWR|os.O_CREATE|os.O_TRUNC))
	switch fc.Way {
	case "At":
		return errors.Join(f.WriteAt(source.pipe, to), f.Sync(), f.ReadAt(sink.pipe, from), f.Close())
	case "AtAll":
		return errors.Join(f.WriteAtAll(source.pipe, to), f.Sync(), f.ReadAtAll(sink.pipe, from), f.Close())
	case "Append":
		return errors.Join(f.Append(source.pipe), f.Sync(), comm.WaitAll(f.IreadAtAll(sink.pipe, from)), f.Close())
	}
	return errors.Join(comm.WaitAll(f.IwriteAtAll(source.pipe, to)), f.Sync(), comm.WaitAll(f.IreadAt(sink.pipe, from)), f.Close())
}

func filesOn[B device.Backend](t *testing.T, qs *queues[B]) {
	effort(t, lo.Ternary(device.IsHost[B](), 0.6, 0.2), 0.1)
	own := filepath.Join(t.TempDir(), "data")
	proptest.Check(t, drawFileCase, func(c *comm.Comm, fc fileCase) error {
		name, me := string(get(comm.BcastSlice(c, []byte(own), 0))), c.Rank()
		all, k := generate(lo.Sum(fc.Written), integer[int32]), keeperOn[int32, B]{qs.of(c), values[int32]{integer[int32], equal[int32]}}
		to, from := lo.Sum(fc.Written[:me]), lo.Sum(fc.Read[:me])
		written := all[to:][:fc.Written[me]]
		source, sink := k.fixed(fc.Source[me], written), k.fixed(fc.Sink[me], slices.Repeat([]int32{-1}, fc.Read[me]))
		err := fc.roundTrip(c, name, source, sink, int64(4*to), int64(4*from))
		stored := get(os.ReadFile(name))
		if fc.Way == "Sequence" {
			stored = stored[max(0, len(stored)-4*len(all)):]
		}
		return errors.Join(err, source.holds(written), sink.holds(all[from:][:fc.Read[me]]),
			compare("the file", stored, get(binary.Append(nil, binary.NativeEndian, all))), comm.Barrier(c))
	}, between(1, 5), proptest.NoExplore())
}

func TestFiles(t *testing.T) {
	on(t, filesOn[device.Host])
	on(t, filesOn[device.OpenCL])
	on(t, filesOn[device.CUDA])
}
