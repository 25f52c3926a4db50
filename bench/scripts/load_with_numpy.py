"""Prints the seconds that NumPy takes to load a .npy or a CSV, the bytes that it takes at its peak, and the sum."""

import pathlib
import re
import sys
import time

import numpy


def resident_bytes(field):
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", pathlib.Path("/proc/self/status").read_text())[1])


path = sys.argv[1]
before, started = resident_bytes("VmRSS"), time.perf_counter()
array = numpy.load(path) if path.endswith(".npy") else numpy.loadtxt(path, delimiter=",", skiprows=1)
print(time.perf_counter() - started, resident_bytes("VmHWM") - before, array.sum(dtype=numpy.float64))
