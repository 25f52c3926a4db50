/* Lets one library kernel be both OpenCL C and CUDA C++. tools/embed.lua puts it where it is included. */
#ifdef __CUDACC__
#define KERNEL extern "C" __global__
#define FUNCTION static __device__ __forceinline__
#define INLINED FUNCTION
#define GLOBAL
#define WORK_ITEM ((int64)blockIdx.x * blockDim.x + threadIdx.x)
typedef long long int64;
typedef unsigned long long uint64;

/* Registers are rationed so that `resident` blocks fit a multiprocessor. */
#define BLOCK_OF(threads, resident) __launch_bounds__(threads, resident)
#define BLOCK ((int64)blockIdx.x)
#define THREAD threadIdx.x
#define SHARED_VARIABLE __shared__
#define SHARED
#define BARRIER() __syncthreads()
#define ATOMIC_ADD atomicAdd
#define ATOMIC_OR atomicOr
#define COUNT_BITS __popc
#else
#define KERNEL __kernel
#define FUNCTION static inline
/* Every function with a barrier needs this: Mesa's CPU device crashes at a barrier in a call. So does one that is
 * given a shared variable, in which PoCL may use other memory. Oclgrind cannot run what it makes of a function that
 * returns a struct. */
#define INLINED static inline __attribute__((always_inline))
#define GLOBAL __global
#define WORK_ITEM ((int64)get_global_id(0))
typedef long int64;
typedef unsigned long uint64;

#define BLOCK_OF(threads, resident) __attribute__((reqd_work_group_size(threads, 1, 1)))
#define BLOCK ((int64)get_group_id(0))
#define THREAD ((unsigned)get_local_id(0))
#define SHARED_VARIABLE __local
#define SHARED __local
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define ATOMIC_ADD atomic_add
#define ATOMIC_OR atomic_or
#define COUNT_BITS popcount
#endif
