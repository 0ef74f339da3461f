package libmpi

import (
	"fmt"
	"os"

	"github.com/mpipe-go/mpipe/internal/dl"
	"github.com/mpipe-go/mpipe/internal/libmpi/launcher"
)

// A library that does not understand the launcher starts each process as a job
// Of its own, with no error. These checks make that one.

func (lib *Library) mismatch(l *launcher.Launcher, what string) error {
	return fmt.Errorf("started by %s, but %s (%s) %s: %s", l.Name, lib.File, lib.Name, what, remedy(l))
}

func remedy(l *launcher.Launcher) string {
	own := "set " + libraryVar + " to the launcher's own library"
	if l.Kind == launcher.Srun {
		own = "give srun the --mpi=pmix or --mpi=pmi2 that the library speaks, or set " + libraryVar + " to another"
	}
	return own + "; " + launcher.Advice
}

// CheckFamily is called before MPI starts.
func (lib *Library) CheckFamily(l *launcher.Launcher) error {
	if lib.abi == &openMPI && l.Family == launcher.MPICH {
		return lib.mismatch(l, "cannot join its ranks")
	}
	return nil
}

// CheckSize is called with the size of MPI_COMM_WORLD. That may be more than the
// launcher says, which may be one part of a heterogeneous job.
func (lib *Library) CheckSize(l *launcher.Launcher, size int) error {
	switch least := max(l.Size(), l.Rank()+1); {
	case size < least:
		return lib.mismatch(l, fmt.Sprintf("sees %d of at least %d ranks", size, least))
	case size == 1 && l.Size() == 0 && !l.Forced && !lib.hasReachedLauncher():
		return lib.mismatch(l, "has started alone, and shows no sign of having reached the launcher")
	}
	return nil
}

// hasReachedLauncher reports whether the library speaks a protocol that the
// launcher offers. Having started, it has then used it.
func (lib *Library) hasReachedLauncher() bool {
	pmix := os.Getenv("PMIX_NAMESPACE") != "" && (lib.abi == &openMPI || dl.Loaded("libpmix.so.2", "PMIx_Init") != 0)
	pmi := os.Getenv("PMI_FD")+os.Getenv("PMI_PORT") != "" && lib.abi != &openMPI
	cray := dl.Loaded("libpmi.so.0", "PMI_Init") != 0 && os.Getenv("PALS_APID")+os.Getenv("ALPS_APP_PE") != ""
	return pmix || pmi || cray
}
