// Package launcher finds out what started the process, and so whether it is a
// rank of an MPI job or runs embedded ranks.
//
// A launcher shows itself by environment variables, but those are inherited: by
// a rank's children, by the commands of an interactive shell, and by the ranks
// of another launcher inside the first. The process's ancestors tell these apart.
package launcher

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
)

const (
	// TransportVar names the setting that overrides the choice.
	TransportVar = "MPIPE_TRANSPORT"
	// joinedVar is how a rank tells its descendants that its place is taken.
	joinedVar = "MPIPE_JOINED"
	// Advice ends the message of a process that cannot join a job.
	Advice = "to run embedded ranks instead, set " + TransportVar + "=embedded"
)

// A Launcher is the program that started the ranks of a job.
type Launcher struct {
	*Kind
	// Forced says that the user asked for MPI, whatever started the process.
	Forced bool
	// daemon is the launcher's process on this machine, if it can be seen.
	daemon *process
}

// A Choice says how a process runs its ranks.
type Choice struct {
	// Launcher is nil for embedded ranks.
	Launcher *Launcher
	// Why gives the evidence, as a clause.
	Why string
}

// Choose returns the process's choice, which never changes.
var Choose = sync.OnceValues(func() (Choice, error) { return choose(ancestors) })

// Launched reports whether the process does not run embedded ranks.
func Launched() bool {
	choice, err := Choose()
	return err != nil || choice.Launcher != nil
}

func choose(ancestors func() lineage) (Choice, error) {
	setting := os.Getenv(TransportVar)
	forced := false
	switch strings.ToLower(strings.TrimSpace(setting)) {
	case "embedded":
		return Choice{Why: TransportVar + " is " + setting}, nil
	case "mpi":
		forced = true
	case "", "auto":
	default:
		return Choice{}, fmt.Errorf("%s is %q, but must be mpi, embedded or auto", TransportVar, setting)
	}

	l, line := find(ancestors)
	if l != nil {
		// The setting is inherited too, and cannot free a place that is taken.
		if why := l.takenBy(line); why != "" {
			return Choice{Why: why}, nil
		}
	}
	switch {
	case forced:
		if l == nil {
			l = &Launcher{Kind: &Kind{Name: TransportVar + "=" + setting}}
		}
		l.Forced = true
		return Choice{l, TransportVar + " is " + setting}, nil
	case l == nil:
		return Choice{Why: "no launcher's variable is set"}, nil
	}
	if why, err := notASlurmTask(l, line); why != "" || err != nil {
		return Choice{Why: why}, err
	}
	why := l.shownBy() + " is set"
	if l.daemon != nil {
		why += ", and this process descends from " + l.daemon.String()
	}
	return Choice{l, why}, nil
}

// find returns the launcher whose variables are set, or nil. Of several, it
// takes the one whose daemon is the process's nearest.
func find(ancestors func() lineage) (*Launcher, lineage) {
	var set []*Kind
	for _, k := range kinds {
		if k.shownBy() != "" {
			set = append(set, k)
		}
	}
	if set == nil {
		return nil, lineage{}
	}
	line := ancestors()
	for _, k := range set {
		if line.daemon != nil && k.runs(line.daemon) {
			return &Launcher{Kind: k, daemon: line.daemon}, line
		}
	}
	return &Launcher{Kind: set[0]}, line
}

// takenBy says which other process is the rank that l started, if one is.
func (l *Launcher) takenBy(line lineage) string {
	// Joining leaves a mark, which is all that a child that has been orphaned can see.
	daemon, place, _ := strings.Cut(os.Getenv(joinedVar), " ")
	if place == l.place() && (l.daemon == nil || daemon == strconv.Itoa(l.daemon.pid)) {
		return "this process descends from a rank, which set " + joinedVar
	}
	for _, p := range line.parents {
		if p.has(l.shownBy()) && p.runsMPI() {
			return "this process descends from a rank, " + p.String()
		}
	}
	return ""
}

// place tells one rank of one job from any that it goes on to launch.
func (l *Launcher) place() string {
	parts := []string{l.shownBy(), strconv.Itoa(l.Rank())}
	for _, name := range []string{"PMIX_NAMESPACE", "SLURM_JOB_ID", "SLURM_STEP_ID", "FLUX_JOB_ID", "PALS_APID"} {
		parts = append(parts, os.Getenv(name))
	}
	return strings.Join(parts, ",")
}

// Join notes that this process is the launcher's rank, so that its children run
// embedded ranks.
func (l *Launcher) Join() error {
	daemon := 0
	if l.daemon != nil {
		daemon = l.daemon.pid
	}
	return os.Setenv(joinedVar, fmt.Sprint(daemon, " ", l.place()))
}

// Prefix returns where the launcher is installed if it is part of an MPI, or "".
func (l *Launcher) Prefix() string {
	if !l.partOfMPI || l.daemon == nil || l.daemon.exe == "" {
		return ""
	}
	return filepath.Dir(filepath.Dir(l.daemon.exe))
}

// Crowded reports whether the job is known to have more ranks on this machine
// than cores. A rank may be bound to one core, so its own cores do not tell.
func (l *Launcher) Crowded() bool {
	available := Number(l.cores...)
	if l.partOfMPI && l.daemon != nil {
		available = cores(l.daemon.pid)
	}
	return available > 0 && NodeSize() > available
}
