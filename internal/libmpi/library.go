// Package libmpi finds and loads an MPI library at run time, and knows what its
// mpi.h would have told a C compiler.
package libmpi

import (
	"errors"
	"fmt"
	"strings"
	"unsafe"

	"github.com/mpipe-go/mpipe/internal/dl"
	"github.com/mpipe-go/mpipe/internal/libmpi/launcher"
)

// A Collective is a collective's blocking and nonblocking functions.
type Collective struct{ Blocking, Nonblocking dl.Func }

// A Library is a loaded MPI.
type Library struct {
	*abi
	// where says how File was found.
	File, where string

	InitThread, Initialized, QueryThread, Abort                                              dl.Func
	CommRank, CommSize, CommDup, CommIdup, CommSplit, CommSplitType, CommFree, CommTestInter dl.Func
	CommSetErrhandler, CommGetAttr, CommGroup, GroupTranslateRanks, GroupFree                dl.Func
	Isend, Issend, Irecv, Iprobe, Test, Testsome, Cancel, TestCancelled, RequestFree         dl.Func
	RecvInit, Start                                                                          dl.Func
	finalize, errorString, errorClass, version, getElements                                  dl.Func
	typeContiguous, typeHvector, typeStruct, typeCommit, typeFree                            dl.Func

	Barrier, Bcast, Gather, Gatherv, Scatter, Scatterv, Allgather, Allgatherv Collective
	Alltoall, Alltoallv, Alltoallw                                            Collective
	Reduce, Allreduce, ReduceScatter, ReduceScatterBlock, Scan, Exscan        Collective

	// These are zero if the library lacks them.
	WinAllocateShared, WinSharedQuery, WinFree, QueryCUDASupport dl.Func
	FileOpen, FileReadAt, FileWriteAt, FileSync, FileClose       dl.Func
}

// Load opens the launcher's MPI, unless the program is linked with one.
func Load(l *launcher.Launcher) (*Library, error) {
	lib := &Library{File: "the program's own MPI", where: "linked or preloaded"}
	if dl.Global("PMPI_Init") == 0 {
		opened, where, err := openLibrary(l)
		if err != nil {
			return nil, fmt.Errorf("started by %s, but its MPI library does not load: %s; load the MPI's module, or set %s to its path; %s",
				l.Name, strings.ReplaceAll(err.Error(), "\n", "; "), libraryVar, launcher.Advice)
		}
		lib.File, lib.where = opened.Name, where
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
func (lib *Library) bind() error {
	funcs := map[string]*dl.Func{
		"Init_thread": &lib.InitThread, "Initialized": &lib.Initialized, "Query_thread": &lib.QueryThread,
		"Finalize": &lib.finalize, "Abort": &lib.Abort, "Error_string": &lib.errorString, "Error_class": &lib.errorClass,
		"Get_library_version": &lib.version, "Comm_rank": &lib.CommRank, "Comm_size": &lib.CommSize,
		"Comm_dup": &lib.CommDup, "Comm_idup": &lib.CommIdup, "Comm_split": &lib.CommSplit, "Comm_split_type": &lib.CommSplitType,
		"Comm_free": &lib.CommFree, "Comm_test_inter": &lib.CommTestInter, "Comm_set_errhandler": &lib.CommSetErrhandler,
		"Comm_get_attr": &lib.CommGetAttr, "Comm_group": &lib.CommGroup, "Group_translate_ranks": &lib.GroupTranslateRanks,
		"Group_free": &lib.GroupFree, "Isend": &lib.Isend, "Issend": &lib.Issend, "Irecv": &lib.Irecv, "Iprobe": &lib.Iprobe,
		"Testsome": &lib.Testsome, "Test": &lib.Test, "Cancel": &lib.Cancel, "Test_cancelled": &lib.TestCancelled,
		"Recv_init": &lib.RecvInit, "Start": &lib.Start, "Request_free": &lib.RequestFree, "Get_elements_x": &lib.getElements,
		"Type_contiguous": &lib.typeContiguous, "Type_create_hvector": &lib.typeHvector,
		"Type_create_struct": &lib.typeStruct, "Type_commit": &lib.typeCommit, "Type_free": &lib.typeFree,
	}
	for name, p := range map[string]*Collective{
		"Barrier": &lib.Barrier, "Bcast": &lib.Bcast, "Gather": &lib.Gather, "Gatherv": &lib.Gatherv,
		"Scatter": &lib.Scatter, "Scatterv": &lib.Scatterv, "Allgather": &lib.Allgather, "Allgatherv": &lib.Allgatherv,
		"Alltoall": &lib.Alltoall, "Alltoallv": &lib.Alltoallv, "Alltoallw": &lib.Alltoallw, "Reduce": &lib.Reduce,
		"Allreduce": &lib.Allreduce, "Reduce_scatter": &lib.ReduceScatter, "Reduce_scatter_block": &lib.ReduceScatterBlock,
		"Scan": &lib.Scan, "Exscan": &lib.Exscan,
	} {
		funcs[name], funcs["I"+strings.ToLower(name)] = &p.Blocking, &p.Nonblocking
	}
	for name, f := range funcs {
		if *f = dl.Func(dl.Global("MPI_" + name)); *f == 0 {
			return fmt.Errorf("%s is not an MPI 3 library: it lacks MPI_%s", lib.File, name)
		}
	}
	for name, f := range map[string]*dl.Func{
		"MPI_Win_allocate_shared": &lib.WinAllocateShared, "MPI_Win_shared_query": &lib.WinSharedQuery, "MPI_Win_free": &lib.WinFree,
		"MPI_File_open": &lib.FileOpen, "MPI_File_read_at": &lib.FileReadAt, "MPI_File_write_at": &lib.FileWriteAt,
		"MPI_File_sync": &lib.FileSync, "MPI_File_close": &lib.FileClose,
		"MPIX_Query_cuda_support": &lib.QueryCUDASupport,
	} {
		*f = dl.Func(dl.Global(name))
	}
	return nil
}

// Constant returns the value of one of mpi.h's names.
func (lib *Library) Constant(name string) uintptr {
	if value, ok := lib.values[name]; ok {
		return uintptr(value)
	}
	return dl.Global(lib.symbols[name])
}

// Check describes the code that an MPI function returned.
func (lib *Library) Check(code uintptr) error {
	if int32(code) == 0 {
		return nil
	}
	return lib.explain(code)
}

// IsTruncation reports whether a code is that of a message longer than its buffer.
func (lib *Library) IsTruncation(code uintptr) bool {
	var class int32
	lib.errorClass.Call(code, uintptr(unsafe.Pointer(&class)))
	return uintptr(class) == lib.Constant("MPI_ERR_TRUNCATE")
}

func (lib *Library) explain(code uintptr) error {
	var text [1024]byte
	var n int32
	lib.errorString.Call(code, uintptr(unsafe.Pointer(&text)), uintptr(unsafe.Pointer(&n)))
	return errors.New("MPI: " + string(text[:n]))
}

// Close finalizes MPI, on the thread that initialized it.
func (lib *Library) Close() {
	if lib.finalize.Call(); !lib.IsOpenMPI() {
		runExitHandlers("PMPI_Finalize")
	}
}

// Describe loads the MPI that a launcher would get, without starting it, and
// returns its file, family and version.
func Describe(l *launcher.Launcher) (string, error) {
	lib, err := Load(l)
	if err != nil {
		return "", err
	}
	if err := lib.CheckFamily(l); err != nil {
		return "", err
	}
	var text [8192]byte
	var n int32
	lib.version.Call(uintptr(unsafe.Pointer(&text)), uintptr(unsafe.Pointer(&n)))
	version, _, _ := strings.Cut(strings.TrimRight(string(text[:n]), "\x00"), "\n")
	version, _, _ = strings.Cut(version, ",")
	return fmt.Sprintf("%s\n%s, %s; ABI: %s", strings.Join(strings.Fields(version), " "), lib.File, lib.where, lib.Name), nil
}
