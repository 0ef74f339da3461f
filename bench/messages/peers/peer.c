// Times each "name:size" argument in C, as rank.go does in Go.
#define _GNU_SOURCE
#include "timing.h"

#if MPI_VERSION < 4
#include <mpi-ext.h>
#define INIT(call) MPIX_##call##_init
#else
#define INIT(call) MPI_##call##_init
#endif

static int n, *counts, *displs;
static double *in, *out;
static MPI_Datatype face;
static MPI_Comm ring;
static MPI_Request request, plans[2];
static MPI_Win win;
static long outer, inner;

static void volley(void (*send)(int), void (*recv)(int)) {
	int peer = rank ^ 1;
	if (peer >= size) return;
	if (rank % 2) recv(peer), send(peer);
	else send(peer), recv(peer);
}

static void sendPlain(int to) { MPI_Send(in, n, D, to, 0, W); }
static void sendRewritten(int to) { memset(in, 0, 8l * n), sendPlain(to); }
static void recvPlain(int from) { MPI_Recv(in, n, D, from, 0, W, MPI_STATUS_IGNORE); }
static void sendType(int to) { MPI_Send(in + inner, 1, face, to, 0, W); }
static void recvType(int from) { MPI_Recv(in + inner, 1, face, from, 0, W, MPI_STATUS_IGNORE); }

// A face is n*n/inner runs of inner elements, outer apart.
static void sendPacked(int to) {
	for (long i = 0; i < n * n / inner; i++)
		if (inner == 1) out[i] = in[1 + i * outer];
		else memcpy(out + i * inner, in + inner + i * outer, inner * 8);
	MPI_Send(out, n * n, D, to, 0, W);
}

static void recvPacked(int from) {
	MPI_Recv(out, n * n, D, from, 0, W, MPI_STATUS_IGNORE);
	for (long i = 0; i < n * n / inner; i++)
		if (inner == 1) in[1 + i * outer] = out[i];
		else memcpy(in + inner + i * outer, out + i * inner, inner * 8);
}

#define PLAIN(name, body) static void name(void) { body; }
#define BOTH_FORMS(name, iname, call, icall, ...) \
	PLAIN(name, call(__VA_ARGS__)) \
	PLAIN(iname, icall(__VA_ARGS__, &request); MPI_Wait(&request, MPI_STATUS_IGNORE))

PLAIN(PingPong, volley(sendPlain, recvPlain))
PLAIN(PingPongRewritten, volley(sendRewritten, recvPlain))
PLAIN(Typed, volley(sendType, recvType))
PLAIN(Packed, volley(sendPacked, recvPacked))
PLAIN(Sendrecv, MPI_Sendrecv(in, n, D, (rank + 1) % size, 0, out, n, D, (rank + size - 1) % size, 0, W, MPI_STATUS_IGNORE))
PLAIN(NeighborAlltoall, MPI_Neighbor_alltoall(in, n, D, out, n, D, ring))
BOTH_FORMS(Barrier, Ibarrier, MPI_Barrier, MPI_Ibarrier, W)
BOTH_FORMS(Bcast, Ibcast, MPI_Bcast, MPI_Ibcast, in, n, D, root, W)
BOTH_FORMS(Gather, Igather, MPI_Gather, MPI_Igather, in, n, D, out, n, D, root, W)
BOTH_FORMS(Scatter, Iscatter, MPI_Scatter, MPI_Iscatter, in, n, D, out, n, D, root, W)
BOTH_FORMS(Allgather, Iallgather, MPI_Allgather, MPI_Iallgather, in, n, D, out, n, D, W)
BOTH_FORMS(Alltoall, Ialltoall, MPI_Alltoall, MPI_Ialltoall, in, n, D, out, n, D, W)
BOTH_FORMS(Alltoallv, Ialltoallv, MPI_Alltoallv, MPI_Ialltoallv, in, counts, displs, D, out, counts, displs, D, W)
BOTH_FORMS(Reduce, Ireduce, MPI_Reduce, MPI_Ireduce, in, out, n, D, MPI_SUM, root, W)
BOTH_FORMS(Allreduce, Iallreduce, MPI_Allreduce, MPI_Iallreduce, in, out, n, D, MPI_SUM, W)
BOTH_FORMS(ReduceScatter, IreduceScatter, MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, in, out, n, D, MPI_SUM, W)
BOTH_FORMS(Scan, Iscan, MPI_Scan, MPI_Iscan, in, out, n, D, MPI_SUM, W)

#define NEXT (rank + 1) % size
PLAIN(WindowPut, MPI_Put(in, n, D, NEXT, 0, n, D, win); MPI_Win_flush(NEXT, win))
PLAIN(WindowGet, MPI_Get(in, n, D, NEXT, 0, n, D, win); MPI_Win_flush(NEXT, win))
PLAIN(WindowAccumulate, MPI_Accumulate(in, n, D, NEXT, 0, n, D, MPI_SUM, win); MPI_Win_flush(NEXT, win))
PLAIN(WindowFetchAndOp, MPI_Fetch_and_op(in, out, D, NEXT, 0, MPI_SUM, win); MPI_Win_flush(NEXT, win))
PLAIN(WindowLockedPut, MPI_Win_lock(MPI_LOCK_EXCLUSIVE, NEXT, 0, win); MPI_Put(in, n, D, NEXT, 0, n, D, win); MPI_Win_unlock(NEXT, win))
PLAIN(WindowFencedPut, MPI_Win_fence(MPI_MODE_NOPRECEDE, win); MPI_Put(in, n, D, NEXT, 0, n, D, win); MPI_Win_fence(MPI_MODE_NOSUCCEED, win))
PLAIN(PlannedSendrecv, MPI_Startall(2, plans); MPI_Waitall(2, plans, MPI_STATUSES_IGNORE))
PLAIN(Planned, MPI_Start(plans); MPI_Wait(plans, MPI_STATUS_IGNORE))

// As rewritten in calls.go.
static long rewritten(const char *name) {
	if (n < 512 || strstr(name, "PingPong") || strstr(name, "Face") || strstr(name, "Window")) return 0;
	if (strcasestr(name, "neighbor")) return 2l * n;
	return strcasestr(name, "scatter") || strcasestr(name, "alltoall") ? (long)n * size : n;
}

// timeCase makes any window or persistent requests that a case needs.
static double timeCase(const char *name, void (*run)(void), double budget) {
	int isWindow = !strncmp(name, "Window", 6), locksAll = isWindow && !strstr(name, "edPut");
	plans[0] = plans[1] = MPI_REQUEST_NULL;
	if (isWindow) MPI_Win_allocate(8l * n, 8, MPI_INFO_NULL, W, &(void *){0}, &win);
	if (locksAll) MPI_Win_lock_all(0, win);
	if (!strcmp(name, "PlannedSendrecv")) MPI_Recv_init(out, n, D, (rank + size - 1) % size, 0, W, plans), MPI_Send_init(in, n, D, NEXT, 0, W, plans + 1);
	if (!strcmp(name, "PlannedAllreduce")) INIT(Allreduce)(in, out, n, D, MPI_SUM, W, MPI_INFO_NULL, plans);
	if (!strcmp(name, "PlannedAlltoall")) INIT(Alltoall)(in, n, D, out, n, D, W, MPI_INFO_NULL, plans);
	if (!strcmp(name, "PlannedNeighborAlltoall")) INIT(Neighbor_alltoall)(in, n, D, out, n, D, ring, MPI_INFO_NULL, plans);
	sent = in, sentBytes = 8 * rewritten(name);
	double seconds = best(run, budget);
	if (locksAll) MPI_Win_unlock_all(win);
	if (isWindow) MPI_Win_free(&win);
	for (int i = 0; i < 2; i++)
		if (plans[i] != MPI_REQUEST_NULL) MPI_Request_free(plans + i);
	return seconds;
}

#define E(name) {#name, name}
static const struct { const char *name; void (*run)(void); } calls[] = {
	E(PingPong), E(Sendrecv), E(Barrier), E(Ibarrier), E(Bcast), E(Ibcast), E(Gather), E(Igather),
	E(Scatter), E(Iscatter), E(Allgather), E(Iallgather), E(Alltoall), E(Ialltoall), E(Alltoallv), E(Ialltoallv),
	E(Reduce), E(Ireduce), E(Allreduce), E(Iallreduce), E(ReduceScatter), E(IreduceScatter), E(Scan), E(Iscan),
	E(WindowPut), E(WindowGet), E(WindowAccumulate), E(WindowFetchAndOp), E(WindowLockedPut), E(WindowFencedPut),
	E(PlannedSendrecv), {"PlannedAllreduce", Planned}, {"PlannedAlltoall", Planned}, {"PlannedNeighborAlltoall", Planned},
	E(NeighborAlltoall), E(PingPongRewritten), {"FaceRows", Typed}, {"FaceCells", Typed}, {"FaceRowsPacked", Packed}, {"FaceCellsPacked", Packed},
};

int main(int argc, char **argv) {
	int level;
	meets = getenv("MEETS") != NULL;
	MPI_Init_thread(&argc, &argv, getenv("THREADS") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
	MPI_Comm_rank(W, &rank);
	MPI_Comm_size(W, &size);
	counts = malloc(size * sizeof(int)), displs = malloc(size * sizeof(int));
	MPI_Cart_create(W, 1, &size, (int[]){1}, 0, &ring);
	best(Barrier, 0.1);
	for (int a = 2; a < argc; a++) {
		char name[64];
		sscanf(argv[a], "%63[^:]:%d", name, &n);
		for (size_t c = 0; c < sizeof calls / sizeof *calls; c++) {
			if (strcmp(name, calls[c].name)) continue;
			int isFace = !strncmp(name, "Face", 4);
			long outs = (long)n * (isFace ? n : size), ins = isFace ? outs * n : outs;
			in = numbers(ins), out = numbers(outs);
			for (int r = 0; r < size; r++) counts[r] = n, displs[r] = r * n;
			if (isFace) {
				inner = strstr(name, "Rows") ? n : 1, outer = inner * n;
				MPI_Type_vector(n * n / inner, inner, outer, D, &face);
				MPI_Type_commit(&face);
			}
			double seconds = timeCase(name, calls[c].run, atof(argv[1]));
			if (rank == 0) printf("%s %g\n", argv[a], seconds);
			if (isFace) MPI_Type_free(&face);
			munmap(in, ins * 8), munmap(out, outs * 8);
		}
	}
	MPI_Finalize();
}
