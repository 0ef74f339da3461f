// Kernels that run the fused stages of a pipe, and the steps of a reduction. Package
// internal/stage describes a move, and does the same arithmetic on the host. A thread takes one
// part of one element: a number, or a word of an element that moves unchanged. All the threads
// take the same branches.

typedef struct {
	// The wire has n elements, which stand for those from index first on.
	i64 first, n, parts;
	// These are the bytes of a container's element, and of a part there and on the wire.
	i64 elementSize, size, wireSize;
	i64 listed, linked, op;
	u64 numbers;
} Move;

DEVICE u64 load(GLOBAL char *p, i64 size) {
	return size == 8 ? *(GLOBAL u64 *)p : size == 4 ? *(GLOBAL u32 *)p : size == 2 ? *(GLOBAL unsigned short *)p : *(GLOBAL unsigned char *)p;
}

DEVICE void store(GLOBAL char *p, i64 size, u64 bits) {
	if (size == 8) *(GLOBAL u64 *)p = bits;
	else if (size == 4) *(GLOBAL u32 *)p = (u32)bits;
	else if (size == 2) *(GLOBAL unsigned short *)p = (unsigned short)bits;
	else *(GLOBAL unsigned char *)p = (unsigned char)bits;
}

#ifdef MPIPE_FLOAT64
// These are the values of elem.Number and of reduce.Code.
enum { SIGNED = 0x10, UNSIGNED = 0x20, FLOAT = 0x30, BFLOAT = 0x40 };
enum { REPLACE, SUM, PROD, MINIMUM, MAXIMUM, AND, OR, XOR, BIT_AND, BIT_OR, BIT_XOR };

typedef union { float value; u32 bits; } Single;
typedef union { double value; u64 bits; } Double;

DEVICE float singleOf(u32 bits) { Single x; x.bits = bits; return x.value; }
DEVICE u32 bitsOf(float value) { Single x; x.value = value; return x.bits; }

// extended returns an integer of any size in 64 bits.
DEVICE u64 extended(u64 bits, int number) {
	int unused = 64 - 8 * (number & 15);
	return number < UNSIGNED ? (u64)((i64)(bits << unused) >> unused) : bits << unused >> unused;
}

DEVICE double decode(u64 bits, int number) {
	if (number < FLOAT) return number < UNSIGNED ? (double)(i64)extended(bits, number) : (double)extended(bits, number);
	if (number == FLOAT + 8) { Double x; x.bits = bits; return x.value; }
	if (number == FLOAT + 4) return singleOf((u32)bits);
	if (number == BFLOAT + 2) return singleOf((u32)bits << 16);
	u32 h = (u32)bits, wide = ((h & 0x7fff) << 13) + 0x38000000;
	if ((h & 0x7c00) == 0) wide = bitsOf((float)(h & 0x3ff) / 16777216);
	if ((h & 0x7c00) == 0x7c00) wide |= 0x7f800000;
	return singleOf(wide | (h & 0x8000) << 16);
}

// encode rounds as package internal/half does.
DEVICE u64 encode(double value, int number) {
	if (number < FLOAT) return number == UNSIGNED + 8 ? (u64)value : (u64)(i64)value;
	if (number == FLOAT + 8) { Double x; x.value = value; return x.bits; }
	float nearest = (float)value;
	u32 bits = bitsOf(nearest);
	if (number == FLOAT + 4) return bits;
	if (fabs((double)nearest) > fabs(value)) bits--;
	if ((double)nearest != value) bits |= 1;
	u32 size = bits & 0x7fffffff, h = size > 0x7f800000 ? 0x7e00 : 0x7c00;
	if (number == BFLOAT + 2) return size > 0x7f800000 ? bits >> 16 | 0x40 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
	if (size < 0x38800000) h = bitsOf(singleOf(size) + 0.5f) & 0xffff;
	else if (size < 0x47800000) h = (size - 0x38000000 + 0xfff + (size >> 13 & 1)) >> 13;
	return h | (bits >> 16 & 0x8000);
}

// convert takes a number through each of the types in numbers.
DEVICE u64 convert(u64 bits, u64 numbers) {
#pragma unroll 1
	for (; numbers >> 8; numbers >>= 8) {
		int from = numbers & 0xff, to = numbers >> 8 & 0xff;
		if (from < FLOAT && to < FLOAT) bits = extended(bits, from);
		else if (from < FLOAT && to == FLOAT + 4) bits = bitsOf(from < UNSIGNED ? (float)(i64)extended(bits, from) : (float)extended(bits, from));
		else bits = encode(decode(bits, from), to);
	}
	return bits;
}

// fold returns a ∘ b for the last of the types in numbers. A double has enough bits for a
// narrower sum or product to be rounded as if it had been exact.
DEVICE u64 fold(u64 a, u64 b, i64 op, u64 numbers) {
	while (numbers >> 8) numbers >>= 8;
	int number = (int)numbers;
	if (op == REPLACE) return b;
	if (op >= AND) return op == AND || op == BIT_AND ? a & b : op == OR || op == BIT_OR ? a | b : a ^ b;
	if (number < FLOAT) {
		a = extended(a, number), b = extended(b, number);
		if (op <= PROD) return op == SUM ? a + b : a * b;
		return (number < UNSIGNED ? (i64)a < (i64)b : a < b) == (op == MINIMUM) ? a : b;
	}
	double x = decode(a, number), y = decode(b, number);
	if (op <= PROD) return encode(op == SUM ? x + y : x * y, number);
	if (x != x || y != y) return x != x ? a : b;
	if (x == y) return op == MINIMUM ? a | b : a & b; // so that −0 is less than 0
	return (x < y) == (op == MINIMUM) ? a : b;
}
#else
#define convert(bits, numbers) (bits)
#define fold(a, b, op, numbers) (b)
#endif

#define PARAMS Move m, VIEW(char, container), Walk walk, VIEW(char, wire), VIEW(i64, list), VIEW(i64, links)

// LOCATE declares position, which is the thread's in the list, and the address of its part in the container.
#define LOCATE(i)                                                                        \
	i64 element = m.parts == 1 ? i : i / m.parts, position = m.first + element;          \
	i64 part = i - element * m.parts, index = m.listed ? DATA(list)[position] : position; \
	GLOBAL char *address = DATA(container) + place(&walk, index * m.elementSize) + part * m.size

KERNEL gather(PARAMS) {
	FOR_EACH(i, m.n * m.parts) {
		LOCATE(i);
		store(DATA(wire) + i * m.wireSize, m.wireSize, convert(load(address, m.size), m.numbers));
	}
}

// Where an index is repeated, the thread of its first position takes them all, in order. So
// the result is the host's, to the bit.
KERNEL scatter(PARAMS) {
	FOR_EACH(i, m.n * m.parts) {
		LOCATE(i);
		if (m.linked && DATA(links)[2 * position] >= m.first) continue;
		u64 bits = m.op ? load(address, m.size) : 0;
		do {
			u64 operand = load(DATA(wire) + ((position - m.first) * m.parts + part) * m.wireSize, m.wireSize);
			bits = fold(bits, convert(operand, m.numbers), m.op, m.numbers);
		} while (m.linked && (position = DATA(links)[2 * position + 1]) < m.first + m.n);
		store(address, m.size, bits);
	}
}

// combine sets each of n numbers of dst to a ∘ b. dst may be a or b.
KERNEL combine(i64 n, i64 op, u64 number, VIEW(char, dst), VIEW(char, a), VIEW(char, b)) {
	i64 size = number & 15;
	FOR_EACH(i, n) store(DATA(dst) + i * size, size, fold(load(DATA(a) + i * size, size), load(DATA(b) + i * size, size), op, number));
}
