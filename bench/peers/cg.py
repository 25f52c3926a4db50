"""SciPy's side of bench/rows/cg.lua."""

import numpy
import scipy.sparse
import scipy.sparse.linalg


def prepare(side, iterations):
    side, iterations = int(side), int(iterations)
    line = scipy.sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(side, side))
    matrix = scipy.sparse.kronsum(line, line, format="csr")
    matrix.eliminate_zeros()
    b = numpy.ones(side * side)
    return {"cg": lambda: scipy.sparse.linalg.cg(matrix, b, rtol=0, maxiter=iterations)[0]}
