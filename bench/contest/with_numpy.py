"""NumPy, on the host. In float64 it is also the reference for every result."""

import formulas
import numpy
import works

VERSION = numpy.__version__

# main.py puts CuPy here for references at a GPU's sizes, which would take NumPy many minutes.
xp = numpy


def saxpy(_real, x, y, z):
    return lambda: [xp.add(xp.multiply(x, works.SCALE, out=z), y, out=z)]


def blackscholes(_real, spot, strike, years, _calls, _puts):
    return lambda: formulas.blackscholes(xp, spot, strike, years)


def mandelbrot(real, counts):
    size, flat = len(counts), counts.reshape(-1)

    def run():
        row, column = formulas.grid(xp, real, size)
        cx, cy = (column * (3 / size) - 2.25).ravel(), (row * (3 / size) - 1.5).ravel()
        x, y, left = xp.zeros_like(cx), xp.zeros_like(cx), xp.arange(size * size)
        flat[:] = works.STEPS
        for step in range(works.STEPS):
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
            ax[pulled], ay[pulled], az[pulled] = formulas.nbody(xp, x, y, z, mass, pulled)

    return run


def stencil2d(_real, u, out):
    return lambda: xp.copyto(out[1:-1, 1:-1], formulas.stencil2d(u))


def stencil3d(_real, u, out):
    return lambda: xp.copyto(out[1:-1, 1:-1, 1:-1], formulas.stencil3d(u))


def blur(_real, image, out):
    return lambda: xp.copyto(out[1:-1, 1:-1], formulas.blur(xp, image))


def raytracer(_real, spheres, out):
    return lambda: [formulas.raytracer(xp, spheres, len(out))]


def noise(_real, order, heights, out):
    return lambda: [formulas.noise(xp, order, heights, len(out))]


def hashing(_real, keys, _out):
    return lambda: [formulas.mix(keys, numpy.uint32)]


def montecarlo(real, paths):
    generator = xp.random.default_rng(1)
    return lambda: [formulas.payoff(xp, *generator.random((2, int(paths[0])), real)).mean()]


def histogram(_real, values):
    return lambda: [xp.histogram(values, works.BINS, (0, 1))[0]]


def total(_real, values):
    return lambda: [values.sum()]


def scan(_real, values):
    return lambda: [values.cumsum()]


def sort(_real, values):
    return lambda: [xp.sort(values)]


def copy(_real, values, out):
    return lambda: xp.copyto(out, values)


def peak(_real, values, _out):
    """Only a reference: the chains in closed form."""
    fade = 0.99**works.PEAK_STEPS
    starts = works.PEAK_CHAINS * (values + (works.PEAK_CHAINS - 1) / 2)
    return lambda: [starts * fade + works.PEAK_CHAINS * 0.25 * (1 - fade) / 0.01]
