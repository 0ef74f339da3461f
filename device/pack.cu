// Kernels that copy and fill strided memory, in words of 1 to 16 bytes.

#define TILE 32

// transpose copies planes of rows by cols words, where dst is dense along a row
// and src along a column. A tile passes through shared memory so that both
// sides are coalesced. The walks place the planes.
#define KERNELS(size, T)                                                                          \
	KERNEL copy##size(i64 n, VIEW(T, dst), Walk to, VIEW(T, src), Walk from) {                    \
		FOR_EACH(i, n) DATA(dst)[place(&to, i)] = DATA(src)[place(&from, i)];                     \
	}                                                                                             \
	KERNEL fill##size(i64 n, VIEW(T, dst), Walk to, T value) {                                    \
		FOR_EACH(i, n) DATA(dst)[place(&to, i)] = value;                                          \
	}                                                                                             \
	KERNEL transpose##size(i64 planes, VIEW(T, dst), Walk to, VIEW(T, src), Walk from, i64 rows,  \
	                       i64 cols, i64 dstRow, i64 dstCol, i64 srcRow, i64 srcCol) {            \
		SHARED T tile[TILE][TILE + 1];                                                            \
		i64 down = (rows + TILE - 1) / TILE, across = (cols + TILE - 1) / TILE;                   \
		for (i64 t = GROUP_ID; t < planes * down * across; t += GROUPS) {                         \
			i64 band = t / across, plane = band / down;                                           \
			i64 row = (band - plane * down) * TILE, col = (t - band * across) * TILE;             \
			GLOBAL T *in = DATA(src) + place(&from, plane) + row * srcRow + col * srcCol;         \
			GLOBAL T *out = DATA(dst) + place(&to, plane) + row * dstRow + col * dstCol;          \
			int x = THREAD_ID;                                                                    \
			for (int y = THREAD_ID_Y; y < TILE; y += THREADS_Y)                                   \
				if (row + x < rows && col + y < cols) tile[y][x] = in[x * srcRow + y * srcCol];   \
			BARRIER();                                                                            \
			for (int y = THREAD_ID_Y; y < TILE; y += THREADS_Y)                                   \
				if (row + y < rows && col + x < cols) out[y * dstRow + x * dstCol] = tile[x][y];  \
			BARRIER();                                                                            \
		}                                                                                         \
	}

KERNELS(1, unsigned char)
KERNELS(2, unsigned short)
KERNELS(4, u32)
KERNELS(8, u64)
KERNELS(16, uint4)
