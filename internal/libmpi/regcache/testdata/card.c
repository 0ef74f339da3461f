// The card is preloaded, and sees every buffer on its way to MPI, however short.
#define _GNU_SOURCE
#include "card.h"

#include <fcntl.h>
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

// The test reads these. Registrations of a page or two are left out: those are of
// mpipe's own short buffers, which come from a pool that a collection may empty.
struct { long transfers, registrations, stale, held_pages; } card_counts;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static size_t page;
static int window[2];

void card_require(int ok, const char *what) {
	if (ok) return;
	perror(what);
	_exit(70);
}

// vmsplice gives a pipe a reference to a page, not a copy. So the pipe goes on
// showing that page, as a card does, after the process has been given another.
void card_register(registration *r, void *address, size_t bytes) {
	r->first_page = (char *)((size_t)address / page * page);
	r->pages = ((char *)address + bytes - r->first_page + page - 1) / page;
	r->pipes = malloc(r->pages * sizeof(int));
	for (size_t i = 0; i < r->pages; i++) {
		struct iovec one = {r->first_page + i * page, page};
		int ends[2];
		// A page that was never written is the kernel's shared page of zeros.
		__atomic_fetch_add((volatile char *)one.iov_base, 0, __ATOMIC_RELAXED);
		card_require(!pipe(ends) && vmsplice(ends[1], &one, 1, 0) == (ssize_t)page, "vmsplice");
		close(ends[1]);
		r->pipes[i] = ends[0];
	}
	__atomic_add_fetch(&card_counts.held_pages, r->pages, __ATOMIC_RELAXED);
	card_counts.registrations += r->pages > 2;
}

void card_deregister(registration *r) {
	for (size_t i = 0; i < r->pages; i++) close(r->pipes[i]);
	__atomic_sub_fetch(&card_counts.held_pages, r->pages, __ATOMIC_RELAXED);
	free(r->pipes);
}

// peek reads a byte through the registration.
static char peek(registration *r, char *at) {
	static char copy[1 << 16];
	size_t offset = at - r->first_page;
	card_require(tee(r->pipes[offset / page], window[1], page, 0) == (ssize_t)page && read(window[0], copy, page) == (ssize_t)page, "tee");
	return copy[offset % page];
}

// A page is the buffer's if it follows a change to the buffer. That holds for
// receives too, whose contents say nothing yet.
void card_transfer(registration *r, char *buffer, size_t bytes) {
	int follows = 1;
	for (char *at = buffer; at < buffer + bytes; at += page - (size_t)at % page) {
		for (int twice = 0; twice < 2; twice++) {
			*at = ~*at;
			follows &= peek(r, at) == *at;
		}
	}
	card_counts.transfers++;
	card_counts.stale += !follows;
}

void card_use(void *buffer, size_t bytes) {
	pthread_mutex_lock(&lock);
	cache_use(buffer, bytes);
	pthread_mutex_unlock(&lock);
}

static void use(const void *buffer, long skip, long count, MPI_Datatype type) {
	MPI_Aint lower, extent;
	if (!buffer || buffer == MPI_IN_PLACE || !count) return;
	PMPI_Type_get_extent(type, &lower, &extent);
	card_use((char *)buffer + lower + skip * extent, count * extent);
}

static int size(MPI_Comm comm) {
	int n;
	PMPI_Comm_size(comm, &n);
	return n;
}

static void use_blocks(const void *buffer, const int *counts, const int *displs, MPI_Datatype type, MPI_Comm comm) {
	for (int i = 0; buffer && i < size(comm); i++) use(buffer, displs[i], counts[i], type);
}

int MPI_Init_thread(int *argc, char ***argv, int required, int *provided) {
	int code = PMPI_Init_thread(argc, argv, required, provided);
	page = getpagesize();
	card_require(!pipe(window), "pipe");
	cache_open();
	return code;
}

#define SEND(name) \
	int MPI_##name(const void *s, int n, MPI_Datatype t, int to, int tag, MPI_Comm c, MPI_Request *q) { \
		use(s, 0, n, t); \
		return PMPI_##name(s, n, t, to, tag, c, q); \
	}
SEND(Isend)
SEND(Issend)

int MPI_Irecv(void *r, int n, MPI_Datatype t, int from, int tag, MPI_Comm c, MPI_Request *q) {
	use(r, 0, n, t);
	return PMPI_Irecv(r, n, t, from, tag, c, q);
}

// mpipe has one persistent receive, whose buffer is used anew at each start.
static struct { void *buffer; int count; MPI_Datatype type; } persistent;

int MPI_Recv_init(void *r, int n, MPI_Datatype t, int from, int tag, MPI_Comm c, MPI_Request *q) {
	persistent.buffer = r, persistent.count = n, persistent.type = t;
	return PMPI_Recv_init(r, n, t, from, tag, c, q);
}

int MPI_Start(MPI_Request *q) {
	use(persistent.buffer, 0, persistent.count, persistent.type);
	return PMPI_Start(q);
}

int MPI_Imrecv(void *r, int n, MPI_Datatype t, MPI_Message *m, MPI_Request *q) {
	use(r, 0, n, t);
	return PMPI_Imrecv(r, n, t, m, q);
}

// COLLECTIVE defines a collective's blocking and nonblocking forms. mpipe passes
// a null pointer for a buffer that a rank does not use.
#define LIST(...) __VA_ARGS__
#define COLLECTIVE(name, iname, params, args, uses) \
	int MPI_##name(LIST params, MPI_Comm c) { \
		uses; \
		return PMPI_##name(LIST args, c); \
	} \
	int MPI_##iname(LIST params, MPI_Comm c, MPI_Request *q) { \
		uses; \
		return PMPI_##iname(LIST args, c, q); \
	}
#define SENT const void *s, int sn, MPI_Datatype st
#define RECEIVED void *r, int rn, MPI_Datatype rt
#define SENT_BLOCKS const void *s, const int *sn, const int *sd, MPI_Datatype st
#define RECEIVED_BLOCKS void *r, const int *rn, const int *rd, MPI_Datatype rt
#define REDUCED const void *s, void *r, int n, MPI_Datatype t, MPI_Op op

COLLECTIVE(Bcast, Ibcast, (RECEIVED, int root), (r, rn, rt, root), use(r, 0, rn, rt))
COLLECTIVE(Gather, Igather, (SENT, RECEIVED, int root), (s, sn, st, r, rn, rt, root), (use(s, 0, sn, st), use(r, 0, rn * size(c), rt)))
COLLECTIVE(Scatter, Iscatter, (SENT, RECEIVED, int root), (s, sn, st, r, rn, rt, root), (use(s, 0, sn * size(c), st), use(r, 0, rn, rt)))
COLLECTIVE(Allgather, Iallgather, (SENT, RECEIVED), (s, sn, st, r, rn, rt), (use(s, 0, sn, st), use(r, 0, rn * size(c), rt)))
COLLECTIVE(Alltoall, Ialltoall, (SENT, RECEIVED), (s, sn, st, r, rn, rt), (use(s, 0, sn * size(c), st), use(r, 0, rn * size(c), rt)))
COLLECTIVE(Allgatherv, Iallgatherv, (SENT, RECEIVED_BLOCKS), (s, sn, st, r, rn, rd, rt), (use(s, 0, sn, st), use_blocks(r, rn, rd, rt, c)))
COLLECTIVE(Alltoallv, Ialltoallv, (SENT_BLOCKS, RECEIVED_BLOCKS), (s, sn, sd, st, r, rn, rd, rt), (use_blocks(s, sn, sd, st, c), use_blocks(r, rn, rd, rt, c)))
COLLECTIVE(Reduce, Ireduce, (REDUCED, int root), (s, r, n, t, op, root), (use(s, 0, n, t), use(r, 0, n, t)))
COLLECTIVE(Allreduce, Iallreduce, (REDUCED), (s, r, n, t, op), (use(s, 0, n, t), use(r, 0, n, t)))
COLLECTIVE(Scan, Iscan, (REDUCED), (s, r, n, t, op), (use(s, 0, n, t), use(r, 0, n, t)))
COLLECTIVE(Reduce_scatter_block, Ireduce_scatter_block, (REDUCED), (s, r, n, t, op), (use(s, 0, n * size(c), t), use(r, 0, n, t)))
