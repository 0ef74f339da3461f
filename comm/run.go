package comm

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"time"

	"github.com/mpipe-go/mpipe/internal/job"
	"github.com/mpipe-go/mpipe/internal/job/trace"
	"github.com/mpipe-go/mpipe/internal/libmpi/launcher"
	"github.com/mpipe-go/mpipe/internal/transport"
	"github.com/mpipe-go/mpipe/internal/transport/embedded"
	"github.com/mpipe-go/mpipe/internal/transport/mpi"
)

// maxEmbedded is far more ranks than one machine can usefully run.
const maxEmbedded = 1 << 16

// An Option changes how a job runs.
type Option func(*options)

type options job.Config

// Config serves job.Option and job.Apply.
func (o *options) Config() *job.Config { return (*job.Config)(o) }

// Ranks sets how many embedded ranks run when no launcher started the process.
// The default is MPIPE_RANKS, or else one for each core.
func Ranks(n int) Option { return func(o *options) { o.Ranks = n } }

// Unchecked drops the envelope of each message under MPI, and the agreement that
// precedes each collective, so that the job sends nothing that a C program would
// not. It is for jobs shared with C or Python ranks, and to save a round of
// messages across a network. All the Go ranks of a job must choose alike. Embedded
// ranks always check.
//
// Element types then go unchecked, ranks that disagree may hang, reductions are
// MPI's own, and a rank that returns early goes unnoticed. Where a collective must
// learn sizes, every rank must show it: if one passes a buffer with views.Resize or
// views.AutoCounts, all do, even those that receive nothing.
func Unchecked() Option { return func(o *options) { o.Unchecked = true } }

// Main runs the job and exits. If the job fails, Main prints why, once, and
// exits with a status other than zero.
func Main(rank func(world *Comm) error, opts ...Option) {
	failure, err := run(rank, true, opts)
	switch {
	case err != nil:
		job.Report(err)
		os.Exit(1)
	case failure != nil:
		os.Exit(failure.Code)
	}
	os.Exit(0)
}

// Run runs the job and returns when it is over. If a rank fails, the error is
// a [*RankError].
//
// Under a launcher Run may be called only once. If all ranks end within a
// second of a failure, each returns that failure. Otherwise some are out of
// reach, so Run prints it and aborts the job.
func Run(rank func(world *Comm) error, opts ...Option) error {
	failure, err := run(rank, false, opts)
	if failure != nil {
		return (*RankError)(failure)
	}
	return err
}

func run(rank func(*Comm) error, ownsProcess bool, opts []Option) (failure *job.RankError, err error) {
	config, err := configure(opts)
	if err != nil {
		return nil, fmt.Errorf("comm: %w", err)
	}
	config.OwnsProcess = ownsProcess
	choice, err := launcher.Choose()
	if err != nil {
		return nil, badArgument("comm: %w", err)
	}
	l := choice.Launcher
	if ownsProcess || l != nil {
		release := job.TrapExit()
		defer release()
	}
	body := func(link transport.Link) error { return serve(link, config, rank) }
	if l != nil {
		if failure, err = mpi.Run(l, config, body); err != nil {
			err = fmt.Errorf("comm: %w", err)
		}
		return failure, err
	}
	if config.Ranks < 1 || config.Ranks > maxEmbedded {
		return nil, badArgument("comm: a job has 1 to %d embedded ranks, not %d", maxEmbedded, config.Ranks)
	}
	if failure = embedded.Run(config, body); failure != nil && ownsProcess {
		job.ReportFailure(failure)
	}
	return failure, nil
}

func configure(opts []Option) (job.Config, error) {
	config := job.Config{
		Ranks: runtime.GOMAXPROCS(0), Patience: 30 * time.Second, Grace: time.Second, Trace: os.Getenv(trace.Var),
	}
	err := errors.Join(
		setting("MPIPE_RANKS", &config.Ranks, strconv.Atoi),
		setting("MPIPE_PATIENCE", &config.Patience, time.ParseDuration),
	)
	return job.Apply(config, opts), err
}

func setting[T any](name string, into *T, parse func(string) (T, error)) (err error) {
	if text := os.Getenv(name); text != "" {
		if *into, err = parse(text); err != nil {
			return badArgument("%s: %w", name, err)
		}
	}
	return nil
}
