"""NumPy's side of bench/rows/product.lua."""

import numpy


def prepare(folder):
    a, b, large, vector = (numpy.load(f"{folder}/{name}.npy") for name in ("a", "b", "large", "vector"))
    return {"matrices": lambda: a @ b, "rows": lambda: large @ vector, "columns": lambda: vector @ large}
