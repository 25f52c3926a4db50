"""NumPy's side of bench/sums.lua."""

import numpy


def prepare(path):
    return {"sum": lambda: numpy.load(path).sum()}
