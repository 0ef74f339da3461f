
// The box has the league's size. SCRATCH declares the team's memory, which OpenCL allows
// only here.
KERNEL run(PARAMS) {
	AWAIT_EARLIER_KERNELS();
	SHARED u32 failed_at;
	SCRATCH
	body(NAMES, GROUP_ID, THREAD_ID, THREADS, box.count[0] SCRATCH_NAMES);
}
