"""C with OpenMP, on the host. Without errno and traps the compiler may use vectors, and no value changes."""

import ctypes
import os
import subprocess
import tempfile

import elements
import numpy
import works
from setting import IS_FAST

COMPILER = os.environ.get("CC", "cc").split()
FLAGS = ["-O3", "-march=native", "-fopenmp", "-fno-math-errno", "-fno-trapping-math", *["-ffast-math"] * IS_FAST]
VERSION = subprocess.check_output([*COMPILER, "--version"], text=True).splitlines()[0]
HEADERS = "#include <omp.h>\n#include <stdlib.h>\n#include <string.h>\n#include <tgmath.h>\n"


def compiled(real, parameters, body, size, *arrays, helpers=""):
    source = f"{HEADERS}{elements.source(real, 'static inline')}{helpers}\nvoid run({parameters}) {{\n{body}\n}}"
    with tempfile.TemporaryDirectory() as folder:
        command = [*COMPILER, *FLAGS, "-fPIC", "-shared", "-x", "c", "-", "-o", folder + "/row.so", "-lm"]
        subprocess.run(command, input=source, text=True, check=True)
        run = ctypes.CDLL(folder + "/row.so").run
    run.restype = None
    pointers = [array.ctypes for array in arrays]
    return lambda: run(int(size), *pointers)


def prepare(name, real, arrays):
    call = elements.call(name, arrays)
    loops = [f"for (int {index} = 0; {index} < {extent}; {index}++)" for index, extent in call.extents.items()]
    schedule = "dynamic, 4" if name in ("mandelbrot", "raytracer") else "static"
    body = "\n".join([f"#pragma omp parallel for schedule({schedule})", *loops, call.statement])
    return compiled(real, call.parameters, body, call.size, *arrays)


elements.define_rows(globals(), prepare)


def with_result(real, body, size, values, out, helpers=""):
    parameters = f"int size, const real *restrict values, {elements.TYPES[out.dtype.name]} *restrict out"
    run = compiled(real, parameters, body, size, values, out, helpers=helpers)
    return lambda: run() or [out]


def montecarlo(real, paths):
    body = """
        double sum = 0;
        #pragma omp parallel for reduction(+ : sum)
        for (int path = 0; path < size; path++) sum += payoff(path);
        *out = sum / size;"""
    return with_result(real, body, paths[0], paths, numpy.zeros(1, real))


def histogram(real, values):
    body = """
        memset(out, 0, BINS * sizeof *out);
        #pragma omp parallel for reduction(+ : out[:BINS])
        for (int i = 0; i < size; i++)
            if (values[i] >= 0 && values[i] <= 1) out[bin_of(values[i])]++;"""
    return with_result(real, body, len(values), values, numpy.zeros(works.BINS, numpy.int32))


def total(real, values):
    body = """
        real sum = 0;
        #pragma omp parallel for simd reduction(+ : sum)
        for (int i = 0; i < size; i++) sum += values[i];
        *out = sum;"""
    return with_result(real, body, len(values), values, numpy.zeros(1, real))


def scan(real, values):
    # This is faster than OpenMP's own scan directive, which allocates a whole array.
    body = """
        real sums[omp_get_max_threads()];
        #pragma omp parallel
        {
            const long thread = omp_get_thread_num(), threads = omp_get_num_threads();
            const int first = size * thread / threads, end = size * (thread + 1) / threads;
            real sum = 0;
            #pragma omp simd reduction(+ : sum)
            for (int i = first; i < end; i++) sum += values[i];
            sums[thread] = sum;
            #pragma omp barrier
            real running = 0;
            for (int other = 0; other < thread; other++) running += sums[other];
            for (int i = first; i < end; i++) out[i] = running += values[i];
        }"""
    return with_result(real, body, len(values), values, numpy.empty_like(values))


def sort(real, values):
    helpers = """
        static int compare(const void *a, const void *b) {
            return (*(const real *)a > *(const real *)b) - (*(const real *)a < *(const real *)b);
        }"""
    body = "qsort(memcpy(out, values, size * sizeof *out), size, sizeof *out, compare);"
    return with_result(real, body, len(values), values, numpy.empty_like(values), helpers)
