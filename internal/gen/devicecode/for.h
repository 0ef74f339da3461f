
// The translated text has defined RANK, the kernel's PARAMS, their NAMES, and body.

// run has a thread for each index. Package launch keeps the counts within 32 bits.
KERNEL run(PARAMS) {
	AWAIT_EARLIER_KERNELS();
	u32 x = (u32)GROUP_ID * THREADS + THREAD_ID, y = 0, z = 0, w = 0;
	if (RANK > 1) y = (u32)GROUP_ID_Y * THREADS_Y + THREAD_ID_Y;
	if (RANK > 2) z = (u32)GROUP_ID_Z;
	if (RANK > 3) w = z / (u32)box.count[2], z %= (u32)box.count[2];
	if (x < (u32)box.count[0] && (RANK == 1 || y < (u32)box.count[1])) body(NAMES, x, y, z, w);
}
