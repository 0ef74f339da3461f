// What the card can do at best: nothing, and reading memory once.
KERNEL nothing(i64 n) {}

// A group reads 4 * THREADS words of 16 bytes at a time, n being a multiple of
// that. The store, which all but never happens, keeps the loads alive.
KERNEL scan(i64 n, VIEW(const uint4, x), VIEW(u32, sink)) {
	u32 mix = 0;
	for (i64 i = GROUP_ID * 4 * THREADS + THREAD_ID; i < n; i += 4 * GLOBAL_SIZE) {
#pragma unroll
		for (int k = 0; k < 4; k++) {
			uint4 word = DATA(x)[i + k * THREADS];
			mix ^= word.x ^ word.y ^ word.z ^ word.w;
		}
	}
	if (mix == 0x9e3779b9) *DATA(sink) = mix;
}
