// The translated text has defined RANK, the kernel's PARAMS, their NAMES, and body.

#ifdef REDUCES
#define TOTAL_PARAM , Result *total
#define TOTAL , total
#else
#define TOTAL_PARAM
#define TOTAL
#endif

// each runs the body at the indices of the box that fall to this thread. Along z a thread
// takes consecutive indices, so a stencil finds its neighbours in the cache.
DEVICE void each(PARAMS TOTAL_PARAM) {
#if RANK == 1 && defined(REDUCES)
#pragma unroll 4
#else
#pragma unroll 1
#endif
	for (i64 x = GLOBAL_ID; x < box.count[0]; x += GLOBAL_SIZE) {
#if RANK == 1
		body(NAMES, box.lo[0] + x, 0, 0, 0 TOTAL);
#else
#pragma unroll 1
		for (i64 y = GROUP_ID_Y * THREADS_Y + THREAD_ID_Y; y < box.count[1]; y += GROUPS_Y * THREADS_Y) {
			i64 i = box.lo[0] + x, j = box.lo[1] + y;
#if RANK == 2
			body(NAMES, box.reversed ? i : j, box.reversed ? j : i, 0, 0 TOTAL);
#else
			i64 z = GROUP_ID_Z * box.depth, end = min(z + box.depth, box.count[2] * box.count[3]);
#if RANK == 3
			if (box.reversed) {
#pragma unroll 1
				for (; z < end; z++) body(NAMES, i, j, box.lo[2] + z, 0 TOTAL);
			} else {
#pragma unroll 1
				for (; z < end; z++) body(NAMES, box.lo[2] + z, j, i, 0 TOTAL);
			}
#else
#pragma unroll 1
			for (i64 k = z % box.count[2], l = z / box.count[2]; z < end; z++) {
				i64 third = box.lo[2] + k, fourth = box.lo[3] + l;
				body(NAMES, box.reversed ? i : fourth, box.reversed ? j : third, box.reversed ? third : j, box.reversed ? fourth : i TOTAL);
				if (++k == box.count[2]) k = 0, l++;
			}
#endif
#endif
		}
#endif
	}
}
