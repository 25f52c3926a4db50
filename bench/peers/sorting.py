"""NumPy's sorts of the keys that bench/rows/sort.lua has saved."""

import numpy


def prepare(path):
    keys = numpy.load(path)
    fewer = keys[: len(keys) // 4]
    return {
        "sort": lambda: numpy.sort(keys),
        "argsort": lambda: numpy.argsort(fewer, kind="stable"),
    }
