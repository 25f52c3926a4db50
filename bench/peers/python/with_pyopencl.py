"""PyOpenCL, on lua-gpu's device: an element in each work item, and its own algorithms."""

import constants
import elements
import numpy
import pyopencl as cl
import pyopencl.algorithm
import pyopencl.array
import pyopencl.reduction
import pyopencl.scan
from setting import DEVICE_NAME, IS_FAST, ON_GPU

VERSION = cl.VERSION_TEXT
device = next(one for platform in cl.get_platforms() for one in platform.get_devices() if DEVICE_NAME in one.name)
queue = cl.CommandQueue(cl.Context([device]))
pool = cl.tools.MemoryPool(cl.tools.ImmediateAllocator(queue))
OPTIONS = ["-w", *["-cl-fast-relaxed-math"] * IS_FAST, *["-DREASSOCIATES"] * (not ON_GPU)]


def upload(array):
    return cl.array.to_device(queue, array, allocator=pool)


def download(result):
    return result.get()


def wait(_results):
    queue.finish()


def source(real):
    return elements.source(real, "static inline", "__global")


def kernel_of(real, text):
    return cl.Program(queue.context, source(real) + text).build(OPTIONS).all_kernels()[0]


def prepare(name, real, arrays):
    pool.free_held()
    call = elements.call(name, arrays, "__global")
    indices = "".join(
        f"const int {index} = get_global_id({axis});" for axis, index in enumerate(reversed(call.extents))
    )
    kernel = kernel_of(real, f"__kernel void run({call.parameters}) {{ {indices} {call.statement} }}")
    extents, buffers = tuple(reversed(call.extents.values())), [array.data for array in arrays]
    return lambda: kernel(queue, extents, None, call.size, *buffers) and None


elements.define_rows(globals(), prepare)


def montecarlo(real, paths, _out):
    count = int(paths.get()[0])
    mean = cl.reduction.ReductionKernel(
        queue.context, real, "0", "a + b", f"payoff(i) / {count}", "__global int *paths", "mean", OPTIONS, source(real)
    )
    return lambda: [mean(paths, range=slice(count), queue=queue, allocator=pool)]


def histogram(real, values, _out):
    # A CPU's work item counts a run by itself. A GPU's block counts together.
    text = """
        __kernel void count(int size, __global const real *values, __global int *counts) {
            __local int own[BINS];
            const long block = get_group_id(0), blocks = get_num_groups(0), thread = get_local_id(0);
            for (int bin = thread; bin < BINS; bin += THREADS) own[bin] = 0;
            barrier(CLK_LOCAL_MEM_FENCE);
            for (int i = size * block / blocks + thread; i < size * (block + 1) / blocks; i += THREADS) {
                if (values[i] >= 0 && values[i] <= 1)
                    THREADS > 1 ? atomic_inc(own + bin_of(values[i])) : own[bin_of(values[i])]++;
            }
            barrier(CLK_LOCAL_MEM_FENCE);
            for (int bin = thread; bin < BINS; bin += THREADS) atomic_add(counts + bin, own[bin]);
        }"""
    blocks, threads = (1024, 256) if ON_GPU else (64, 1)
    kernel = kernel_of(real, text.replace("THREADS", str(threads)))

    def run():
        counts = cl.array.zeros(queue, constants.BINS, numpy.int32, allocator=pool)
        kernel(queue, (blocks * threads,), (threads,), numpy.int32(len(values)), values.data, counts.data)
        return [counts]

    return run


def total(_real, values, _out):
    return lambda: [cl.array.sum(values)]


def scan(real, values, _out):
    add, out = cl.scan.InclusiveScanKernel(queue.context, real, "a + b", "0"), cl.array.empty_like(values)
    return lambda: [add(values, out, allocator=pool)]


def sort(real, values, _out):
    # Positive floats have the order of their bits. On a CPU its radix sort takes seconds, and nobody would call it.
    if not ON_GPU or cl.array.min(values).get() < 0:
        return None
    size, name = numpy.dtype(real).itemsize, elements.TYPES[numpy.dtype(real).name]
    key = "as_uint(values[i])" if size == 4 else "as_ulong(values[i])"
    order = cl.algorithm.RadixSort(queue.context, f"{name} *values", key, ["values"], key_dtype=numpy.dtype(f"u{size}"))
    return lambda: order(values, allocator=pool)[0]
