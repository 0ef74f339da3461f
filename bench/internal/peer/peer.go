//go:build unix

// Package peer compiles and drives the C and C++ programs that benchmarks
// compare with.
package peer

import (
	"bufio"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// Compile builds main, one of the sources, for this processor or GPU, and returns the
// program's path, which is under dir. flags follow the source on the command line.
func Compile(dir string, sources fs.FS, compiler, main string, flags ...string) (string, error) {
	dir, err := os.MkdirTemp(dir, "peer")
	if err == nil {
		err = os.CopyFS(dir, sources)
	}
	if err != nil {
		return "", err
	}
	program := filepath.Join(dir, "program")
	native := "-march=native"
	if compiler == "nvcc" {
		native = "-arch=native"
	}
	args := append([]string{"-O3", native, "-o", program, filepath.Join(dir, main)}, flags...)
	if output, err := exec.Command(compiler, args...).CombinedOutput(); err != nil {
		return "", fmt.Errorf("%s %s: %w\n%s", compiler, main, err, output)
	}
	return program, nil
}

// A Process answers each line of its input with a line of output. It is stopped
// between questions, so its threads may spin without slowing anyone else.
type Process struct {
	cmd *exec.Cmd
	in  io.Writer
	out *bufio.Reader
}

// Start runs a program. Each setting is NAME=value, or a bare NAME to unset.
func Start(program string, settings ...string) (*Process, error) {
	cmd := exec.Command(program)
	cmd.Stderr = os.Stderr
	unset := map[string]bool{}
	for _, s := range settings {
		unset[s] = true
	}
	for _, s := range append(os.Environ(), settings...) {
		if name, _, ok := strings.Cut(s, "="); ok && !unset[name] {
			cmd.Env = append(cmd.Env, s)
		}
	}
	in, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	return &Process{cmd, in, bufio.NewReader(out)}, cmd.Process.Signal(syscall.SIGSTOP)
}

// Ask sends a line, and scans the reply into answers as fmt.Sscan does.
func (p *Process) Ask(question string, answers ...any) error {
	err := p.cmd.Process.Signal(syscall.SIGCONT)
	if err == nil {
		_, err = fmt.Fprintln(p.in, question)
	}
	var reply string
	if err == nil {
		reply, err = p.out.ReadString('\n')
	}
	if err == nil {
		_, err = fmt.Sscan(reply, answers...)
	}
	if err != nil {
		return fmt.Errorf("asked a peer %q and got %q: %w", question, reply, err)
	}
	return p.cmd.Process.Signal(syscall.SIGSTOP)
}

// Close ends the process.
func (p *Process) Close() {
	_ = p.cmd.Process.Kill() // it may have ended already
	_ = p.cmd.Wait()
}
