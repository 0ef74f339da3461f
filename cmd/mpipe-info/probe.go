package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"
)

const (
	// probeVar tells a child process which probe to answer.
	probeVar = "MPIPE_INFO_PROBE"
	patience = time.Minute
)

// A probe loads a library. Each runs in a child process, since a process can
// load only one MPI, and a broken library may crash or hang the one that loads it.
type probe struct {
	name string
	run  func() (string, error)
}

func (p probe) ask() string {
	self, err := os.Executable()
	if err != nil {
		return fmt.Sprint("unknown: ", err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	var complaints strings.Builder
	child := exec.CommandContext(ctx, self)
	child.Env, child.Stderr, child.WaitDelay = append(os.Environ(), probeVar+"="+p.name), &complaints, time.Second
	out, err := child.Output()
	if err != nil || len(out) == 0 {
		first, _, _ := strings.Cut(complaints.String(), "\n")
		return fmt.Sprintf("rejected: loading it ends the process (%v)\n%s", cmp.Or(ctx.Err(), err), first)
	}
	return string(out)
}

func answer(name string) {
	for _, p := range probes() {
		if p.name != name {
			continue
		}
		if text, err := p.run(); err != nil {
			fmt.Println("rejected:", strings.ReplaceAll(err.Error(), "; ", "\n  "))
		} else {
			fmt.Println(text)
		}
	}
}
