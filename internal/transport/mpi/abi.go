package mpi

// An abi is the binary interface of a family of MPI libraries: what mpi.h
// would have told a C compiler.
type abi struct {
	name string
	// values has constants by their C names. symbols has those that are the
	// address of a variable in the library.
	values  map[string]int
	symbols map[string]string
	// handleSize is the size of an MPI_Datatype.
	handleSize int
	// source and tag are the offsets of these fields of MPI_Status, in ints.
	source, tag int
	// bytes reads a message's length from its status, if the layout is public.
	bytes func(*status) int
}

// A status has room for any family's MPI_Status.
type status struct {
	ints [8]int32
	// count is ours, for MPI_Get_elements_x to fill in.
	count int64
}
