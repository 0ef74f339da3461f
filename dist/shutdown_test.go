package dist_test

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/dist"
	"github.com/mpipe-go/mpipe/internal/testing/mpitest"
)

// leaveSurvivors runs a job that leaves objects in three managers, and then
// prints what each of this process's ranks destroyed.
func leaveSurvivors(failing bool) {
	var mu sync.Mutex
	var scenes []*scene
	var refs []*dist.Ref[*thing]
	err := comm.Run(func(c *comm.Comm) error {
		s := &scene{c: c}
		kept := s.ref("kept")
		sub := must(c.Split(c.Rank()%2, 0))
		owner := s.thing("owner")
		owner.also = sub.Free
		must(dist.New(c, owner))
		member := s.thing("member")
		member.via = sub
		must(dist.New(sub, member))
		newest := s.thing("newest")
		if failing {
			newest = s.failing("newest")
		}
		must(dist.NewIn(dist.NewManager(c), newest))
		if ref := s.ref("partly"); c.Rank() == 0 {
			ref.Release()
		} else {
			defer runtime.KeepAlive(ref)
		}
		mu.Lock()
		defer mu.Unlock()
		scenes, refs = append(scenes, s), append(refs, kept)
		return nil
	})
	for i, s := range scenes {
		use := refs[i].Use(func(*thing) error { return nil })
		_, create := dist.New(s.c, blank{})
		refs[i].Release()
		refs[i] = nil
		runtime.GC()
		closed := errors.Is(use, dist.ErrReleased) && errors.Is(create, comm.ErrClosed) && errors.Is(dist.CheckAndDestroy(s.c), comm.ErrClosed)
		fmt.Println(s.log, closed, err)
	}
}

var programs = map[string]func(){
	"survivors": func() { leaveSurvivors(false) },
	"failure":   func() { leaveSurvivors(true) },
}

func TestShutdown(t *testing.T) {
	mpitest.All(t, func(t *testing.T, l mpitest.Launcher) {
		for program, outcome := range map[string]string{"survivors": "<nil>", "failure": "failed on rank 2: stuck"} {
			r := l.Run(t, 3, []string{"TEST_PROGRAM=" + program}, os.Args[0])
			lines := slices.DeleteFunc(strings.Split(r.Stdout, "\n"), func(line string) bool {
				return !strings.HasPrefix(line, "[partly newest member owner kept] true ") || !strings.HasSuffix(line, outcome)
			})
			if r.Status != 0 || len(lines) != 3 {
				t.Errorf("%s: %v", program, r)
			}
		}
	})
}
