"""NumPy on the host, with SciPy for what it lacks."""

import importlib.util

import constants
import formulas
import numpy

VERSION = numpy.__version__


def import_from_scipy(name):
    return importlib.util.find_spec("scipy") and importlib.import_module("scipy." + name)


def saxpy(_real, x, y, z):
    return lambda: [numpy.add(numpy.multiply(x, constants.SCALE, out=z), y, out=z)]


def blackscholes(_real, spot, strike, years, _calls, _puts):
    return lambda: formulas.blackscholes(numpy, spot, strike, years)


def mandelbrot(real, counts):
    size, flat = len(counts), counts.reshape(-1)

    def run():
        row, column = formulas.grid(numpy, real, size)
        cx, cy = (column * (3 / size) - 2.25).ravel(), (row * (3 / size) - 1.5).ravel()
        x, y, left = numpy.zeros_like(cx), numpy.zeros_like(cx), numpy.arange(size * size)
        flat[:] = constants.STEPS
        for step in range(constants.STEPS):
            stays = x * x + y * y <= 4
            flat[left[~stays]] = step
            x, y, cx, cy, left = x[stays], y[stays], cx[stays], cy[stays], left[stays]
            x, y = x * x - y * y + cx, 2 * x * y + cy

    return run


def nbody(_real, x, y, z, mass, ax, ay, az):
    def run():
        # A few rows at a time stay in the cache.
        for first in range(0, len(x), 16):
            pulled = slice(first, first + 16)
            ax[pulled], ay[pulled], az[pulled] = formulas.nbody(numpy, x, y, z, mass, pulled)

    return run


def stencil2d(_real, u, out):
    return lambda: numpy.copyto(out[1:-1, 1:-1], formulas.stencil2d(u))


def stencil3d(_real, u, out):
    return lambda: numpy.copyto(out[1:-1, 1:-1, 1:-1], formulas.stencil3d(u))


def blur(_real, image, out):
    return lambda: numpy.copyto(out[1:-1, 1:-1], formulas.blur(numpy, image))


def raytracer(_real, spheres, out):
    return lambda: [formulas.raytracer(numpy, spheres, len(out))]


def noise(_real, order, heights, out):
    return lambda: [formulas.noise(numpy, order, heights, len(out))]


def hashing(_real, keys, _out):
    return lambda: [formulas.mix(keys, numpy.uint32)]


def montecarlo(real, paths, _out):
    generator = numpy.random.default_rng(1)
    return lambda: [formulas.payoff(numpy, *generator.random((2, int(paths[0])), real)).mean()]


def histogram(_real, values, _out):
    return lambda: [numpy.histogram(values, constants.BINS, (0, 1))[0]]


def total(_real, values, _out):
    return lambda: [values.sum()]


def scan(_real, values, _out):
    return lambda: [values.cumsum()]


def sort(_real, values, _out):
    return lambda: [numpy.sort(values)]


def copy(_real, values, out):
    return lambda: numpy.copyto(out, values)


def greatest(_real, values, _out):
    return lambda: [values.max()]


def dot(_real, a, b, _out):
    return lambda: [a.dot(b)]


def fused(_real, a, b, c, _out):
    return lambda: [numpy.exp(a * b + c).sum()]


def argsort(_real, keys, _out):
    return lambda: [numpy.argsort(keys, kind="stable")]


def product(_real, a, b, _out):
    return lambda: [a @ b]


def fft(_real, *arrays):
    scipy_fft, parts = import_from_scipy("fft"), arrays[:-2]
    signal = parts[0] if len(parts) == 1 else parts[0] + 1j * parts[1]

    def run():
        spectrum = scipy_fft.fftn(signal, workers=-1)
        return [spectrum.real, spectrum.imag]

    return scipy_fft and run


def convolve(_real, image, weights, out):
    ndimage = import_from_scipy("ndimage")
    return ndimage and (lambda: [ndimage.convolve(image, weights, out, mode="constant")])


def cg(_real, b, _out):
    sparse, side = import_from_scipy("sparse"), len(b)
    if not sparse:
        return None
    line = sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(side, side))
    matrix, solve = sparse.kronsum(line, line, format="csr"), import_from_scipy("sparse.linalg").cg
    matrix.eliminate_zeros()
    return lambda: [solve(matrix, b.ravel(), rtol=0, maxiter=side // 10)[0]]
