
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

// run leaves a result for each group.
KERNEL run(PARAMS, VIEW(Result, partials)) {
	SHARED Result all[GROUP_SIZE];
	Result total = identity();
#if RANK == 1
#pragma unroll 4
	for (i64 x = GLOBAL_ID; x < box.count[0]; x += GLOBAL_SIZE) body(NAMES, x, 0, 0, 0, &total);
#else
	i64 layer = GROUP_ID_Z * box.depth, end = min(layer + box.depth, box.count[2] * box.count[3]);
	for (; layer < end; layer++) {
		i64 z = RANK == 4 ? layer % box.count[2] : layer, w = RANK == 4 ? layer / box.count[2] : 0;
		for (i64 y = GROUP_ID_Y * THREADS_Y + THREAD_ID_Y; y < box.count[1]; y += GROUPS_Y * THREADS_Y) {
#pragma unroll 1
			for (i64 x = GLOBAL_ID; x < box.count[0]; x += GLOBAL_SIZE) body(NAMES, x, y, z, w, &total);
		}
	}
#endif
	gather(NAMES, all, total);
	if (THREAD_ID == 0 && THREAD_ID_Y == 0) DATA(partials)[(GROUP_ID_Z * GROUPS_Y + GROUP_ID_Y) * GROUPS + GROUP_ID] = all[0];
}

// finish is one group, which combines box.depth partial results into the first. If
// deliver is set, it also writes each field to its view.
KERNEL finish(PARAMS, VIEW(Result, partials), i64 deliver OUTPUTS) {
	SHARED Result all[GROUP_SIZE];
	Result total = identity();
	for (i64 i = THREAD_ID; i < box.depth; i += THREADS) {
		Result other = DATA(partials)[i];
		combine(NAMES, &total, &other);
	}
	gather(NAMES, all, total);
	if (THREAD_ID == 0) {
		total = all[0];
		DATA(partials)[0] = total;
		if (deliver) {
			DELIVER
		}
	}
}
