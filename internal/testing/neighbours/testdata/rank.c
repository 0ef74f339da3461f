// A C rank that takes the same steps as mixedRank in mixed_test.go.
#include <mpi.h>
#include <msgpack.h>
#include <stdint.h>
#include <stdio.h>

#define WORLD MPI_COMM_WORLD
#define CHECK(ok) ((ok) ? 0 : (fprintf(stderr, "rank.c:%d: not %s\n", __LINE__, #ok), MPI_Abort(WORLD, 1)))
enum { MAX_RANKS = 8, UNIT = 50000 };

static int me, n, prev, next;

static void ring(void) {
	static double out[MAX_RANKS * UNIT], in[MAX_RANKS * UNIT];
	MPI_Status status;
	int count;
	for (int i = 0; i < UNIT * (me + 1); i++) out[i] = me + i / 2.0;
	MPI_Sendrecv(out, UNIT * (me + 1), MPI_DOUBLE, next, 1, in, MAX_RANKS * UNIT, MPI_DOUBLE, prev, 1, WORLD, &status);
	MPI_Get_count(&status, MPI_DOUBLE, &count);
	CHECK(count == UNIT * (prev + 1));
	for (int i = 0; i < count; i++) CHECK(in[i] == prev + i / 2.0);
}

static void collectives(void) {
	for (int root = 0; root < n; root++) {
		int32_t x = 100 + me;
		MPI_Bcast(&x, 1, MPI_INT32_T, root, WORLD);
		CHECK(x == 100 + root);
	}
	double sum = me + 1;
	MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, WORLD);
	CHECK(sum == n * (n + 1) / 2);
	int64_t most = me;
	MPI_Request request;
	MPI_Iallreduce(MPI_IN_PLACE, &most, 1, MPI_INT64_T, MPI_MAX, WORLD, &request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	CHECK(most == n - 1);
	int32_t one = 1, count;
	MPI_Scan(&one, &count, 1, MPI_INT32_T, MPI_SUM, WORLD);
	CHECK(count == me + 1);

	int counts[MAX_RANKS], displs[MAX_RANKS];
	int32_t out[MAX_RANKS], in[MAX_RANKS * MAX_RANKS];
	for (int r = 0; r < n; r++) counts[r] = r, displs[r] = r * (r - 1) / 2, out[r] = me;
	MPI_Allgatherv(out, me, MPI_INT32_T, in, counts, displs, MPI_INT32_T, WORLD);
	for (int r = 0; r < n; r++)
		for (int i = 0; i < r; i++) CHECK(in[displs[r] + i] == r);
	for (int r = 0; r < n; r++) out[r] = 10 * me + r;
	MPI_Alltoall(out, 1, MPI_INT32_T, in, 1, MPI_INT32_T, WORLD);
	for (int r = 0; r < n; r++) CHECK(in[r] == 10 * r + me);

	MPI_Comm half;
	MPI_Comm_split(WORLD, me % 2, me, &half);
	MPI_Allreduce(&one, &count, 1, MPI_INT32_T, MPI_SUM, half);
	CHECK(count == (n + 1 - me % 2) / 2);
	MPI_Comm_free(&half);
}

static void baton(void) {
	char in[1024];
	int size;
	MPI_Status status;
	MPI_Recv(in, sizeof in, MPI_BYTE, prev, 2, WORLD, &status);
	MPI_Get_count(&status, MPI_BYTE, &size);
	msgpack_unpacked got;
	msgpack_unpacked_init(&got);
	CHECK(msgpack_unpack_next(&got, in, size, NULL) == MSGPACK_UNPACK_SUCCESS && got.data.type == MSGPACK_OBJECT_MAP);

	msgpack_sbuffer out;
	msgpack_packer packer;
	msgpack_sbuffer_init(&out);
	msgpack_packer_init(&packer, &out, msgpack_sbuffer_write);
	msgpack_pack_map(&packer, got.data.via.map.size);
	for (uint32_t k = 0; k < got.data.via.map.size; k++) {
		msgpack_object_kv field = got.data.via.map.ptr[k];
		msgpack_pack_object(&packer, field.key);
		if (field.val.type == MSGPACK_OBJECT_FLOAT64) {
			msgpack_pack_double(&packer, 2 * field.val.via.f64);
			continue;
		}
		CHECK(field.val.type == MSGPACK_OBJECT_ARRAY);
		msgpack_pack_array(&packer, field.val.via.array.size + 1);
		for (uint32_t i = 0; i < field.val.via.array.size; i++) msgpack_pack_object(&packer, field.val.via.array.ptr[i]);
		msgpack_pack_str_with_body(&packer, "C", 1);
	}
	MPI_Send(out.data, out.size, MPI_BYTE, next, 2, WORLD);
	msgpack_sbuffer_destroy(&out);
	msgpack_unpacked_destroy(&got);
}

int main(void) {
	// Go and Python ranks ask for this level, and MPICH 5 can hang if ranks differ.
	int level;
	MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
	MPI_Comm_rank(WORLD, &me);
	MPI_Comm_size(WORLD, &n);
	CHECK(n <= MAX_RANKS);
	prev = (me + n - 1) % n, next = (me + 1) % n;
	ring();
	collectives();
	baton();
	MPI_Barrier(WORLD);
	return MPI_Finalize();
}
