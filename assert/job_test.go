package assert_test

import (
	"fmt"
	"os"
	"regexp"
	"testing"

	"github.com/mpipe-go/mpipe/assert"
	"github.com/mpipe-go/mpipe/comm"
	"github.com/mpipe-go/mpipe/internal/testing/mpitest"
)

// job returns a program whose ranks must not get past body.
func job(body func(c *comm.Comm)) func() {
	return func() {
		comm.Main(func(c *comm.Comm) error {
			body(c)
			fmt.Println("survived")
			return comm.Barrier(c)
		})
	}
}

var programs = map[string]func(){
	"that": job(func(c *comm.Comm) { assert.That(c, c.Rank() == 1) }),
	"message": job(func(c *comm.Comm) {
		reversed := must(c.Split(0, -c.Rank()))
		assert.That(reversed, c.Rank() != 2, "%d rows", 7)
	}),
	"switch": job(func(c *comm.Comm) {
		assert.SetEnabled(c, c.Rank() != 1)
		assert.That(c, true)
		if err := comm.Barrier(c); err != nil {
			c.Abort(1, err)
		}
	}),
	"abort": job(func(c *comm.Comm) {
		if c.Rank() == 1 {
			assert.Abort(c, "no input", assert.WithCode(7))
		}
		_, _, err := comm.RecvValue[int](c, 1, 0)
		c.Abort(2, err)
	}),
	"before": func() { assert.Abort(nil, "too early", assert.WithStack(), assert.WithCode(256)) },
	"after": func() {
		var world *comm.Comm
		err := comm.Run(func(c *comm.Comm) error {
			if c.Rank() == 2 {
				world = c
			}
			return nil
		})
		if err == nil && world != nil {
			assert.Abort(world, "too late", assert.WithCode(9))
		}
	},
}

func TestEndingTheJob(t *testing.T) {
	const stack = `\n  \S+assert_test\S+\n    \S+job_test.go:\d+\n`
	mpitest.All(t, func(t *testing.T, l mpitest.Launcher) {
		for _, c := range []struct {
			program string
			status  int
			want    []string
			not     string
		}{
			{"that", 1, []string{
				`\[rank 0\] ERROR: assertion failed at job_test.go:\d+: c.Rank\(\) == 1` + stack,
				`\[rank 2\] ERROR: assertion failed at job_test.go:\d+: c.Rank\(\) == 1` + stack,
			}, `\[rank 1\]`},
			{"message", 1, []string{`\[rank 2\] ERROR: 7 rows` + stack}, `\[rank [01]\]`},
			{"switch", 1, []string{`That`, `Barrier`}, `ERROR:`},
			{"abort", 7, []string{`\[rank 1\] ERROR: no input\n`}, `job_test.go`},
			{"before", 1, []string{`\[rank \d\] ERROR: too early` + stack}, `panic`},
			{"after", 9, []string{`\[rank 2\] ERROR: too late\n`}, `panic`},
		} {
			r := l.Run(t, 3, []string{"TEST_PROGRAM=" + c.program}, os.Args[0])
			ok := r.Status == c.status && !regexp.MustCompile(c.not+"|survived").MatchString(r.Stdout+r.Stderr)
			for _, want := range c.want {
				ok = ok && regexp.MustCompile(want).MatchString(r.Stderr)
			}
			if !ok {
				t.Errorf("%s: %v", c.program, r)
			}
		}
	})
}
