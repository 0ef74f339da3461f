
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
	each(NAMES, &total);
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
