/* The type that a template computes in, and in OpenCL C a vector of LANES of them. See algorithms/template.h.
 *
 * Integers are unsigned here, so that they wrap. */
#include "portable.cl"

#if defined(IS_float32)
#define VALUE float
#elif defined(IS_float64)
#define VALUE double
#elif defined(__CUDACC__)
#define VALUE uint64
#else
#define VALUE ulong
#endif

#ifndef __CUDACC__
#ifdef IS_float64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)
typedef JOIN(VALUE, LANES) Vector;
#define LOAD(from) JOIN(vload, LANES)(0, from)
#define STORE(vector, to) JOIN(vstore, LANES)(vector, 0, to)
#endif

typedef VALUE Value;
#define UNROLL _Pragma("unroll")
