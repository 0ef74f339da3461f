"""A Python rank that takes the same steps as mixedRank in mixed_test.go."""
import sys
from array import array

import msgpack
from mpi4py import MPI

world = MPI.COMM_WORLD
me, n = world.rank, world.size
before, after = (me - 1) % n, (me + 1) % n


def abort(*exception):
    sys.__excepthook__(*exception)
    world.Abort(1)


sys.excepthook = abort


def ramp(rank):
    return array("d", (rank + i / 2 for i in range(50000 * (rank + 1))))


got = array("d", bytes(8 * 50000 * (before + 1)))
world.Sendrecv(ramp(me), after, 1, got, before, 1)
assert got == ramp(before)

for root in range(n):
    x = array("i", [100 + me])
    world.Bcast([x, MPI.INT32_T], root)
    assert x[0] == 100 + root
x = array("d", [me + 1])
world.Allreduce(MPI.IN_PLACE, x)
assert x[0] == n * (n + 1) / 2
x = array("q", [me])
world.Iallreduce(MPI.IN_PLACE, [x, MPI.INT64_T], MPI.MAX).Wait()
assert x[0] == n - 1
x = array("i", [1])
world.Scan(MPI.IN_PLACE, [x, MPI.INT32_T])
assert x[0] == me + 1

x = array("i", [0] * (n * (n - 1) // 2))
world.Allgatherv([array("i", [me] * me), MPI.INT32_T], [x, list(range(n)), MPI.INT32_T])
assert list(x) == [r for r in range(n) for _ in range(r)]
x = array("i", [10 * me + r for r in range(n)])
world.Alltoall([x[:], MPI.INT32_T], [x, MPI.INT32_T])
assert list(x) == [10 * r + me for r in range(n)]

half = world.Split(me % 2, me)
x = array("i", [1])
half.Allreduce(MPI.IN_PLACE, [x, MPI.INT32_T])
assert x[0] == (n + 1 - me % 2) // 2
half.Free()

status = MPI.Status()
world.Probe(before, 2, status)
packed = bytearray(status.Get_count(MPI.BYTE))
world.Recv(packed, before, 2)
baton = msgpack.unpackb(packed)
world.Send(msgpack.packb({"route": baton["route"] + ["Python"], "weight": 2 * baton["weight"]}), after, 2)
world.Barrier()
