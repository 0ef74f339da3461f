# Times Write_all and Sync, and then Read_all, of a cube that is cut across one axis.
import sys
import numpy
from mpi4py import MPI

name, n, axis = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
world = MPI.COMM_WORLD
local, start = [n] * 3, [0] * 3
start[axis] = n * world.rank // world.size
local[axis] = n * (world.rank + 1) // world.size - start[axis]
block, subarray = numpy.ones(local), MPI.DOUBLE.Create_subarray([n] * 3, local, start).Commit()


def seconds(mode, transfer):
    world.Barrier()
    begin = MPI.Wtime()
    f = MPI.File.Open(world, name, mode)
    f.Set_view(0, MPI.DOUBLE, subarray)
    transfer(f)
    f.Close()
    return world.allreduce(MPI.Wtime() - begin, MPI.MAX)


MPI.File.Open(world, name, MPI.MODE_WRONLY | MPI.MODE_CREATE).Close()  # MPI loads its components now
write = seconds(MPI.MODE_WRONLY | MPI.MODE_CREATE, lambda f: (f.Write_all(block), f.Sync()))
read = seconds(MPI.MODE_RDONLY, lambda f: f.Read_all(block))
if world.rank == 0:
    print(write, read, write)
