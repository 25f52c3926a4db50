#include "compiler/emit/printer.h"

const Dialect dialects[] = {
    [LANGUAGE_OPENCL] =
        {
            .prelude = "helpers/opencl.cl",
            .kernel = "__kernel",
            .function = "static inline",
            .global = "__global ",
            .no_alias = "restrict ",
            .block_attribute = {" __attribute__((reqd_work_group_size(", ", ", ")))"},
            .work_item = "get_global_id(0)",
            .ids = {"get_local_id", "get_group_id", "get_local_size", "get_num_groups"},
            .axes = {"(0)", "(1)", "(2)"},
            .barrier = "LUA_BARRIER",
            .shared = "__local ",
            .in_shared = "__local ",
            .constant = "__constant ",
            .in_constant = "__constant ",
            .vote_bytes = 16,
            .wide_suffix = "L",
            .unsigned_wide = "ulong",
            .wide_in_vector = "long",
            .vector_literal = {"(", ")"},
            .bit_cast = {"as_", ""},
            .contraction = {"#pragma OPENCL FP_CONTRACT OFF\n", "#pragma OPENCL FP_CONTRACT ON\n"},
            .reassociation = "#if defined(__clang__) && __clang_major__ >= 12\n"
                             "#pragma clang fp reassociate(on)\n#endif\n",
            .doubles = "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n",
        },
    [LANGUAGE_CUDA] =
        {
            .prelude = "helpers/cuda.cu",
            .kernel = "extern \"C\" __global__",
            .function = "static __device__ __forceinline__",
            .global = "",
            .no_alias = "__restrict__ ",
            .block_attribute = {" __launch_bounds__(", " * ", ")"},
            .work_item = "((unsigned long long)blockIdx.x * blockDim.x + threadIdx.x)",
            .ids = {"threadIdx", "blockIdx", "blockDim", "gridDim"},
            .axes = {".x", ".y", ".z"},
            .barrier = "__syncthreads()",
            .shared = "__shared__ __align__(16) ",
            .in_shared = "",
            .constant = "static __device__ const ", /* __constant__ is small, and slow where threads differ */
            .in_constant = "",
            .static_shared_bytes = 48 << 10,
            .wide_suffix = "LL",
            .unsigned_wide = "unsigned long long",
            .wide_in_vector = "longlong",
            .vector_literal = {"make_", ""},
            .bit_cast = {"(", ")"},
            .contraction = {"", ""}, /* the prelude's operations on doubles are never contracted */
            .reassociation = "",
            .doubles = "",
        },
};
