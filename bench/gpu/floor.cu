// These kernels measure the best that a GPU can do: an empty launch, and reading
// memory once.
KERNEL nothing(i64 n) {}

// A group reads 4 * THREADS words of 16 bytes at a time, n being a multiple of
// that, and then writes its share of the outputs. The last store, which all but
// never happens, keeps the loads alive.
KERNEL scan(i64 n, VIEW(const double, x), i64 outputs, i64 share, VIEW(u64, out)) {
	u32 mix = 0;
	for (i64 i = GROUP_ID * 4 * THREADS + THREAD_ID; i < n; i += 4 * GLOBAL_SIZE) {
#pragma unroll
		for (int k = 0; k < 4; k++) {
			uint4 word = ((GLOBAL const uint4 *)DATA(x))[i + k * THREADS];
			mix ^= word.x ^ word.y ^ word.z ^ word.w;
		}
	}
	for (i64 i = GROUP_ID * share + THREAD_ID; i < min(outputs, (GROUP_ID + 1) * share); i += THREADS) DATA(out)[i] = mix;
	if (mix == 0x9e3779b9) *DATA(out) = mix;
}
