package launch

import (
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"unsafe"

	"github.com/mpipe-go/mpipe/device"
	"github.com/mpipe-go/mpipe/internal/gen/hostcode"
	"github.com/mpipe-go/mpipe/internal/gpu/fault"
	"github.com/mpipe-go/mpipe/kernel/internal/intrinsic"
)

// runAsWritten calls the kernel's own function for each index of a tile.
func (l *Launch) runAsWritten(t *Tile) {
	defer t.recoverFailure()
	i := &t.Index
	for i[0] = t.Lo[0]; i[0] < t.Hi[0]; i[0]++ {
		for i[1] = t.Lo[1]; i[1] < t.Hi[1]; i[1]++ {
			for i[2] = t.Lo[2]; i[2] < t.Hi[2]; i[2]++ {
				for i[3] = t.Lo[3]; i[3] < t.Hi[3]; i[3]++ {
					t.setTeam(intrinsic.Team{LeagueRank: i[0], Size: 1, LeagueSize: i[3]})
					if l.caller.Call(t); l.kernel.Pattern == "reduce" {
						l.kernel.Combine(t)
					}
				}
			}
		}
	}
}

// setTeam relies on a kernel.Team having no other field.
func (t *Tile) setTeam(team intrinsic.Team) { *(*intrinsic.Team)(unsafe.Pointer(&t.Team)) = team }

// runTeams runs teams of several members on the host. Each member is a goroutine that
// calls the function as it is written.
func (l *Launch) runTeams() error {
	return device.TeamPolicy{League: l.box.Hi[0], TeamSize: l.box.Hi[1]}.For(func(m *device.Member) error {
		t := &Tile{kernel: l.kernel}
		t.setTeam(intrinsic.Team{LeagueRank: m.LeagueRank(), Rank: m.TeamRank(), Size: m.TeamSize(), LeagueSize: m.LeagueSize(), Member: m})
		func() {
			defer t.recoverFailure()
			l.caller.Call(t)
		}()
		return t.err
	})
}

// recoverFailure turns a kernel's panic into the error that its translation would give.
func (t *Tile) recoverFailure() {
	r := recover()
	if r == nil {
		return
	}
	pcs := make([]uintptr, 256)
	frames := runtime.CallersFrames(pcs[:runtime.Callers(2, pcs)])
	// These are the user's frames, from the one that failed to the generated Call.
	var users []runtime.Frame
	for f, more := frames.Next(); more && !strings.HasPrefix(f.Function, module+"/kernel/launch."); f, more = frames.Next() {
		if !slices.ContainsFunc(libraries, func(prefix string) bool { return strings.HasPrefix(f.Function, prefix) }) && filepath.Base(f.File) != hostcode.WrapperFile {
			users = append(users, f)
		}
	}
	site := fault.Site{Kernel: t.kernel.Name, Where: "its result", Message: strings.TrimPrefix(fmt.Sprint(r), "runtime error: ")}
	if len(users) > 0 {
		inner, kernel := users[0], users[len(users)-1]
		site.Where = fault.Where(filepath.Base(inner.File), inner.Line, filepath.Base(kernel.File), kernel.Line)
	}
	t.err = site.Err(0, 0)
}

const module = "github.com/mpipe-go/mpipe"

// libraries has the start of the names of functions whose lines are not the user's.
var libraries = []string{"runtime.", "internal/runtime/", "math.", "math/", "cmp.", module + "/kernel.", module + "/kernel/internal/intrinsic.", module + "/device."}
