"""The rows as whole-array arithmetic, for NumPy, JAX and PyTorch. `xp` is the library, and `real` its float type."""

import math

from constants import BOUNCES, DIFFUSION, FAR, LIFT, LIGHT, OCTAVES, RATE, ROUNDS, SOFTENING, SPOT, STRIKE, VOLATILITY


def normal_cdf(xp, d):
    k = 1 / (1 + 0.2316419 * xp.abs(d))
    series = k * (0.31938153 + k * (-0.356563782 + k * (1.781477937 + k * (-1.821255978 + k * 1.330274429))))
    tail = 0.3989422804 * xp.exp(-0.5 * d * d) * series
    return xp.where(d > 0, 1 - tail, tail)


def blackscholes(xp, spot, strike, years):
    spread = VOLATILITY * xp.sqrt(years)
    d1 = (xp.log(spot / strike) + (RATE + 0.5 * VOLATILITY * VOLATILITY) * years) / spread
    discounted = strike * xp.exp(-RATE * years)
    call = spot * normal_cdf(xp, d1) - discounted * normal_cdf(xp, d1 - spread)
    return [call, call - spot + discounted]


def grid(xp, real, size):
    """The rows and the columns of a picture, from 1."""
    steps = xp.arange(1, size + 1, dtype=real)
    return xp.meshgrid(steps, steps, indexing="ij")


def nbody(xp, x, y, z, mass, pulled=slice(None)):
    dx, dy, dz = (axis - axis[pulled, None] for axis in (x, y, z))
    squared = dx * dx + dy * dy + dz * dz + SOFTENING
    pull = mass / (squared * xp.sqrt(squared))
    return [(distance * pull).sum(axis=1) for distance in (dx, dy, dz)]


def stencil2d(u):
    here = u[1:-1, 1:-1]
    return here + DIFFUSION * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * here)


def stencil3d(u):
    here = u[1:-1, 1:-1, 1:-1]
    around = u[:-2, 1:-1, 1:-1] + u[2:, 1:-1, 1:-1] + u[1:-1, :-2, 1:-1] + u[1:-1, 2:, 1:-1]
    return here + DIFFUSION * (around + u[1:-1, 1:-1, :-2] + u[1:-1, 1:-1, 2:] - 6 * here)


def blur(xp, image):
    wide = xp.astype(image, xp.uint16)
    across = wide[:, :-2] + 2 * wide[:, 1:-1] + wide[:, 2:]
    return xp.astype((across[:-2] + 2 * across[1:-1] + across[2:] + 8) >> 4, xp.uint8)


def dot(a, b):
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def nearest(xp, spheres, origin, direction):
    distance, hit = xp.full_like(origin[0], FAR), xp.full(origin[0].shape, -1, xp.int32)
    for index in range(len(spheres)):
        to_centre = [spheres[index, axis] - origin[axis] for axis in range(3)]
        along = dot(to_centre, direction)
        square = along * along - dot(to_centre, to_centre) + spheres[index, 3] * spheres[index, 3]
        entry = along - xp.sqrt(xp.maximum(square, 0))
        is_nearer = (square > 0) & (entry > 0) & (entry < distance)
        distance, hit = xp.where(is_nearer, entry, distance), xp.where(is_nearer, index, hit)
    return distance, hit


def raytracer(xp, spheres, size):
    row, column = grid(xp, spheres.dtype, size)
    x, y = column * (2 / size) - 1, 1 - row * (2 / size)
    length = xp.sqrt(x * x + y * y + 1)
    origin, direction = [xp.zeros_like(x)] * 3, [x / length, y / length, 1 / length]
    light, weight = xp.zeros_like(x), xp.ones_like(x)
    for _ in range(BOUNCES):
        distance, hit = nearest(xp, spheres, origin, direction)
        light = light + xp.where(hit < 0, weight * (0.5 + 0.3 * direction[1]), 0)
        weight, distance = xp.where(hit < 0, 0, weight), xp.where(hit < 0, 0, distance)
        point = [origin[axis] + distance * direction[axis] for axis in range(3)]
        normal = [xp.where(hit < 0, 0, (point[axis] - spheres[hit, axis]) / spheres[hit, 3]) for axis in range(3)]
        origin = [point[axis] + LIFT * normal[axis] for axis in range(3)]
        facing = dot(normal, LIGHT)
        is_lit = (facing > 0) & (nearest(xp, spheres, origin, LIGHT)[1] < 0)
        light = light + xp.where(is_lit, weight * spheres[hit, 4] * facing, 0)
        turn = 2 * dot(direction, normal)
        direction, weight = [direction[axis] - turn * normal[axis] for axis in range(3)], 0.5 * weight
    return light


def noise(xp, order, heights, size):
    row, column = grid(xp, heights.dtype, size)
    total = 0
    for octave in range(OCTAVES):
        x, y = column * (2**octave / 64), row * (2**octave / 64)
        left, top = xp.floor(x), xp.floor(y)
        u, v = x - left, y - top
        u, v = u * u * (3 - 2 * u), v * v * (3 - 2 * v)
        i, j = xp.astype(left, xp.int32) & 255, xp.astype(top, xp.int32) & 255
        near, far = order[i] + j, order[i + 1] + j
        a, b, c, d = (heights[order[at]] for at in (near, far, near + 1, far + 1))
        upper, lower = a + u * (b - a), c + u * (d - c)
        total = total + 0.5**octave * (upper + v * (lower - upper))
    return total


def mix(a, word):
    """`word` makes a constant of 32 bits."""
    for _ in range(ROUNDS):
        a = a + word(0x7ED55D16) + (a << 12)
        a = a ^ word(0xC761C23C) ^ (a >> 19)
        a = a + word(0x165667B1) + (a << 5)
        a = (a + word(0xD3A2646C)) ^ (a << 9)
        a = a + word(0xFD7046C5) + (a << 3)
        a = a ^ word(0xB55A4F09) ^ (a >> 16)
    return a


def payoff(xp, first, second):
    """Of two uniform numbers."""
    normal = xp.sqrt(-2 * xp.log(1 - first)) * xp.cos(2 * math.pi * second)
    return xp.maximum(SPOT * xp.exp(RATE - 0.5 * VOLATILITY * VOLATILITY + VOLATILITY * normal) - STRIKE, 0)
