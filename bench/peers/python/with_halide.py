"""Halide, on a CPU. Its first index is the fastest. It has the rows that are pipelines over grids, and none that needs
a loop to end early."""

import importlib.metadata

import constants
import formulas
import halide as hl
import numpy

VERSION = importlib.metadata.version("halide")
TARGET = hl.get_jit_target_from_environment().with_feature(hl.TargetFeature.NoAsserts)
x, y, z, task = hl.Var("x"), hl.Var("y"), hl.Var("z"), hl.Var("task")
GUARD = hl.TailStrategy.GuardWithIf


def literal_maker(real):
    """Halide would take a Python float for a float32."""
    return hl.f64 if real is numpy.float64 else hl.f32


def lanes(array):
    return TARGET.natural_vector_size(hl.Buffer(array).type())


def realizing(func, *outputs, border=(0, 0, 0)):
    """Compiles for the outputs' own bounds, less a border along each index."""
    targets = []
    for out in outputs:
        margins = border[: out.ndim]
        target = hl.Buffer(out[tuple(slice(margin, -margin or None) for margin in reversed(margins))])
        target.set_min(list(margins))
        targets.append(target)
    for axis, variable in enumerate(func.args()):
        func.bound(variable, targets[0].dim(axis).min(), targets[0].dim(axis).extent())
    func.compile_jit(TARGET)
    return lambda: func.realize(targets if len(targets) > 1 else targets[0], TARGET)


def mapping(values, *outputs, run=1 << 14, vectors=2):
    func = hl.Func()
    func[x] = values
    func.split(x, task, x, min(run, len(outputs[0])), GUARD).parallel(task)
    func.vectorize(x, vectors * lanes(outputs[0]), GUARD)
    return func


def over_rows(value, out, border=(0, 0)):
    func = hl.Func()
    func[x, y] = value
    func.split(y, task, y, 16, GUARD).parallel(task).vectorize(x, lanes(out))
    return realizing(func, out, border=border)


def saxpy(real, xs, ys, out):
    scale = literal_maker(real)(constants.SCALE)
    return realizing(mapping(scale * hl.Buffer(xs)[x] + hl.Buffer(ys)[x], out), out)


def blackscholes(real, spots, strikes, times, calls, puts):
    number = literal_maker(real)

    def normal_cdf(d):
        k = 1 / (1 + number(0.2316419) * hl.abs(d))
        series = 0
        for coefficient in (1.330274429, -1.821255978, 1.781477937, -0.356563782, 0.31938153):
            series = k * (number(coefficient) + series)
        tail = number(0.3989422804) * hl.exp(number(-0.5) * d * d) * series
        return hl.select(d > 0, 1 - tail, tail)

    spot, strike, years = (hl.Buffer(array)[x] for array in (spots, strikes, times))
    spread = number(constants.VOLATILITY) * hl.sqrt(years)
    d1 = (hl.log(spot / strike) + number(constants.RATE + 0.5 * constants.VOLATILITY**2) * years) / spread
    discounted = strike * hl.exp(number(-constants.RATE) * years)
    call = spot * normal_cdf(d1) - discounted * normal_cdf(d1 - spread)
    return realizing(mapping((call, call - spot + discounted), calls, puts), calls, puts)


def nbody(real, xs, ys, zs, mass, *accelerations):
    number, other, sums = literal_maker(real), hl.RDom([(0, len(xs))]), hl.Func()
    apart = [axis[other.x] - axis[x] for axis in map(hl.Buffer, (xs, ys, zs))]
    squared = sum(part * part for part in apart) + number(constants.SOFTENING)
    pull = hl.Buffer(mass)[other.x] / (squared * hl.sqrt(squared))
    sums[x] = (number(0),) * 3
    sums[x] = tuple(sums[x][axis] + apart[axis] * pull for axis in range(3))
    func, block = hl.Func(), hl.Var()
    func[x] = tuple(sums[x][axis] for axis in range(3))
    func.split(x, block, x, 2 * lanes(xs)).vectorize(x).split(block, task, block, 4).parallel(task)
    sums.compute_at(func, block).vectorize(x).update().reorder(x, other.x).vectorize(x)
    return realizing(func, *accelerations)


def stencil2d(real, values, out):
    u = hl.Buffer(values)
    around = u[x, y - 1] + u[x, y + 1] + u[x - 1, y] + u[x + 1, y]
    return over_rows(u[x, y] + literal_maker(real)(constants.DIFFUSION) * (around - 4 * u[x, y]), out, (1, 1))


def stencil3d(real, values, out):
    u, func = hl.Buffer(values), hl.Func()
    around = u[x, y, z - 1] + u[x, y, z + 1] + u[x, y - 1, z] + u[x, y + 1, z] + u[x - 1, y, z] + u[x + 1, y, z]
    func[x, y, z] = u[x, y, z] + literal_maker(real)(constants.DIFFUSION) * (around - 6 * u[x, y, z])
    func.split(z, task, z, 16, GUARD).parallel(task).vectorize(x, lanes(out))
    return realizing(func, out, border=(1, 1, 1))


def blur(_real, image, out):
    """Each channel of each pixel is a column. Three rows of sums slide down each strip."""
    pixels, flat = hl.Buffer(image.reshape(len(image), -1)), out.reshape(len(out), -1)
    across, func = hl.Func(), hl.Func()
    across[x, y] = hl.u16(pixels[x - 3, y]) + 2 * hl.u16(pixels[x, y]) + hl.u16(pixels[x + 3, y])
    func[x, y] = hl.u8((across[x, y - 1] + 2 * across[x, y] + across[x, y + 1] + 8) >> 4)
    func.split(y, task, y, 32).parallel(task).vectorize(x, lanes(flat))
    across.store_at(func, task).compute_at(func, y).vectorize(x, lanes(flat))
    return realizing(func, flat, border=(3, 1))


def noise(real, order, heights, out):
    number, shuffled, levels, height = literal_maker(real), hl.Buffer(order), hl.Buffer(heights), 0

    def shuffle(index):
        return hl.unsafe_promise_clamped(shuffled[index], 0, 255)

    for octave in range(constants.OCTAVES):
        px, py = number(x + 1) * number(2**octave / 64), number(y + 1) * number(2**octave / 64)
        u, v = px - hl.floor(px), py - hl.floor(py)
        u, v = u * u * (3 - 2 * u), v * v * (3 - 2 * v)
        left, top = hl.i32(hl.floor(px)) % 256, hl.i32(hl.floor(py)) % 256
        near, far = shuffle(left) + top, shuffle(left + 1) + top
        a, b, c, d = (levels[shuffle(place)] for place in (near, far, near + 1, far + 1))
        upper, lower = a + u * (b - a), c + u * (d - c)
        height = height + number(0.5**octave) * (upper + v * (lower - upper))
    return over_rows(height, out)


def hashing(_real, keys, out):
    def word(bits):
        return (hl.u32(bits >> 16) << 16) | hl.u32(bits & 0xFFFF)

    return realizing(mapping(formulas.mix(hl.Buffer(keys)[x], word), out, vectors=4), out)


def convolve(_real, image, weights, out):
    padded, taps = hl.BoundaryConditions.constant_exterior(hl.Buffer(image), hl.f32(0)), hl.Buffer(weights)
    middle = len(weights) // 2
    terms = (taps[j, i] * padded[x + middle - j, y + middle - i] for i, j in numpy.ndindex(weights.shape))
    return over_rows(sum(terms), out)
