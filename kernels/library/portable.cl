/* Lets one library kernel be CUDA C++, OpenCL C and, in its form for CPUs, the C of gcc and clang. tools/embed.lua puts
 * it where it is included.
 *
 * A kernel starts with KERNEL(attributes, name, PARAMETERS). PARAMETERS(P) is a macro that lists P(type, name) for all
 * but the two parameters that every kernel gets. */
#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)
#define DECLARED(type, name) , type name

/* PASTED_LONG is `long` where JOIN needs one word, which it is not in the C of Windows. */
#if defined(__CUDACC__) || defined(__OPENCL_VERSION__) || defined(__OPENCL_C_VERSION__)
#define PASTED_LONG long
#else
#include "gnu_c.cl"
#define PASTED_LONG lua_long
typedef long lua_long;
LUA_VECTORS(lua_long)
#endif

#if defined(__CUDACC__)
#define KERNEL(attributes, name, PARAMETERS) \
    extern "C" __global__ void attributes name(void *failure, int launch PARAMETERS(DECLARED))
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
#define FUNCTION static inline
/* Every function with a barrier needs this: Mesa's CPU device crashes at a barrier in a call. So does one that is
 * given a shared variable, in which PoCL may use other memory. Oclgrind cannot run what it makes of a function that
 * returns a struct. */
#define INLINED static inline __attribute__((always_inline))
#define GLOBAL __global
#define WORK_ITEM ((int64)get_global_id(0))
typedef long int64;
typedef unsigned long uint64;

#define BLOCK ((int64)get_group_id(0))
#define SHARED_VARIABLE __local
#define SHARED __local
#endif

#if defined(__OPENCL_VERSION__) || defined(__OPENCL_C_VERSION__)
#define KERNEL(attributes, name, PARAMETERS) \
    __kernel void attributes name(__global void *failure, int launch PARAMETERS(DECLARED))
#define BLOCK_OF(threads, resident) __attribute__((reqd_work_group_size(threads, 1, 1)))
#define THREAD ((unsigned)get_local_id(0))
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define ATOMIC_ADD atomic_add
#define ATOMIC_OR atomic_or
#define COUNT_BITS popcount

#define LOAD_LANES(lanes, from) JOIN(vload, lanes)(0, from)
#define STORE_LANES(lanes, vector, to) JOIN(vstore, lanes)(vector, 0, to)
#define SPLAT(scalar, lanes, x) ((JOIN(scalar, lanes))(x))
#define CONVERT_LANES(scalar, lanes, x) JOIN(convert_, JOIN(scalar, lanes))(x)
#elif !defined(__CUDACC__)
#define UNPACKED(type, name) type name = *(type const *)*arguments++;
#define PASSED(type, name) , name
#define KERNEL(attributes, name, PARAMETERS)                            \
    static void name##_item(const long *lua_place PARAMETERS(DECLARED)); \
    LUA_ENTRY void name(const void *const *arguments, const long *place) { \
        arguments += 2;                                                 \
        PARAMETERS(UNPACKED) name##_item(place PARAMETERS(PASSED));     \
    }                                                                   \
    static void name##_item(const long *lua_place PARAMETERS(DECLARED))

#define LOAD_LANES LUA_LOAD
#define STORE_LANES LUA_STORE
#define SPLAT(scalar, lanes, x) LUA_SPLAT(JOIN(scalar, lanes), scalar, x)
#define CONVERT_LANES(scalar, lanes, x) LUA_CONVERT(JOIN(scalar, lanes), lanes, x)

#define min(a, b) ({ const __auto_type lua_one = (a); const __auto_type lua_other = (b); lua_one < lua_other ? lua_one : lua_other; })
#define max(a, b) ({ const __auto_type lua_one = (a); const __auto_type lua_other = (b); lua_one > lua_other ? lua_one : lua_other; })
#define clamp(x, least, most) min(max(x, least), most)
#define clz(x) ((x) == 0 ? 8 * (int)sizeof(x) : sizeof(x) == 8 ? __builtin_clzll(x) : __builtin_clz(x))
#endif

#define PRAGMA(text) _Pragma(#text)
#if defined(LUA_NATIVE) && !defined(__clang__)
#define UNROLL PRAGMA(GCC unroll 64)
#define UNROLL_BY(count) PRAGMA(GCC unroll count)
#else
#define UNROLL PRAGMA(unroll)
#define UNROLL_BY(count) PRAGMA(unroll count)
#endif

/* OpenCL's own `prefetch` does nothing on PoCL. No address can make this one fault. */
#if (defined(__clang__) || defined(LUA_NATIVE)) && (defined(__x86_64__) || defined(__aarch64__))
#define PREFETCH(address, bytes_on, nearness) __builtin_prefetch((const void *)((size_t)(address) + (bytes_on)), 0, nearness)
#else
#define PREFETCH(address, bytes_on, nearness)
#endif
