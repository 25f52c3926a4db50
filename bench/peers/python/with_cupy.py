"""CuPy, on a GPU: raw kernels with an element in each thread, and its own algorithms."""

import math

import constants
import cupy
import elements
from setting import IS_FAST

VERSION = cupy.__version__
OPTIONS = ("--use_fast_math",) * IS_FAST
upload, download = cupy.asarray, cupy.asnumpy


def wait(_results):
    cupy.cuda.get_current_stream().synchronize()


def source(real):
    return elements.source(real, "static __device__ inline")


def prepare(name, real, arrays):
    cupy.get_default_memory_pool().free_all_blocks()
    call = elements.call(name, arrays, restrict="__restrict__")
    extents = list(reversed(call.extents.items()))
    indices = "".join(
        f"const int {index} = blockIdx.{axis} * blockDim.{axis} + threadIdx.{axis}; if ({index} >= {extent}) return;"
        for axis, (index, extent) in zip("xyz", extents, strict=False)
    )
    text = f'extern "C" __global__ void run({call.parameters}) {{ {indices} {call.statement} }}'
    kernel, block = cupy.RawKernel(source(real) + text, "run", OPTIONS), ((256,), (32, 8), (32, 8, 1))[len(extents) - 1]
    grid = tuple(math.ceil(extent / threads) for (_, extent), threads in zip(extents, block, strict=True))
    return lambda: kernel(grid, block, (call.size, *arrays))


elements.define_rows(globals(), prepare)


def montecarlo(real, paths, _out):
    count = int(paths[0])
    simulate = cupy.ElementwiseKernel(
        "", "T gain", "gain = payoff(i)", "simulate", preamble=source(real), options=OPTIONS
    )
    gains = cupy.empty(count, real)
    return lambda: [simulate(gains).mean()]


def histogram(_real, values, _out):
    return lambda: [cupy.histogram(values, constants.BINS, (0, 1))[0]]


def total(_real, values, _out):
    return lambda: [values.sum()]


def scan(_real, values, _out):
    return lambda: [values.cumsum()]


def sort(_real, values, _out):
    return lambda: [cupy.sort(values)]


def greatest(_real, values, _out):
    return lambda: [values.max()]


def dot(_real, a, b, _out):
    return lambda: [a.dot(b)]


def product(_real, a, b, _out):
    return lambda: [a @ b]


def argsort(_real, keys, _out):
    return lambda: [cupy.argsort(keys)]
