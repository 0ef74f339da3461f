package libmpi

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mpipe-go/mpipe/internal/dl"
	"github.com/mpipe-go/mpipe/internal/libmpi/launcher"
)

// libraryVar names the environment variable that overrides the search.
const libraryVar = "MPIPE_MPI_LIB"

// Libraries go by these names. In a directory that we search, a name with a star
// is a pattern. The system's loader takes only the others.
var (
	openMPINames = []string{"libmpi.so.40", "libmpi_ibm.so.3", "libmpi_ibm.so"}
	// MVAPICH 4's is libmpi.so.0.
	mpichNames = []string{"libmpi.so.12", "libmpich.so.12", "libmpi.so.0"}
	abiNames   = []string{"libmpi_abi.so.1"}
	// Cray MPICH has a library for each compiler, and some for each of its versions.
	crayNames = []string{
		"libmpi_cray.so.12", "libmpi_gnu.so.12", "libmpi_gnu_123.so.12", "libmpi_gnu_91.so.12",
		"libmpi_cray.so*", "libmpi_gnu*.so*", "libmpi_intel.so*", "libmpi_nvidia.so*", "libmpi_aocc.so*", "libmpi_amd.so*",
	}
)

// libraryNames returns those of the libraries that l can start, the likeliest first.
func libraryNames(l *launcher.Launcher) []string {
	switch {
	case l.Family == launcher.OpenMPI:
		return slices.Concat(openMPINames, abiNames)
	case l.Family == launcher.MPICH:
		return slices.Concat(mpichNames, abiNames)
	case os.Getenv("PMIX_RANK") != "":
		return slices.Concat(crayNames, openMPINames, mpichNames, abiNames)
	}
	return slices.Concat(crayNames, mpichNames, openMPINames, abiNames)
}

// A location is a list of directories, with how a user would know it.
type location struct {
	description string
	dirs        []string
}

func pathVariable(name string) location {
	return location{"on " + name, filepath.SplitList(os.Getenv(name))}
}

// under returns directories below a root, or none if the root is not known.
func under(description, root string, dirs ...string) (l location) {
	for _, dir := range dirs {
		if root != "" {
			l.dirs = append(l.dirs, filepath.Join(root, dir))
		}
	}
	l.description = description
	return l
}

// openFirst opens the first library with one of the names, and says where it
// was. The order of the directories wins over that of the names, so that the
// module that a user loaded last is the one that counts. A file that is there
// but does not load is an error, since another MPI is not what the user wants.
func openFirst(names []string, locations ...location) (lib *dl.Library, where string, err error) {
	for _, l := range locations {
		for _, dir := range l.dirs {
			entries, _ := os.ReadDir(dir) // paths often name directories that are gone
			for _, name := range names {
				if i := slices.IndexFunc(entries, func(e os.DirEntry) bool {
					matches, _ := filepath.Match(name, e.Name())
					return matches
				}); i >= 0 {
					lib, err = dl.Open(filepath.Join(dir, entries[i].Name()))
					return lib, l.description, err
				}
			}
		}
	}
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return strings.Contains(name, "*") })
	var errs []error
	for _, name := range names {
		if lib, err = dl.Open(name); err == nil {
			return lib, "on the system's library path", nil
		}
		if !strings.HasPrefix(err.Error(), name+": cannot open shared object file") {
			errs = append(errs, err)
		}
	}
	if errs == nil {
		return nil, "", fmt.Errorf("there is none of %s", strings.Join(names, ", "))
	}
	return nil, "", errors.Join(errs...)
}

// openLibrary opens the launcher's MPI, and says where it found it.
func openLibrary(l *launcher.Launcher) (lib *dl.Library, where string, err error) {
	gtlErr := openGTL()
	if override := os.Getenv(libraryVar); override != "" {
		where = "named by " + libraryVar
		lib, err = dl.Open(override)
	} else {
		lib, where, err = openFirst(libraryNames(l),
			under("installed with the launcher", l.Prefix(), "lib", "lib64", "lib/release"),
			pathVariable("LD_LIBRARY_PATH"),
			under("in CRAY_MPICH_DIR", os.Getenv("CRAY_MPICH_DIR"), "lib"),
			pathVariable("CRAY_LD_LIBRARY_PATH"))
	}
	if err == nil && slices.ContainsFunc(crayNames, func(name string) bool {
		matches, _ := filepath.Match(name, filepath.Base(lib.Name))
		return matches
	}) {
		err = gtlErr
	}
	return lib, where, err
}

// openGTL loads Cray's GPU transport layer if its MPI will ask for it, which
// must happen before that MPI loads. Other MPIs do not need it to succeed.
func openGTL() error {
	if os.Getenv("MPICH_GPU_SUPPORT_ENABLED") != "1" {
		return nil
	}
	// Cray installs one for each vendor, and each loads only with that vendor's runtime.
	vendors := []string{"cuda", "hsa", "ze"}
	for prefix, vendor := range map[string]string{"nvidia": "cuda", "amd": "hsa", "intel": "ze"} {
		if strings.HasPrefix(os.Getenv("CRAY_ACCEL_TARGET"), prefix) {
			vendors = []string{vendor}
		}
	}
	var errs []error
	for _, vendor := range vendors {
		name := "libmpi_gtl_" + vendor + ".so"
		_, _, err := openFirst([]string{name + ".0", name},
			pathVariable("LD_LIBRARY_PATH"),
			under("", os.Getenv("CRAY_MPICH_ROOTDIR"), "gtl/lib"),
			pathVariable("CRAY_LD_LIBRARY_PATH"))
		if err == nil {
			return nil
		}
		errs = append(errs, err)
	}
	return fmt.Errorf("MPICH_GPU_SUPPORT_ENABLED=1 needs Cray's GTL library: %w", errors.Join(errs...))
}
