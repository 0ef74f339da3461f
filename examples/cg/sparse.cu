// multiply sets y to A·x, for a matrix in compressed rows and k columns of x and y.
KERNEL multiply(i64 n, i64 k, VIEW(const i64, starts), VIEW(const i32, cols), VIEW(const double, values),
		VIEW(const double, x), VIEW(double, y)) {
	FOR_EACH(e, n) {
		i64 row = e / k, system = e % k;
		double sum = 0;
		for (i64 j = DATA(starts)[row]; j < DATA(starts)[row + 1]; j++) {
			sum += DATA(values)[j] * DATA(x)[DATA(cols)[j] * k + system];
		}
		DATA(y)[e] = sum;
	}
}
