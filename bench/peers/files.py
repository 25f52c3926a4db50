"""NumPy's side of bench/rows/files.lua."""

import pathlib
import re

import numpy


def resident_bytes(field):
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", pathlib.Path("/proc/self/status").read_text())[1])


def prepare(npy_path, csv_path):
    def load_csv():
        return numpy.loadtxt(csv_path, delimiter=",", skiprows=1)

    def memory_for_csv():
        before = resident_bytes("VmRSS")
        load_csv()
        return resident_bytes("VmHWM") - before

    return {"npy": lambda: numpy.load(npy_path), "csv": load_csv, "memory": memory_for_csv}
