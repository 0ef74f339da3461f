package mpi

import (
	"errors"
	"fmt"
	"strings"
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/dl"
	"github.com/mpipe-go/mpipe/internal/libmpi/launcher"
)

// A pair is a collective's blocking and nonblocking functions.
type pair struct{ blocking, nonblocking dl.Func }

// A library is a loaded MPI.
type library struct {
	*abi
	// where says how the file was found.
	file, where string

	initThread, initialized, queryThread, finalize, abort, errorString, version              dl.Func
	commRank, commSize, commDup, commIdup, commSplit, commSplitType, commFree, commTestInter dl.Func
	commSetErrhandler, commGetAttr, commGroup, groupTranslateRanks, groupFree                dl.Func
	isend, issend, irecv, iprobe                                                             dl.Func
	test, testsome, cancel, requestFree, getElements                                         dl.Func
	typeContiguous, typeHvector, typeStruct, typeCommit, typeFree                            dl.Func
	winAllocateShared, winSharedQuery, winFree                                               dl.Func

	barrier, bcast, gather, gatherv, scatter, scatterv, allgather, allgatherv pair
	alltoall, alltoallv, alltoallw                                            pair
	reduce, allreduce, reduceScatter, reduceScatterBlock, scan, exscan        pair
}

// load opens the launcher's MPI, unless the program is linked with one.
func load(l *launcher.Launcher) (*library, error) {
	lib := &library{file: "the program's own MPI", where: "linked or preloaded"}
	if dl.Global("PMPI_Init") == 0 {
		opened, where, err := openLibrary(l)
		if err != nil {
			return nil, fmt.Errorf("started by %s, but its MPI library does not load: %s; load the MPI's module, or set %s to its path; %s",
				l.Name, strings.ReplaceAll(err.Error(), "\n", "; "), libraryVar, launcher.Advice)
		}
		lib.file, lib.where = opened.Name, where
	}
	if err := lib.bind(); err != nil {
		return nil, err
	}
	lib.abi = identify()
	return lib, nil
}

func identify() *abi {
	if dl.Global("ompi_mpi_comm_world") != 0 {
		return &openMPI
	}
	// MPICH's own library has this function too, and answers -1.
	if abiVersion := dl.Func(dl.Global("MPI_Abi_get_version")); abiVersion != 0 {
		var major, minor int32
		abiVersion.Call(uintptr(unsafe.Pointer(&major)), uintptr(unsafe.Pointer(&minor)))
		if major >= 1 {
			return &standard
		}
	}
	return &mpich
}

// bind looks names up globally, so that a preloaded profiler's come first.
func (lib *library) bind() error {
	funcs := map[string]*dl.Func{
		"Init_thread": &lib.initThread, "Initialized": &lib.initialized, "Query_thread": &lib.queryThread,
		"Finalize": &lib.finalize, "Abort": &lib.abort, "Error_string": &lib.errorString,
		"Get_library_version": &lib.version, "Comm_rank": &lib.commRank, "Comm_size": &lib.commSize,
		"Comm_dup": &lib.commDup, "Comm_idup": &lib.commIdup, "Comm_split": &lib.commSplit, "Comm_split_type": &lib.commSplitType,
		"Comm_free": &lib.commFree, "Comm_test_inter": &lib.commTestInter, "Comm_set_errhandler": &lib.commSetErrhandler,
		"Comm_get_attr": &lib.commGetAttr, "Comm_group": &lib.commGroup, "Group_translate_ranks": &lib.groupTranslateRanks,
		"Group_free": &lib.groupFree, "Isend": &lib.isend, "Issend": &lib.issend, "Irecv": &lib.irecv, "Iprobe": &lib.iprobe,
		"Testsome": &lib.testsome, "Test": &lib.test, "Cancel": &lib.cancel,
		"Request_free": &lib.requestFree, "Get_elements_x": &lib.getElements,
		"Type_contiguous": &lib.typeContiguous, "Type_create_hvector": &lib.typeHvector,
		"Type_create_struct": &lib.typeStruct, "Type_commit": &lib.typeCommit, "Type_free": &lib.typeFree,
		"Win_allocate_shared": &lib.winAllocateShared, "Win_shared_query": &lib.winSharedQuery, "Win_free": &lib.winFree,
	}
	for name, p := range map[string]*pair{
		"Barrier": &lib.barrier, "Bcast": &lib.bcast, "Gather": &lib.gather, "Gatherv": &lib.gatherv,
		"Scatter": &lib.scatter, "Scatterv": &lib.scatterv, "Allgather": &lib.allgather, "Allgatherv": &lib.allgatherv,
		"Alltoall": &lib.alltoall, "Alltoallv": &lib.alltoallv, "Alltoallw": &lib.alltoallw, "Reduce": &lib.reduce,
		"Allreduce": &lib.allreduce, "Reduce_scatter": &lib.reduceScatter, "Reduce_scatter_block": &lib.reduceScatterBlock,
		"Scan": &lib.scan, "Exscan": &lib.exscan,
	} {
		funcs[name], funcs["I"+strings.ToLower(name)] = &p.blocking, &p.nonblocking
	}
	for name, f := range funcs {
		if *f = dl.Func(dl.Global("MPI_" + name)); *f == 0 {
			return fmt.Errorf("%s is not an MPI 3 library: it lacks MPI_%s", lib.file, name)
		}
	}
	return nil
}

// constant returns the value of one of mpi.h's names.
func (lib *library) constant(name string) uintptr {
	if value, ok := lib.values[name]; ok {
		return uintptr(value)
	}
	return dl.Global(lib.symbols[name])
}

// err describes the code that an MPI function returned.
func (lib *library) err(code uintptr) error {
	if int32(code) == 0 {
		return nil
	}
	return lib.explain(code)
}

func (lib *library) explain(code uintptr) error {
	var text [1024]byte
	var n int32
	lib.errorString.Call(code, uintptr(unsafe.Pointer(&text)), uintptr(unsafe.Pointer(&n)))
	return errors.New("MPI: " + string(text[:n]))
}

// Describe loads the MPI that a launcher would get, without starting it, and
// returns its file, family and version.
func Describe(l *launcher.Launcher) (string, error) {
	lib, err := load(l)
	if err != nil {
		return "", err
	}
	if err := lib.checkFamily(l); err != nil {
		return "", err
	}
	var text [8192]byte
	var n int32
	lib.version.Call(uintptr(unsafe.Pointer(&text)), uintptr(unsafe.Pointer(&n)))
	version, _, _ := strings.Cut(strings.TrimRight(string(text[:n]), "\x00"), "\n")
	version, _, _ = strings.Cut(version, ",")
	return fmt.Sprintf("%s\n%s, %s; ABI: %s", strings.Join(strings.Fields(version), " "), lib.file, lib.where, lib.name), nil
}
