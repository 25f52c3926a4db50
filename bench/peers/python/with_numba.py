"""Numba: `prange` loops on a CPU. numba_elements.py has the arithmetic, which with_numba_cuda.py shares."""

import constants
import numba
import numba_elements
import numpy
from numba import prange
from setting import IS_FAST

VERSION = numba.__version__

# The default model tests each division for zero, which stops vectorisation.
# Like C, it may fuse products everywhere, and reassociate the loops that sum.
OPTIONS = {"error_model": "numpy", "fastmath": IS_FAST or {"contract"}}
parallel = numba.njit(parallel=True, **OPTIONS)
summing = numba.njit(parallel=True, error_model="numpy", fastmath=IS_FAST or {"contract", "reassoc", "nsz"})


def elements(real):
    return numba_elements.define(real, numba.njit(inline="always", **OPTIONS))


def running(loop, arrays, is_uneven=False, jit=parallel):
    """Each loop names its arrays, since Numba drops a parallel loop that writes through a tuple."""
    compiled = jit(loop)

    def run():
        with numba.parallel_chunksize(8 if is_uneven else 0):
            compiled(*arrays)

    return run


def saxpy(real, *arrays):
    element = elements(real).saxpy

    def loop(x, y, z):
        for i in prange(len(x)):
            element(i, x, y, z)

    return running(loop, arrays)


def blackscholes(real, *arrays):
    element = elements(real).blackscholes

    def loop(spots, strikes, times, calls, puts):
        for i in prange(len(spots)):
            element(i, spots, strikes, times, calls, puts)

    return running(loop, arrays)


def mandelbrot(real, *arrays):
    element = elements(real).mandelbrot

    def loop(counts):
        for i in prange(counts.shape[0]):
            for j in range(counts.shape[1]):
                element(i, j, counts)

    return running(loop, arrays, is_uneven=True)


def nbody(real, *arrays):
    element = elements(real).nbody

    def loop(x, y, z, mass, ax, ay, az):
        for i in prange(len(x)):
            element(i, x, y, z, mass, ax, ay, az)

    return running(loop, arrays, jit=summing)


def stencil2d(real, *arrays):
    element = elements(real).stencil2d

    def loop(u, out):
        for i in prange(1, out.shape[0] - 1):
            for j in range(1, out.shape[1] - 1):
                element(i, j, u, out)

    return running(loop, arrays)


def stencil3d(real, *arrays):
    element = elements(real).stencil3d

    def loop(u, out):
        for k in prange(1, out.shape[0] - 1):
            for i in range(1, out.shape[1] - 1):
                for j in range(1, out.shape[2] - 1):
                    element(k, i, j, u, out)

    return running(loop, arrays)


def blur(_real, *arrays):
    def loop(image, out):
        for i in prange(1, len(out) - 1):
            above, here, below, line = image[i - 1], image[i], image[i + 1], out[i]
            for j in range(len(line) - 6):
                left = above[j] + 2 * here[j] + below[j]
                middle = above[j + 3] + 2 * here[j + 3] + below[j + 3]
                right = above[j + 6] + 2 * here[j + 6] + below[j + 6]
                line[j + 3] = numba.uint16(left + 2 * middle + right + 8) >> 4

    # Each channel of each pixel is a column.
    return running(loop, [array.reshape(len(array), -1) for array in arrays])


def raytracer(real, *arrays):
    element = elements(real).raytracer

    def loop(spheres, out):
        for i in prange(out.shape[0]):
            for j in range(out.shape[1]):
                element(i, j, spheres, out)

    return running(loop, arrays, is_uneven=True)


def noise(real, *arrays):
    element = elements(real).noise

    def loop(order, heights, out):
        for i in prange(out.shape[0]):
            for j in range(out.shape[1]):
                element(i, j, order, heights, out)

    return running(loop, arrays)


def hashing(real, *arrays):
    element = elements(real).hashing

    def loop(keys, out):
        for i in prange(len(keys)):
            element(i, keys, out)

    return running(loop, arrays)


def montecarlo(real, paths, _out):
    payoff = elements(real).payoff

    @summing
    def mean(count):
        payoffs = 0.0
        for _ in prange(count):
            # Rounding to float32 could make 1 of the first.
            payoffs += payoff(real(1 - numpy.random.random()), real(numpy.random.random()))  # noqa: NPY002
        return payoffs / count

    return lambda: [mean(paths[0])]


@parallel
def count_in_bins(values, threads):
    counts = numpy.zeros((threads, constants.BINS), numpy.int64)
    for thread in prange(threads):
        for value in values[len(values) * thread // threads : len(values) * (thread + 1) // threads]:
            if 0 <= value <= 1:
                counts[thread, min(int(value * constants.BINS), constants.BINS - 1)] += 1
    return counts.sum(axis=0)


def histogram(_real, values, _out):
    return lambda: [count_in_bins(values, numba.get_num_threads())]


def total(real, values, _out):
    @summing
    def add(values):
        result = real(0)
        for i in prange(len(values)):
            result += values[i]
        return result

    return lambda: [add(values)]


def scan(real, values, out):
    @summing
    def add(values, out, threads):
        sums = numpy.zeros(threads, values.dtype)
        for thread in prange(threads):
            part, result = values[len(values) * thread // threads : len(values) * (thread + 1) // threads], real(0)
            for i in range(len(part)):
                result += part[i]
            sums[thread] = result
        before = numpy.cumsum(sums) - sums
        for thread in prange(threads):
            first, end = len(values) * thread // threads, len(values) * (thread + 1) // threads
            part, target, running = values[first:end], out[first:end], before[thread]
            for i in range(len(part)):
                running += part[i]
                target[i] = running

    return lambda: add(values, out, numba.get_num_threads())
