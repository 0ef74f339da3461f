
// After run has written the terms, each group takes box.depth of them, a strip at a time.
// Within a strip each thread takes SCAN_CHUNK consecutive ones.

// scan_group sets all[t] to the combination of the values of threads 0 to t, in order.
DEVICE void scan_group(PARAMS, LOCAL Result *all, Result mine) {
	BARRIER();
	all[THREAD_ID] = mine;
	for (int step = 1; step < THREADS; step *= 2) {
		BARRIER();
		Result before = all[max(THREAD_ID - step, 0)];
		BARRIER();
		if (THREAD_ID >= step) {
			combine(NAMES, &before, &mine);
			all[THREAD_ID] = mine = before;
		}
	}
	BARRIER();
}

// sweep combines the group's terms into carry. If write is set, it replaces each by its prefix.
DEVICE void sweep(PARAMS, LOCAL Result *all, Result *carry, i64 write) {
	i64 start = GROUP_ID * box.depth, end = min(start + box.depth, box.count[0]);
	for (; start < end; start += THREADS * SCAN_CHUNK) {
		i64 lo = box.first + min(start + THREAD_ID * SCAN_CHUNK, end), hi = min(lo + SCAN_CHUNK, box.first + end);
		Result mine = identity();
		fold(NAMES, lo, hi, 0, 0, &mine);
		scan_group(NAMES, all, mine);
		Result before = all[max(THREAD_ID - 1, 0)], whole = all[THREADS - 1];
		mine = *carry;
		if (THREAD_ID > 0) combine(NAMES, &mine, &before);
		if (write) fold(NAMES, lo, hi, 1, 0, &mine);
		combine(NAMES, carry, &whole);
	}
}

KERNEL totals(PARAMS, VIEW(Result, partials)) {
	AWAIT_EARLIER_KERNELS();
	SHARED Result all[GROUP_SIZE];
	Result carry = identity();
	sweep(NAMES, all, &carry, 0);
	if (THREAD_ID == 0) DATA(partials)[GROUP_ID] = carry;
}

KERNEL prefixes(PARAMS, VIEW(Result, partials)) {
	AWAIT_EARLIER_KERNELS();
	SHARED Result all[GROUP_SIZE];
	Result carry = identity();
	i64 share = (GROUP_ID + THREADS - 1) / THREADS;
	for (i64 i = THREAD_ID * share; i < min((THREAD_ID + 1) * share, GROUP_ID); i++) {
		Result other = DATA(partials)[i];
		combine(NAMES, &carry, &other);
	}
	scan_group(NAMES, all, carry);
	carry = all[THREADS - 1];
	sweep(NAMES, all, &carry, 1);
}
