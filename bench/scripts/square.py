"""Squares four numbers with the peer that is named, as a whole script. bench/rows/startup.lua times it."""

import os
import sys

import numpy

ON_GPU = os.environ.get("BENCH_KIND") == "gpu"
values = numpy.array([[1, 2], [3, 4]], numpy.int32)

if sys.argv[1] == "taichi":
    import taichi as ti

    ti.init(ti.gpu if ON_GPU else ti.cpu, offline_cache=True)

    @ti.kernel
    def square(values: ti.types.ndarray()):
        for i, j in values:
            values[i, j] *= values[i, j]

    square(values)
elif ON_GPU:
    from numba import cuda

    @cuda.jit(cache=True)
    def square(values):
        i, j = cuda.grid(2)
        values[i, j] *= values[i, j]

    square[1, (2, 2)](values)
else:
    import numba

    @numba.njit(parallel=True, cache=True)
    def square(values):
        return values * values

    values = square(values)

print(values[1, 1])
