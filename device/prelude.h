// The prelude of every kernel: one spelling for what CUDA C and OpenCL C spell
// differently. MPIPE_CUDA or MPIPE_OPENCL is defined, for the rest.
#ifdef __OPENCL_VERSION__
#define MPIPE_OPENCL 1
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define MPIPE_FLOAT64 1
#endif
typedef long i64;
typedef unsigned long u64;
#define KERNEL __kernel void
#define DEVICE static inline
#define GLOBAL __global
#define LOCAL __local
#define SHARED __local
#define RESTRICT restrict
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define THREAD_ID ((int)get_local_id(0))
#define THREAD_ID_Y ((int)get_local_id(1))
#define THREADS ((int)get_local_size(0))
#define THREADS_Y ((int)get_local_size(1))
#define GROUP_ID ((i64)get_group_id(0))
#define GROUP_ID_Y ((i64)get_group_id(1))
#define GROUP_ID_Z ((i64)get_group_id(2))
#define GROUPS ((i64)get_num_groups(0))
#define GROUPS_Y ((i64)get_num_groups(1))
#define GROUPS_Z ((i64)get_num_groups(2))
#else
#define MPIPE_CUDA 1
#define MPIPE_FLOAT64 1
typedef long long i64;
typedef unsigned long long u64;
#define KERNEL extern "C" __global__ void
#define DEVICE static __device__ __forceinline__
#define GLOBAL
#define LOCAL
#define SHARED __shared__
#define RESTRICT __restrict__
#define BARRIER() __syncthreads()
#define THREAD_ID ((int)threadIdx.x)
#define THREAD_ID_Y ((int)threadIdx.y)
#define THREADS ((int)blockDim.x)
#define THREADS_Y ((int)blockDim.y)
#define GROUP_ID ((i64)blockIdx.x)
#define GROUP_ID_Y ((i64)blockIdx.y)
#define GROUP_ID_Z ((i64)blockIdx.z)
#define GROUPS ((i64)gridDim.x)
#define GROUPS_Y ((i64)gridDim.y)
#define GROUPS_Z ((i64)gridDim.z)
#endif

typedef int i32;
typedef unsigned int u32;

#define GLOBAL_ID (GROUP_ID * THREADS + THREAD_ID)
#define GLOBAL_SIZE (GROUPS * THREADS)

// FOR_EACH shares the indices from 0 to n among the threads of any grid.
#define FOR_EACH(i, n) for (i64 i = GLOBAL_ID; i < (n); i += GLOBAL_SIZE)

// VIEW declares the two parameters that a view arrives as, and DATA points at
// its first element. OpenCL cannot pass a pointer into the middle of a buffer.
#define VIEW(T, name) GLOBAL T *name##_base, i64 name##_offset
#define DATA(name) (name##_base + name##_offset)
