// diffuse takes one time step on a box of n cells, whose first is at corner.
KERNEL diffuse(i64 n, i64 corner, i64 rows, i64 cols, i64 plane, i64 row, VIEW(const double, now), VIEW(double, next)) {
	FOR_EACH(e, n) {
		i64 c = corner + e / cols / rows * plane + e / cols % rows * row + e % cols;
		GLOBAL const double *u = DATA(now) + c;
		DATA(next)[c] = u[0] / 4 + (u[-plane] + u[plane] + u[-row] + u[row] + u[-1] + u[1]) / 8;
	}
}
