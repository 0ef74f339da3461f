package libmpi

import "unsafe"

// An abi is the binary interface of a family of MPI libraries: what mpi.h
// would have told a C compiler.
type abi struct {
	Name string
	// values has constants by their C names. symbols has those that are the
	// address of a variable in the library.
	values  map[string]int
	symbols map[string]string
	// HandleSize is the size of an MPI_Datatype or MPI_Request.
	HandleSize int
	// source and tag are the offsets of these fields of MPI_Status, in ints.
	source, tag int
	// bytes reads a message's length from its status, if the layout is public.
	bytes func(*Status) int
}

// A Status has room for any family's MPI_Status.
type Status struct {
	ints [8]int32
	// count is ours, for MPI_Get_elements_x to fill in.
	count int64
}

// IsOpenMPI reports whether the library has Open MPI's own interface.
func (a *abi) IsOpenMPI() bool { return a == &openMPI }

// IsMPICH reports whether it has that of the MPICH family.
func (a *abi) IsMPICH() bool { return a == &mpich }

// Message reads a status, which is on the heap.
func (d *Datatypes) Message(s *Status) (source, tag, bytes int) {
	source, tag = int(s.ints[d.source]), int(s.ints[d.tag])
	if d.bytes != nil {
		return source, tag, d.bytes(s)
	}
	d.getElements.Invoke(uintptr(unsafe.Pointer(s)), d.Byte, uintptr(unsafe.Pointer(&s.count)))
	return source, tag, int(s.count)
}
