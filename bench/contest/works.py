"""The rows of the contest: their sizes, their data, and what each must move or compute."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy

# bench/formulas.lua, with_gpu.lua, with_ffi.lua and elements.h have the same numbers.
SCALE = 2.5
RATE, VOLATILITY = 0.02, 0.3
STEPS = 256
SOFTENING = 0.01
DIFFUSION = 0.1
BOUNCES, LIFT, FAR = 3, 0.01, 1e9
LIGHT = (-0.48, 0.8, -0.36)
OCTAVES = 4
ROUNDS = 4
SPOT, STRIKE = 100.0, 105.0
BINS = 256

# x, y, z, radius and brightness. The first is the floor.
SPHERES = [
    (0, -101, 4, 100, 0.5),
    (0, 0, 4, 1, 0.9),
    (-2.1, -0.2, 4.5, 0.8, 0.7),
    (2.2, -0.1, 5, 0.9, 0.6),
    (-0.9, -0.7, 2.4, 0.3, 0.8),
    (1.0, -0.6, 2.6, 0.4, 0.4),
    (0.5, 1.8, 6, 0.7, 0.3),
    (-2.5, 1.5, 7, 1.1, 0.5),
]

Arrays = list[numpy.ndarray]


@dataclass(frozen=True)
class Work:
    """A row's function gets its inputs and then its outputs. Library calls have no outputs, and return a result."""

    name: str
    title: str  # {} stands for the size
    sizes: tuple[int, int, int]  # to check results, for a CPU, and for a GPU
    data: Callable[[int, type], tuple[Arrays, Arrays]]
    tolerance: float = 1e-4  # in float32, relative to the greatest value of a result
    outliers: float = 0  # the share of elements that rounding may send another way
    operations: Callable[[int, Arrays], float] | None = None  # unless memory is what limits the speed
    dtypes: tuple[str, ...] = ("float32", "float64")
    is_library_call: bool = False
    is_random: bool = False


def uniform(seed: int, shape: int | tuple[int, ...], low: float, high: float, real: type) -> numpy.ndarray:
    return (low + (high - low) * numpy.random.default_rng(seed).random(shape, numpy.float32)).astype(real)


def vectors(ranges: list[tuple[float, float]], outputs: int) -> Callable[[int, type], tuple[Arrays, Arrays]]:
    def data(size, real):
        inputs = [uniform(seed, size, low, high, real) for seed, (low, high) in enumerate(ranges)]
        return inputs, [numpy.zeros(size, real) for _ in range(outputs)]

    return data


def picture(inputs: Callable[[type], Arrays], dtype: str | None = None) -> Callable[[int, type], tuple[Arrays, Arrays]]:
    return lambda size, real: (inputs(real), [numpy.zeros((size, size), dtype or real)])


def bordered(values: numpy.ndarray) -> tuple[Arrays, Arrays]:
    """The output starts as a copy, so a contender need only write the interior."""
    return [values], [values.copy()]


def noise_tables(real: type) -> Arrays:
    order = numpy.random.default_rng(1).permutation(256).astype(numpy.int32)
    return [numpy.concatenate([order, order]), uniform(2, 256, 0, 1, real)]


def hash_data(size: int, _real: type) -> tuple[Arrays, Arrays]:
    return [numpy.random.default_rng(1).integers(0, 2**32, size, numpy.uint32)], [numpy.zeros(size, numpy.uint32)]


WORKS = [
    Work("saxpy", "`z = a * x + y`, {} elements", (3000, 2**24, 2**26), vectors([(0, 1), (0, 1)], 1)),
    Work(
        "blackscholes",
        "calls and puts of {} options",
        (500, 2**22, 2**25),
        vectors([(5, 37), (1, 65), (0.25, 8.25)], 2),
        operations=lambda size, _: 60 * size,
    ),
    Work(
        "mandelbrot",
        "{0} x {0} points, up to 256 steps",
        (32, 1024, 4096),
        picture(lambda _: [], "int32"),
        tolerance=0,
        outliers=0.01,
        operations=lambda _, results: 8.0 * results[0].sum(),
    ),
    Work(
        "nbody",
        "all pairs of {} bodies",
        (64, 4096, 32768),
        vectors([(-1, 1), (-1, 1), (-1, 1), (0, 1)], 3),
        operations=lambda size, _: 18 * size**2,
    ),
    Work(
        "stencil2d",
        "5 points, {0} x {0}",
        (50, 4096, 8192),
        lambda size, real: bordered(uniform(1, (size, size), 0, 1, real)),
    ),
    Work(
        "stencil3d",
        "7 points, {0} x {0} x {0}",
        (20, 256, 400),
        lambda size, real: bordered(uniform(1, (size, size, size), 0, 1, real)),
    ),
    Work(
        "blur",
        "3 x 3 weights, {0} x {0} RGB pixels",
        (40, 2048, 8192),
        lambda size, _: bordered(numpy.random.default_rng(1).integers(0, 256, (size, size, 3), numpy.uint8)),
        tolerance=0,
        operations=lambda size, _: 3 * 15 * size**2,
        dtypes=("uint8",),
    ),
    Work(
        "raytracer",
        "8 spheres, shadows, 3 bounces, {0} x {0}",
        (32, 1024, 4096),
        picture(lambda real: [numpy.array(SPHERES, real)]),
        tolerance=0.01,
        outliers=0.01,
        operations=lambda size, _: 400 * size**2,
    ),
    Work(
        "noise",
        "4 octaves from two tables, {0} x {0}",
        (40, 2048, 8192),
        picture(noise_tables),
        operations=lambda size, _: 30 * OCTAVES * size**2,
    ),
    Work(
        "hashing",
        "4 rounds of Jenkins's mix, {} keys",
        (1000, 2**23, 2**26),
        hash_data,
        tolerance=0,
        operations=lambda size, _: 18 * ROUNDS * size,
        dtypes=("uint32",),
    ),
    Work(
        "montecarlo",
        "the mean payoff of {} paths",
        (20000, 2**22, 2**26),
        lambda size, _: ([numpy.array([size], numpy.int32)], []),
        operations=lambda size, _: 30 * size,
        is_random=True,
    ),
    Work("histogram", "256 bins, {} elements", (3000, 2**24, 2**26), vectors([(0, 1)], 0), 0, is_library_call=True),
    Work(
        "total", "the sum of {} elements", (3000, 2**24, 2**26), vectors([(-0.48, 0.52)], 0), 1e-3, is_library_call=True
    ),
    Work("scan", "{} elements", (3000, 2**24, 2**26), vectors([(-0.48, 0.52)], 0), 1e-3, is_library_call=True),
    Work("sort", "{} elements", (3000, 2**22, 2**25), vectors([(0, 1)], 0), 0, is_library_call=True),
]

# What the rows are given as shares of. Only some contenders have these.
COPY = Work("copy", "{} elements", (3000, 2**24, 2**26), vectors([(0, 1)], 1), 0, dtypes=("float32",))
PEAK_CHAINS, PEAK_STEPS = 10, 256
PEAK = Work(
    "peak",
    "chains of multiplications and additions, {} elements",
    (64, 2**18, 2**23),
    vectors([(0, 1)], 1),
    operations=lambda size, _: 2 * PEAK_CHAINS * PEAK_STEPS * size,
)
