"""Times each "name:size" argument in mpi4py's buffer interface, as rank.go does in Go."""
import sys

import numpy as np
from mpi4py import MPI

world = MPI.COMM_WORLD
rank, size = world.rank, world.size
ring = world.Create_cart([size], [True])


def numbers(n):
    """As numbers in pages.go."""
    huge = 2 << 20
    if n * 8 < 2 * huge:
        return np.arange(n) % 7.0
    padded = np.empty(n + huge // 8)
    aligned = padded[-padded.ctypes.data % huge // 8:][:n]
    aligned[:] = np.arange(n) % 7.0
    return aligned


def rewritten(name, n):
    """As rewritten in calls.go."""
    name = name.lower()
    if n < 512 or name.startswith("pingpong"):
        return 0
    if "neighbor" in name:
        return 2 * n
    return n * size if "scatter" in name or "alltoall" in name else n


def plain_call(name, n):
    source = numbers(n * size)
    return best(calls(n, source)[name], float(sys.argv[1]), source[:rewritten(name, n)])


def calls(n, source):
    target = numbers(n * size)
    one, other, peer = source[:n], target[:n], rank ^ 1
    layout = ([n] * size, [r * n for r in range(size)])
    from_blocks, to_blocks = [source, layout], [target, layout]
    both_sides, from_sides = source[:2 * n], target[:2 * n]
    send, recv = world.Send, world.Recv

    def ping(_):
        send(one, peer)
        recv(one, peer)

    def pong(_):
        recv(one, peer)
        send(one, peer)

    return {
        "PingPong": (pong if rank % 2 else ping) if peer < size else lambda _: None,
        "Sendrecv": lambda _: world.Sendrecv(one, (rank + 1) % size, 0, other, (rank - 1) % size),
        "Barrier": lambda _: world.Barrier(),
        "Bcast": lambda root: world.Bcast(one, root),
        "Gather": lambda root: world.Gather(one, target, root),
        "Scatter": lambda root: world.Scatter(source, other, root),
        "Allgather": lambda _: world.Allgather(one, target),
        "Alltoall": lambda _: world.Alltoall(source, target),
        "Alltoallv": lambda _: world.Alltoallv(from_blocks, to_blocks),
        "Reduce": lambda root: world.Reduce(one, other, MPI.SUM, root),
        "Allreduce": lambda _: world.Allreduce(one, other),
        "ReduceScatter": lambda _: world.Reduce_scatter_block(source, other),
        "Scan": lambda _: world.Scan(one, other),
        "NeighborAlltoall": lambda _: ring.Neighbor_alltoall(both_sides, from_sides),
    }


def move(axis, n):
    """As prepareMove in plans.go, with mpi4py-fft."""
    from mpi4py_fft.pencil import Pencil, Subcomm

    source = Pencil(Subcomm(world, [0, 1, 1]), (n, n, n), axis)
    target = source.pencil(0)
    transfer = source.transfer(target, float)
    a, b = (numbers(np.prod(p.subshape)).reshape(p.subshape) for p in (source, target))
    return lambda _: (transfer.forward(a, b), transfer.backward(b, a))


def planned_sendrecv(n):
    source, target = numbers(n), numbers(n)
    plans = [world.Recv_init(target, (rank - 1) % size), world.Send_init(source, (rank + 1) % size)]
    start, wait = MPI.Prequest.Startall, MPI.Request.Waitall
    return best(lambda _: (start(plans), wait(plans)), float(sys.argv[1]), source[:rewritten("", n)])


def window(name, n):
    win, one, other, to = MPI.Win.Allocate(8 * n, 8, comm=world), numbers(n), numbers(n), (rank + 1) % size
    locks_all = not name.endswith("edPut")
    if locks_all:
        win.Lock_all()
    seconds = best({
        "WindowPut": lambda _: (win.Put(one, to), win.Flush(to)),
        "WindowGet": lambda _: (win.Get(one, to), win.Flush(to)),
        "WindowAccumulate": lambda _: (win.Accumulate(one, to), win.Flush(to)),
        "WindowFetchAndOp": lambda _: (win.Fetch_and_op(one, other, to), win.Flush(to)),
        "WindowLockedPut": lambda _: (win.Lock(to), win.Put(one, to), win.Unlock(to)),
        "WindowFencedPut": lambda _: (win.Fence(MPI.MODE_NOPRECEDE), win.Put(one, to), win.Fence(MPI.MODE_NOSUCCEED)),
    }[name], float(sys.argv[1]))
    if locks_all:
        win.Unlock_all()
    win.Free()
    return seconds


def best(run, budget, sent=()):
    least, spent, reps, samples = 1e9, 0, 2, 0
    while samples < 2 or spent < budget:
        roots = [i % size for i in range(reps)]
        world.Barrier()
        start = MPI.Wtime()
        if len(sent):
            for root in roots:
                start -= MPI.Wtime()
                sent.view("B").fill(0)
                start += MPI.Wtime()
                run(root)
        else:
            for root in roots:
                run(root)
        took = world.allreduce(MPI.Wtime() - start, MPI.MAX)
        spent += took
        if took < 200e-6:
            reps *= 2
        else:
            least, samples = min(least, took / reps), samples + 1
    return least


short_calls = calls(1, numbers(size))
best(short_calls["Barrier"], 0.1)
for case in sys.argv[2:]:
    name, n = case.split(":")
    axis = {"CubeToAxis1": 1, "CubeToAxis2": 2}.get(name)
    # This mpi4py has no persistent collectives, so its plain ones stand in.
    plain = name.removeprefix("Planned")
    if name.startswith("Window"):
        seconds = window(name, int(n))
    elif name == "PlannedSendrecv":
        seconds = planned_sendrecv(int(n))
    elif axis:
        seconds = best(move(axis, int(n)), float(sys.argv[1]))
    elif plain in short_calls:
        seconds = plain_call(plain, int(n))
    else:
        continue
    if rank == 0:
        print(case, seconds)
