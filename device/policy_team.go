package device

import (
	"errors"
	"fmt"

	"github.com/mpipe-go/mpipe/internal/parallel"
)

// MaxTeamSize is the most members that a team on the host has.
const MaxTeamSize = 1024

// A TeamPolicy is a parallel loop on the host whose every index, from 0 to
// League-1, is worked on by a team of threads that can wait for each other.
type TeamPolicy struct {
	League int
	// TeamSize is the members of each team. Zero picks the size that keeps all
	// threads busy: one, unless the league is smaller than the machine.
	TeamSize int
}

// For calls body for each member of each index's team, and returns when all
// calls have. Errors and panics are as for [RangePolicy.For], and also end the
// calls that wait for the failed one. A member that returns while its team
// waits for it is an error.
func (p TeamPolicy) For(body func(m *Member) error) error {
	if p.League < 0 || p.TeamSize < 0 || p.TeamSize > MaxTeamSize {
		return wrap("TeamPolicy", fmt.Errorf("got a League of %d and a TeamSize of %d: neither may be negative, and a team has at most %d members",
			p.League, p.TeamSize, MaxTeamSize))
	}
	if p.League == 0 {
		return nil
	}
	threads := parallel.Threads()
	if p.TeamSize == 0 {
		p.TeamSize = min(max(threads/p.League, 1), MaxTeamSize)
	}
	loop := &teamLoop{TeamPolicy: p, body: body, teams: make([]team, min(max(threads/p.TeamSize, 1), p.League))}
	if p.TeamSize == 1 {
		parallel.Run(len(loop.teams), loop)
		return loop.result()
	}
	for i := range loop.teams {
		loop.teams[i].slots = make([]any, p.TeamSize)
	}
	parallel.Together(len(loop.teams)*p.TeamSize, loop)
	if !loop.failed() && loop.memberLeft.failed() {
		return wrap("TeamPolicy", loop.memberLeft.result())
	}
	return loop.result()
}

type teamLoop struct {
	TeamPolicy
	firstError
	// memberLeft is reported only if no member returned an error, which would explain it.
	memberLeft firstError
	body       func(*Member) error
	teams      []team
}

type team struct {
	barrier parallel.Barrier
	slots   []any     // a value from each member
	_       [128]byte // keeps other teams' barriers off these cache lines
}

// errMemberLeft is the panic that unwinds a member that waits for one that has returned.
var errMemberLeft = errors.New("a member returned while its team waited for it: all must make the same team calls")

func (l *teamLoop) Do(part, parts int) {
	m := &Member{policy: l.TeamPolicy, rank: part % l.TeamSize, team: &l.teams[part/l.TeamSize]}
	defer func() {
		m.team.barrier.Break()
		if m.unwinding {
			_ = recover()
			l.memberLeft.record(fmt.Errorf("league rank %d: %w", m.index, errMemberLeft))
		}
	}()
	lo, hi := parallel.Share(l.League, part/l.TeamSize, parts/l.TeamSize)
	for m.index = lo; m.index < hi && !l.failed(); m.index++ {
		l.record(l.body(m))
	}
}

// A Member is one thread of a team. It is valid until the body returns.
type Member struct {
	policy      TeamPolicy
	index, rank int
	team        *team
	// unwinding says that Barrier has panicked, because another member returned.
	unwinding bool
}

// LeagueRank returns the index that the team is working on.
func (m *Member) LeagueRank() int { return m.index }

// LeagueSize returns the policy's League.
func (m *Member) LeagueSize() int { return m.policy.League }

// TeamRank returns the member's place in its team, from 0.
func (m *Member) TeamRank() int { return m.rank }

// TeamSize returns the number of members in the team.
func (m *Member) TeamSize() int { return m.policy.TeamSize }

// Range returns the member's share, lo to hi-1, of a loop from 0 to n-1.
func (m *Member) Range(n int) (lo, hi int) { return parallel.Share(n, m.rank, m.policy.TeamSize) }

// Barrier waits until every member of the team has called it. Each then sees
// what the others wrote before.
func (m *Member) Barrier() {
	if m.policy.TeamSize > 1 && !m.team.barrier.Wait(m.policy.TeamSize) {
		m.unwinding = true
		panic(errMemberLeft)
	}
}

// TeamBroadcast returns member root's value to the whole team. Every member
// must call it, and it includes a barrier.
func TeamBroadcast[T any](m *Member, value T, root int) T {
	if uint(root) >= uint(m.TeamSize()) {
		panic(fmt.Sprintf("device: TeamBroadcast: a team of %d has no member %d", m.TeamSize(), root))
	}
	if m.TeamSize() == 1 {
		return value
	}
	if m.rank == root {
		m.team.slots[root] = value
	}
	m.Barrier()
	value, _ = m.team.slots[root].(T)
	m.Barrier()
	return value
}

// TeamReduce combines the members' values in order of rank, and returns the
// result to the whole team. Every member must call it, and it includes a barrier.
func TeamReduce[T any](m *Member, value T, combine func(a, b T) T) T {
	if m.TeamSize() == 1 {
		return value
	}
	m.team.slots[m.rank] = value
	m.Barrier()
	if m.rank == 0 {
		for _, slot := range m.team.slots[1:] {
			next, _ := slot.(T)
			value = combine(value, next)
		}
	}
	return TeamBroadcast(m, value, 0)
}
