// gemv sets y to alpha·a·x + beta·y. down and across are the strides of a.
KERNEL gemv(i64 n, i64 cols, i64 down, i64 across, double alpha, VIEW(const double, a), VIEW(const double, x),
		double beta, VIEW(double, y)) {
	FOR_EACH(i, n) {
		double sum = 0;
		for (i64 j = 0; j < cols; j++) {
			sum += DATA(a)[i * down + j * across] * DATA(x)[j];
		}
		DATA(y)[i] = alpha * sum + beta * DATA(y)[i];
	}
}
