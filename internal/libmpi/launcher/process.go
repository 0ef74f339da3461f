package launcher

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// A process is what /proc shows of one. Another user's has no exe.
type process struct {
	pid, parent, group int
	name, exe, title   string
	// controlsJobs says that it has a terminal and ignores Ctrl-Z, as an
	// interactive shell does.
	controlsJobs bool
	// read returns one of its files in /proc, or "".
	read func(name string) string
}

func (p *process) String() string { return fmt.Sprintf("%s (process %d)", p.name, p.pid) }

// is reports whether p runs a program, whatever its suffix, as in mpiexec.openmpi.
func (p *process) is(program string) bool {
	return slices.ContainsFunc([]string{p.name, filepath.Base(p.exe)}, func(name string) bool {
		stem, _, _ := strings.Cut(name, ".")
		return stem == program
	})
}

var (
	mpiLibrary = regexp.MustCompile(`/libmpi(ch|_\w+)?\.so`)
	// sharedMemory matches a writable shared mapping.
	sharedMemory = regexp.MustCompile(`(?m)^\S+ rw-s `)
)

// runsMPI reports whether p has initialized MPI, in any language. Having the
// library is not enough: so has a wrapper script while a profiler is preloaded.
// Libraries map shared memory as they initialize.
func (p *process) runsMPI() bool {
	maps := p.read("maps")
	return mpiLibrary.MatchString(maps) && sharedMemory.MatchString(maps)
}

// has reports whether p started with our value of an environment variable.
func (p *process) has(variable string) bool {
	return slices.Contains(strings.Split(p.read("environ"), "\x00"), variable+"="+os.Getenv(variable))
}

// A lineage is a process's ancestors, as far as the nearest launcher's daemon.
type lineage struct {
	// group is the process's own process group.
	group int
	// parents are those below the daemon, the nearest first.
	parents []*process
	// daemon is nil if none can be seen.
	daemon *process
	// orphaned says that the line reaches the first process with no daemon on
	// it. Otherwise there may be one that /proc hides.
	orphaned bool
}

var ancestors = sync.OnceValue(func() (line lineage) {
	self := readProcess(os.Getpid())
	if self == nil {
		return line
	}
	line.group = self.group
	for pid := self.parent; ; {
		p := readProcess(pid)
		if p != nil && slices.ContainsFunc(kinds, func(k *Kind) bool { return k.runs(p) }) {
			line.daemon = p
			return line
		}
		if line.orphaned = pid == 1; p == nil {
			return line
		}
		if line.parents, pid = append(line.parents, p), p.parent; line.orphaned {
			return line
		}
	}
})

// readProcess returns nil if the process is hidden or gone.
func readProcess(pid int) *process {
	dir := filepath.Join("/proc", strconv.Itoa(pid))
	read := func(name string) string {
		text, _ := os.ReadFile(filepath.Join(dir, name))
		return string(text)
	}
	// stat is "pid (name) state parent …", and the name may hold any character.
	const parent, group, terminal, ignoredSignals, sigtstp = 1, 2, 4, 30, 20
	stat := read("stat")
	open, end := strings.IndexByte(stat, '('), strings.LastIndexByte(stat, ')')
	fields := strings.Fields(stat[end+1:])
	if open < 0 || end < open || len(fields) <= ignoredSignals {
		return nil
	}
	number := func(field int) int {
		n, _ := strconv.Atoi(fields[field])
		return n
	}
	exe, _ := os.Readlink(filepath.Join(dir, "exe"))
	return &process{
		pid: pid, parent: number(parent), group: number(group),
		name: stat[open+1 : end], exe: exe, title: read("cmdline"),
		controlsJobs: number(terminal) != 0 && number(ignoredSignals)>>(sigtstp-1)&1 != 0,
		read:         read,
	}
}
