package comm_test

import (
	"testing"

	"github.com/mpipe-go/mpipe/proptest"
)

var programs = map[string]func(){}

func skipUnderMPI(t *testing.T, why string) {
	t.Helper()
	if proptest.Launched() {
		t.Skip(why)
	}
}
