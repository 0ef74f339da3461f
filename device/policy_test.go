package device_test

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mpipe-go/mpipe/device"
)

func onEachThreadCount(t *testing.T, test func(*testing.T)) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, threads := range []int{1, 2, 6} {
		runtime.GOMAXPROCS(threads)
		t.Run(fmt.Sprint(threads), test)
	}
}

func TestRangePolicyVisitsEachIndexOnce(t *testing.T) {
	onEachThreadCount(t, func(t *testing.T) {
		for _, n := range []int{0, 1, 5, 100} {
			visits := make([]int, n*3)
			err := device.RangePolicy{Begin: -2, End: n - 2}.For(func(i int) error {
				return device.RangePolicy{End: 3}.For(func(j int) error {
					visits[(i+2)*3+j]++
					return nil
				})
			})
			if err != nil || !slices.Equal(visits, slices.Repeat([]int{1}, n*3)) {
				t.Errorf("visits %v, %v", visits, err)
			}
		}
	})
}

func TestTeamPolicyMembersCooperate(t *testing.T) {
	onEachThreadCount(t, func(t *testing.T) {
		for _, p := range []device.TeamPolicy{{0, 2}, {1, 0}, {9, 0}, {9, 1}, {9, 2}, {2, 3}, {3, 11}} {
			var calls, members atomic.Int64
			err := p.For(func(m *device.Member) error {
				calls.Add(1)
				members.Store(int64(m.TeamSize()))
				lo, hi := m.Range(10)
				mine := "0123456789"[lo:hi]
				all := device.TeamReduce(m, mine, func(a, b string) string { return a + b })
				last := device.TeamBroadcast(m, [2]int{m.LeagueRank(), m.TeamRank()}, m.TeamSize()-1)
				if all != "0123456789" || last != [2]int{m.LeagueRank(), m.TeamSize() - 1} || m.LeagueSize() != p.League {
					return fmt.Errorf("reduced %q, broadcast %v, league of %d", all, last, m.LeagueSize())
				}
				return nil
			})
			size := int(members.Load())
			if err != nil || int(calls.Load()) != p.League*size || p.League*p.TeamSize > 0 && size != p.TeamSize {
				t.Errorf("%+v: %d calls in teams of %d, %v", p, calls.Load(), size, err)
			}
		}
	})
}

func TestPolicyFailuresNeverHang(t *testing.T) {
	boom := errors.New("boom")
	// Each policy has fail called once, while the rest of a team waits.
	policies := []func(fail func() error) error{func(fail func() error) error {
		return device.RangePolicy{End: 50}.For(func(i int) error {
			if i == 40 {
				return fail()
			}
			return nil
		})
	}}
	for culprit := range 3 {
		policies = append(policies, func(fail func() error) error {
			return device.TeamPolicy{League: 7, TeamSize: 3}.For(func(m *device.Member) error {
				if m.LeagueRank() == 5 && m.TeamRank() == culprit {
					return fail()
				}
				m.Barrier()
				return nil
			})
		})
	}
	onEachThreadCount(t, func(t *testing.T) {
		for k, run := range policies {
			if err := run(func() error { return boom }); !errors.Is(err, boom) {
				t.Errorf("policy %d returned %v", k, err)
			}
			if err := run(func() error { return nil }); k > 0 && (err == nil || !strings.Contains(err.Error(), "returned while its team waited")) {
				t.Errorf("policy %d missed a barrier and returned %v", k, err)
			}
			func() {
				defer func() {
					if r := recover(); r != "bang" {
						t.Errorf("policy %d panicked with %v", k, r)
					}
				}()
				_ = run(func() error { panic("bang") })
			}()
		}
	})
}

func TestBadPoliciesAreRefused(t *testing.T) {
	for _, p := range []device.RangePolicy{{3, 2}, {math.MinInt, math.MaxInt}} {
		if p.For(nil) == nil {
			t.Errorf("%+v ran", p)
		}
	}
	for _, p := range []device.TeamPolicy{{-1, 0}, {1, -1}, {1, device.MaxTeamSize + 1}} {
		if p.For(nil) == nil {
			t.Errorf("%+v ran", p)
		}
	}
}

func ExampleRangePolicy() {
	squares := make([]int, 5)
	err := device.RangePolicy{End: len(squares)}.For(func(i int) error {
		squares[i] = i * i
		return nil
	})
	fmt.Println(squares, err)
	// Output: [0 1 4 9 16] <nil>
}

func ExampleTeamPolicy() {
	rows := [][]int{{3, 1, 4, 1, 5}, {9, 2, 6, 5, 3}}
	largest := make([]int, len(rows))
	err := device.TeamPolicy{League: len(rows), TeamSize: 2}.For(func(m *device.Member) error {
		row := rows[m.LeagueRank()]
		lo, hi := m.Range(len(row))
		all := device.TeamReduce(m, slices.Max(row[lo:hi]), func(a, b int) int { return max(a, b) })
		if m.TeamRank() == 0 {
			largest[m.LeagueRank()] = all
		}
		return nil
	})
	fmt.Println(largest, err)
	// Output: [5 9] <nil>
}
