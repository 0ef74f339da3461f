// A Walk places the words of a view. Its axes run from the innermost out, and
// thread i takes word first + i of the logical order.
typedef struct {
	i64 rank, first;
	i64 extent[9], stride[9];
} Walk;

DEVICE i64 place(const Walk *w, i64 i) {
	i64 offset = 0;
	int last = (int)w->rank - 1;
	i += w->first;
#pragma unroll 1
	for (int k = 0; k < last; k++) {
		// Division in 32 bits is several times faster.
		i64 n = w->extent[k], outer = (i | n) >> 32 ? i / n : (i64)((u32)i / (u32)n);
		offset += (i - outer * n) * w->stride[k];
		i = outer;
	}
	return offset + i * w->stride[last];
}
