"""Dr.Jit: arithmetic on flat arrays, which it traces at each run and fuses into a cached kernel."""

import importlib
from types import SimpleNamespace

import constants
import drjit as dr
import formulas
import numpy
from setting import IS_FAST, ON_GPU

VERSION = dr.__version__
types = importlib.import_module("drjit.cuda" if ON_GPU else "drjit.llvm")
TYPES = {"float32": "Float", "float64": "Float64", "int32": "Int", "uint32": "UInt", "uint8": "UInt8"}
Int, UInt = types.Int, types.UInt
dr.set_flag(dr.JitFlag.FastMath, IS_FAST)
xp = SimpleNamespace(abs=abs, cos=dr.cos, exp=dr.exp, log=dr.log, sqrt=dr.sqrt, where=dr.select)
# LLVM 15 aborts on Dr.Jit's own maximum of floats.
xp.maximum = lambda a, b: dr.select(a > b, a, b)


def type_of(dtype):
    return getattr(types, TYPES[numpy.dtype(dtype).name])


def upload(array):
    return type_of(array.dtype)(array.ravel())


def submit(results):
    dr.eval(results)


def wait(_results):
    dr.sync_thread()


def at(array, index, active=True):
    return dr.gather(type(array), array, index, active)


def grid(real, count):
    size, index = round(count**0.5), dr.arange(UInt, count)
    return size, type_of(real)(index // size + 1), type_of(real)(index % size + 1)


def saxpy(_real, x, y, _z):
    return lambda: [constants.SCALE * x + y]


def blackscholes(_real, spot, strike, years, _calls, _puts):
    return lambda: formulas.blackscholes(xp, spot, strike, years)


def mandelbrot(real, counts):
    def run():
        size, row, column = grid(real, len(counts))
        cx, cy = column * (3 / size) - 2.25, row * (3 / size) - 1.5
        return dr.while_loop(
            (0 * cx, 0 * cy, dr.zeros(Int, len(counts))),
            lambda x, y, steps: (steps < constants.STEPS) & (x * x + y * y <= 4),
            lambda x, y, steps: (x * x - y * y + cx, 2 * x * y + cy, steps + 1),
        )[2:]

    return run


def nbody(_real, x, y, z, mass, *_accelerations):
    def attract(j, sx, sy, sz):
        dx, dy, dz = at(x, j) - x, at(y, j) - y, at(z, j) - z
        squared = dx * dx + dy * dy + dz * dz + constants.SOFTENING
        pull = at(mass, j) / (squared * dr.sqrt(squared))
        return j + 1, sx + dx * pull, sy + dy * pull, sz + dz * pull

    return lambda: dr.while_loop((UInt(0), 0 * x, 0 * x, 0 * x), lambda j, *_: j < len(x), attract)[1:]


def interior(count, size, steps):
    """Each element's index, and whether it lies off the border along each step."""
    index, inside = dr.arange(UInt, count), True
    for step in steps:
        inside &= index // step % size - 1 < size - 2
    return index, inside


def stencil(u, rank):
    size = round(len(u) ** (1 / rank))
    steps = [size**power for power in range(rank)]
    index, inside = interior(len(u), size, steps)
    around = sum(at(u, index - step, inside) + at(u, index + step, inside) for step in steps)
    return [dr.select(inside, u + constants.DIFFUSION * (around - 2 * rank * u), u)]


def stencil2d(_real, u, _out):
    return lambda: stencil(u, 2)


def stencil3d(_real, u, _out):
    return lambda: stencil(u, 3)


def blur(_real, image, _out):
    size = round((len(image) / 3) ** 0.5)

    def run():
        index, inside = interior(len(image), size, [3, 3 * size])
        corner, weighted = index - 3 * size - 3, 8
        for down, across in numpy.ndindex(3, 3):
            weight = (1 + down % 2) * (1 + across % 2)
            weighted += weight * UInt(at(image, corner + 3 * (down * size + across), inside))
        return [dr.select(inside, types.UInt8(weighted >> 4), image)]

    return run


def raytracer(real, spheres, out):
    number, vector = type_of(real), types.Array3f if real is numpy.float32 else types.Array3f64
    scene = spheres.numpy().reshape(-1, 5).tolist()

    def nearest(origin, direction):
        distance, hit = number(constants.FAR), Int(-1)
        for index, (*centre, radius, _) in enumerate(scene):
            to_centre = vector(centre) - origin
            along = dr.dot(to_centre, direction)
            square = along * along - dr.dot(to_centre, to_centre) + radius * radius
            entry = along - dr.sqrt(square)
            is_nearer = (square > 0) & (entry > 0) & (entry < distance)
            distance, hit = dr.select(is_nearer, entry, distance), dr.select(is_nearer, index, hit)
        return distance, hit

    def bounce(origin, direction, light, weight):
        distance, hit = nearest(origin, direction)
        *centre, radius, brightness = (at(spheres, 5 * hit + field, hit >= 0) for field in range(5))
        point = origin + distance * direction
        normal = (point - vector(centre)) / radius
        lifted, facing = point + constants.LIFT * normal, dr.dot(normal, vector(constants.LIGHT))
        is_lit = (facing > 0) & (nearest(lifted, vector(constants.LIGHT))[1] < 0)
        gain = dr.select(hit < 0, 0.5 + 0.3 * direction.y, dr.select(is_lit, brightness * facing, 0))
        turned = direction - 2 * dr.dot(direction, normal) * normal
        return lifted, turned, light + weight * gain, dr.select(hit < 0, 0, 0.5 * weight)

    def run():
        size, row, column = grid(real, len(out))
        direction = dr.normalize(vector(column * (2 / size) - 1, 1 - row * (2 / size), 1))
        state = 0 * direction, direction, 0 * row, 0 * row + 1
        return [dr.while_loop(state, lambda *state: state[3] > 0.5**constants.BOUNCES, bounce)[2]]

    return run


def noise(real, order, heights, out):
    def run():
        _, row, column = grid(real, len(out))
        height = 0
        for octave in range(constants.OCTAVES):
            x, y = column * (2**octave / 64), row * (2**octave / 64)
            left, top = dr.floor(x), dr.floor(y)
            u, v = x - left, y - top
            u, v = u * u * (3 - 2 * u), v * v * (3 - 2 * v)
            i, j = Int(left) & 255, Int(top) & 255
            near, far = at(order, i) + j, at(order, i + 1) + j
            a, b, c, d = (at(heights, at(order, place)) for place in (near, far, near + 1, far + 1))
            upper, lower = a + u * (b - a), c + u * (d - c)
            height += 0.5**octave * (upper + v * (lower - upper))
        return [height]

    return run


def hashing(_real, keys, _out):
    return lambda: [formulas.mix(keys, UInt)]


def montecarlo(real, paths, _out):
    count = paths[0]

    def run():
        generator = types.PCG32(count)
        draw = generator.next_float32 if real is numpy.float32 else generator.next_float64
        return [dr.mean(formulas.payoff(xp, draw(), draw()))]

    return run


def histogram(_real, values, _out):
    def run():
        counts = dr.zeros(UInt, constants.BINS)
        dr.scatter_add(
            counts, 1, dr.minimum(UInt(values * constants.BINS), constants.BINS - 1), (values >= 0) & (values <= 1)
        )
        return [counts]

    return run


def total(_real, values, _out):
    return lambda: [dr.sum(values)]


def scan(_real, values, _out):
    return lambda: [dr.cumsum(values)]


def sort(_real, values, _out):
    return lambda: [dr.sort(values)]
