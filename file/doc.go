// Package file reads and writes files from all the ranks of a job.
//
// [Save] and [Load] keep a distributed array in one of NumPy's .npy files, which loads on any
// number of ranks. [SaveSequence] and [LoadSequence] do so for a sequence, such as of particles:
//
//	err := file.Save(world, "u.npy", ghosts.Owned(), blocks)
//	err = file.SaveSequence(world, "atoms.npy", pipe.Of(atoms))
//
// A save replaces the old file only once the new one is whole and on the disk.
//
// For other formats, [Open] returns a [File], which reads and writes any pipe at an offset.
// Under a launcher the bytes go through MPI-IO, and on embedded ranks through the operating system.
//
// If a collective call fails on one rank, it returns the same error on all. errors.Is finds a
// cause such as fs.ErrNotExist or syscall.ENOSPC in it.
package file
