// These types describe how a launch divides a batch. gpu_schedule.go fills them
// in.
#define MAX_THREADS 256

typedef struct { i64 batch, elem; } Stride;

// A launch covers vectors first to end-1.
typedef struct { i64 first, end; } Range;

// Vectors of the given length are cut into pieces, one for each GROUP_ID_Y.
typedef struct { i64 length, piece; } Cut;

// A Tile gives the number of vectors that one group works on, and the number of
// lanes for each. Neighbouring threads take neighbouring vectors if across is set,
// and otherwise neighbouring lanes. stream is as in BatchShare.
typedef struct { i32 vectors, lanes, across, stream; } Tile;

// A Work is one thread's share of a vector, from element start on. An idle
// thread is lane 0 of 0.
typedef struct {
	i64 vector, start;
	BatchShare share;
	int lane, lanes;
} Work;

DEVICE Work my_work(Range range, Cut cut, Tile tile) {
	u32 width = tile.across ? tile.vectors : tile.lanes, slow = (u32)THREAD_ID / width, fast = THREAD_ID - slow * width;
	int member = tile.across ? fast : slow, lane = tile.across ? slow : fast;
	i64 vector = range.first + GROUP_ID * tile.vectors + member, start = GROUP_ID_Y * cut.piece;
	int busy = member < tile.vectors && lane < tile.lanes && vector < range.end;
	i64 n = busy ? min(cut.piece, cut.length - start) - lane : 0;
	Work w = {vector, start + lane, {n, tile.lanes}, busy ? lane : 0, busy ? tile.lanes : 0};
	return w;
}

// FIRST points at a thread's first element of an operand.
#define OPERAND(T, name) VIEW(T, name), Stride name##_stride
#define FIRST(name, w) (DATA(name) + w.vector * name##_stride.batch + w.start * name##_stride.elem)

// A launch does the same to several planes, one for each GROUP_ID_Z. PLANE is how many
// elements after an operand's first the group's plane starts.
typedef struct { i64 first, step; } Planes;
#define STACKED(T, name) OPERAND(T, name), Planes name##_planes
#define PLANE(name) (name##_planes.first + GROUP_ID_Z * name##_planes.step)
