package kernel

import "github.com/mpipe-go/mpipe/kernel/internal/intrinsic"

// MaxTeamSize is the most members that a team has.
const MaxTeamSize = 256

// Teams says how many teams run a kernel whose first parameter is a [Team].
type Teams struct {
	League int
	// Size is the members of each team. Zero picks what suits the backend, which is
	// one on the host.
	Size int
}

// A Team is a group of threads that can wait for each other and share memory, as one
// of its members sees it. All the members must reach each call that takes the Team,
// and each Barrier, together.
type Team struct{ state intrinsic.Team }

// LeagueRank returns the team's number, from 0.
func (t Team) LeagueRank() int { return t.state.LeagueRank }

// LeagueSize returns the number of teams.
func (t Team) LeagueSize() int { return t.state.LeagueSize }

// TeamRank returns the member's place in its team, from 0.
func (t Team) TeamRank() int { return t.state.Rank }

// TeamSize returns the number of members in the team.
func (t Team) TeamSize() int { return t.state.Size }

// Barrier waits until every member has called it. Each then sees what the others wrote before.
func (t Team) Barrier() { intrinsic.Barrier(t.state) }

// Scratch returns a zeroed T that the team shares, such as a [16][16]float64. On a GPU
// it is in shared memory. A kernel's calls may take 32 KiB together.
func Scratch[T any](t Team) *T {
	p := intrinsic.Shared[T](t.state)
	t.Barrier()
	intrinsic.Clear(t.state, p)
	t.Barrier()
	return p
}

// TeamReduce combines the members' values in order of rank, in a fixed tree, and
// returns the result to all of them. combine must be associative. Each call takes
// [MaxTeamSize] values of scratch memory.
func TeamReduce[T any](t Team, value T, combine func(a, b T) T) T {
	return reduceRuns(t, t.TeamSize(), value, combine)
}

// reduceRuns is TeamReduce within each run of n consecutive members.
func reduceRuns[T any](t Team, n int, value T, combine func(a, b T) T) T {
	if t.TeamSize() == 1 {
		t.Barrier()
		return value
	}
	values := intrinsic.Shared[[MaxTeamSize]T](t.state)
	rank, place := t.TeamRank(), t.TeamRank()%n
	values[rank] = value
	t.Barrier()
	for step := 1; step < n; step *= 2 {
		if place&(2*step-1) == 0 && place+step < n && rank+step < t.TeamSize() {
			values[rank] = combine(values[rank], values[rank+step])
		}
		t.Barrier()
	}
	value = values[rank-place]
	t.Barrier()
	return value
}
