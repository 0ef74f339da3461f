
// gather combines a group's results in a fixed tree, and leaves the total in all[0]. The
// number of threads is a power of two.
DEVICE void gather(PARAMS, LOCAL Result *all, Result mine) {
	int me = THREAD_ID_Y * THREADS + THREAD_ID;
	all[me] = mine;
	for (int half_way = THREADS * THREADS_Y / 2; half_way > 0; half_way /= 2) {
		BARRIER();
		if (me < half_way) {
			Result other = all[me + half_way];
			combine(NAMES, &mine, &other);
			all[me] = mine;
		}
	}
}

// conclude is one group, which combines the partial results into the first. If deliver is
// set, it also writes each field to its view.
DEVICE void conclude(PARAMS, LOCAL Result *all, GLOBAL Result *partials, i64 count, i64 deliver OUTPUTS) {
	Result total = identity();
	for (i64 i = THREAD_ID_Y * THREADS + THREAD_ID; i < count; i += THREADS * THREADS_Y) {
		Result other = partials[i];
		combine(NAMES, &total, &other);
	}
	gather(NAMES, all, total);
	if (THREAD_ID == 0 && THREAD_ID_Y == 0) {
		partials[0] = total = all[0];
		if (deliver) {
			DELIVER
		}
	}
}

// run leaves a result for each group. On CUDA the last group to finish then concludes.
// OpenCL 1.2 does not let one group see another's stores, so there finish does that.
KERNEL run(PARAMS, VIEW(Result, partials), VIEW(u32, finished), i64 deliver OUTPUTS) {
	AWAIT_EARLIER_KERNELS();
	SHARED Result all[GROUP_SIZE];
	Result total = identity();
#if RANK == 1
	// Taking four indices at a time keeps enough loads in flight.
	i64 x = GLOBAL_ID;
#pragma unroll 1
	for (; x + 3 * GLOBAL_SIZE < box.count[0]; x += 4 * GLOBAL_SIZE) {
#pragma unroll
		for (int k = 0; k < 4; k++) body(NAMES, x + k * GLOBAL_SIZE, 0, 0, 0, &total);
	}
#pragma unroll 1
	for (; x < box.count[0]; x += GLOBAL_SIZE) body(NAMES, x, 0, 0, 0, &total);
#else
	i64 layer = GROUP_ID_Z * box.depth, end = min(layer + box.depth, box.count[2] * box.count[3]);
	for (; layer < end; layer++) {
		i64 z = RANK == 4 ? layer % box.count[2] : layer, w = RANK == 4 ? layer / box.count[2] : 0;
#pragma unroll 1
		for (i64 y = GROUP_ID_Y * THREADS_Y + THREAD_ID_Y; y < box.count[1]; y += GROUPS_Y * THREADS_Y) {
#pragma unroll 1
			for (i64 x = GLOBAL_ID; x < box.count[0]; x += GLOBAL_SIZE) body(NAMES, x, y, z, w, &total);
		}
	}
#endif
	gather(NAMES, all, total);
	bool leads = THREAD_ID == 0 && THREAD_ID_Y == 0;
	if (leads) DATA(partials)[(GROUP_ID_Z * GROUPS_Y + GROUP_ID_Y) * GROUPS + GROUP_ID] = all[0];
#ifdef MPIPE_CUDA
	// The count goes back to zero by itself.
	u32 groups = GROUPS * GROUPS_Y * GROUPS_Z;
	if (leads) __threadfence();
	if (__syncthreads_or(leads && atomicInc(DATA(finished), groups - 1) == groups - 1)) {
		__threadfence();
		conclude(NAMES, all, DATA(partials), groups, deliver OUTPUT_NAMES);
	}
#endif
}

KERNEL finish(PARAMS, VIEW(Result, partials), VIEW(u32, finished), i64 deliver OUTPUTS) {
	AWAIT_EARLIER_KERNELS();
	SHARED Result all[GROUP_SIZE];
	conclude(NAMES, all, DATA(partials), box.depth, deliver OUTPUT_NAMES);
}
