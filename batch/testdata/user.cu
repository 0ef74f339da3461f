// A user's kernels, each of which calls one of the device functions of dot.h.
#define PARAMETERS Form form, i64 rows, i64 x_cols, i64 y_cols, VIEW(Scalar, x), VIEW(Scalar, y), VIEW(Scalar, out)
#define X RowMajor(DATA(x), rows, x_cols)
#define Y RowMajor(DATA(y), rows, y_cols)

// some returns up to n vectors of m, from vector first on.
DEVICE Matrix some(Form form, Matrix m, i64 first, i64 n) {
	if (form == Transpose || form == ConjTranspose) return Columns(m, min(first, m.cols), min(first + n, m.cols));
	return Rows(m, min(first, m.rows), min(first + n, m.rows));
}

KERNEL serial_dot(PARAMETERS) {
	i64 i = GLOBAL_ID;
	SerialDot(form, some(form, X, i, 1), some(form, Y, i, 1), DATA(out) + i);
}

KERNEL team_dot(PARAMETERS) {
	TEAM(team);
	i64 i = GROUP_ID;
	TeamDot(team, form, some(form, X, i, 1), some(form, Y, i, 1), DATA(out) + i);
}

KERNEL team_vector_dot(PARAMETERS) {
	TEAM(team);
	i64 i = 10 * GROUP_ID;
	TeamVectorDot(team, form, some(form, X, i, 10), some(form, Y, i, 10), DATA(out) + i);
}
