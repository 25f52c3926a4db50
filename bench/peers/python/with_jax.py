"""JAX: whole-array arithmetic under `jit`, which fuses it."""

import constants
import formulas
import jax
import jax.numpy as xp
from setting import IS_FAST, ON_GPU, add_to_environment

add_to_environment("XLA_FLAGS", "--xla_cpu_enable_fast_math=true" if IS_FAST else "")
add_to_environment("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
jax.config.update("jax_platforms", "cuda" if ON_GPU else "cpu")
jax.config.update("jax_enable_x64", True)

VERSION = jax.__version__
upload, wait = jax.device_put, jax.block_until_ready


def compiled(function, *inputs):
    jitted = jax.jit(function)
    return lambda: jitted(*inputs)


def compiled_into(out, function, *inputs):
    """`function` gets the last result first, whose memory is donated to the next."""
    jitted, last = jax.jit(function, donate_argnums=0, keep_unused=True), [out]

    def run():
        last[0] = jitted(last[0], *inputs)
        return last

    return run


def saxpy(_real, x, y, z):
    return compiled_into(z, lambda _, x, y: constants.SCALE * x + y, x, y)


def blackscholes(_real, spot, strike, years, _calls, _puts):
    return compiled(lambda *inputs: formulas.blackscholes(xp, *inputs), spot, strike, years)


def mandelbrot(real, counts):
    size = len(counts)

    def escape(cx, cy):
        def step(state):
            x, y, count = state
            return x * x - y * y + cx, 2 * x * y + cy, count + 1

        def goes_on(state):
            x, y, count = state
            return (count < constants.STEPS) & (x * x + y * y <= 4)

        return jax.lax.while_loop(goes_on, step, (real(0), real(0), xp.int32(0)))[2]

    def draw(row, column):
        points = column * (3 / size) - 2.25, row * (3 / size) - 1.5
        if ON_GPU:
            return [jax.vmap(jax.vmap(escape))(*points)]
        # A row at a time stays in the cache, and stops when all its points have escaped.
        return [jax.lax.map(lambda line: jax.vmap(escape)(*line), points)]

    return compiled(draw, *formulas.grid(xp, real, size))


def nbody(_real, x, y, z, mass, *_accelerations):
    return compiled(lambda *inputs: formulas.nbody(xp, *inputs), x, y, z, mass)


def stencil2d(_real, u, out):
    return compiled_into(out, lambda last, u: last.at[1:-1, 1:-1].set(formulas.stencil2d(u)), u)


def stencil3d(_real, u, out):
    return compiled_into(out, lambda last, u: last.at[1:-1, 1:-1, 1:-1].set(formulas.stencil3d(u)), u)


def blur(_real, image, out):
    return compiled_into(out, lambda last, image: last.at[1:-1, 1:-1].set(formulas.blur(xp, image)), image)


def raytracer(_real, spheres, out):
    return compiled(lambda spheres: [formulas.raytracer(xp, spheres, len(out))], spheres)


def noise(_real, order, heights, out):
    return compiled(lambda *tables: [formulas.noise(xp, *tables, len(out))], order, heights)


def hashing(_real, keys, out):
    return compiled_into(out, lambda _, keys: formulas.mix(keys, xp.uint32), keys)


def montecarlo(real, paths, _out):
    shape = (2, int(paths[0]))
    return compiled(lambda key: [formulas.payoff(xp, *jax.random.uniform(key, shape, real)).mean()], jax.random.key(1))


def histogram(_real, values, _out):
    return compiled(
        lambda values: [xp.bincount((values * constants.BINS).astype(xp.int32), length=constants.BINS)], values
    )


def total(_real, values, _out):
    return compiled(lambda values: [values.sum()], values)


def scan(_real, values, _out):
    return compiled(lambda values: [values.cumsum()], values)


def sort(_real, values, _out):
    """On a CPU its users call NumPy's, which is many times faster."""
    return compiled(lambda values: [xp.sort(values, stable=False)], values) if ON_GPU else None
