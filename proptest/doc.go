// Package proptest tests parallel programs, on embedded ranks under plain go
// test and on real ones under mpiexec.
//
// [Check] tests a property on many random cases. One function draws a case with
// the generators of pgregory.net/rapid, and another runs on every rank:
//
//	func TestMain(m *testing.M) { proptest.Main(m) }
//
//	func TestSum(t *testing.T) {
//		proptest.Check(t, proptest.PerRank(rapid.Int()), func(c *comm.Comm, xs []int) error {
//			got, err := comm.AllreduceValue(c, xs[c.Rank()], comm.Sum)
//			if want := lo.Sum(xs); err == nil && got != want {
//				return fmt.Errorf("the sum is %d, not %d", got, want)
//			}
//			return err
//		})
//	}
//
// A failure on any rank shrinks to a minimal case, which is printed with that
// rank and a seed that replays it. Embedded ranks also explore what MPI leaves
// open, so a program that works only by luck fails. The same test runs on MPI by
//
//	go test -exec "mpiexec -n 4"
//
// [Run] is for ordinary tests on several ranks.
package proptest
