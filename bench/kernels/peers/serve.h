// The cases, and the loop that answers the benchmark. The including file defines how each
// kernel runs, and to_device, to_host, release and fence.
#include <chrono>
#include <cstdio>
#include <functional>
#include <iostream>
#include <string>
#include <vector>

static long mix(long i) { return (unsigned long)(i + 1) * 0x9e3779b97f4a7c15 >> 33; }

static std::vector<void *> held;

template <class T> static T *upload(const std::vector<T> &data) {
	held.push_back(to_device(data.data(), data.size() * sizeof(T)));
	return (T *)held.back();
}

static double *input(long n, long first) {
	std::vector<double> x(n);
	for (long i = 0; i < n; i++) x[i] = mix(first + i) % 1024 / 1024.0;
	return upload(x);
}

template <class T> static double checksum(const T *device, long n) {
	std::vector<T> x(n);
	to_host(x.data(), device, n * sizeof(T));
	long double sum = 0;
	for (long i = 0; i < n; i++) sum += (double)x[i] * (1 + i % 7);
	return sum;
}

static std::function<void()> launch;

// prepare sets launch, calls it once, and returns the checksum of its result.
static double prepare(const std::string &name, long n) {
	for (void *p : held) release(p);
	held.clear();
	long length = name == "stencil" || name == "heat" ? n * n * n : name == "dot" ? 1 : n;
	if (name == "histogram") {
		double *x = input(n, 1);
		int *counts = upload(std::vector<int>(1024));
		(launch = [=] { run_histogram(n, counts, 1024, x); })();
		return checksum(counts, 1024);
	}
	double *out = input(length, 0), *x = input(name == "dot" ? n : length, 1);
	if (name == "triad") {
		double *y = input(n, 2);
		launch = [=] { run_triad(n, out, x, y, 3); };
	} else if (name == "stencil") {
		launch = [=] { run_stencil(n, out, x, Weights{{0.4, 0.05, 0.02, 0.0075}}); };
	} else if (name == "sparse") {
		std::vector<long> s(n + 1);
		std::vector<int> c(9 * n + 4);
		for (long row = 0; row < n; row++) {
			s[row + 1] = 9 * (row + 1) + (row + 1) % 5;
			for (long j = s[row]; j < s[row + 1]; j++) c[j] = (row + mix(j) % 1000) % n;
		}
		long *starts = upload(s);
		int *cols = upload(c);
		double *values = input(9 * n + 4, 2);
		launch = [=] { run_sparse(n, out, x, values, starts, cols); };
	} else if (name == "dot") {
		double *y = input(n, 2);
		launch = [=] { run_dot(n, x, y, out); };
	} else {
#ifdef __CUDACC__
		launch = [next = out, now = x, n]() mutable {
			run_heat(n, next, now);
			std::swap(next, now);
		};
#endif
	}
	launch();
	return checksum(out, length);
}

// best is measure.Best, for runs of some calls and a fence.
static double best(double budget, int calls) {
	auto now = [] { return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count(); };
	double least = 1e9;
	for (double start = now(), runs = 1; least == 1e9 || now() - start < budget;) {
		double before = now();
		for (int run = 0; run < runs; run++) {
			for (int call = 0; call < calls; call++) launch();
			fence();
		}
		double took = now() - before;
		if (took < 200e-6) runs *= 2;
		else least = std::min(least, took / runs / calls);
	}
	return least;
}

int main() {
	for (std::string verb, first; std::cin >> verb >> first;) {
		long second;
		std::cin >> second;
		printf("%.17g\n", verb == "prepare" ? prepare(first, second) : best(std::stod(first), second));
		fflush(stdout);
	}
}
