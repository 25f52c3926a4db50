"""bench/simulations.lua in Warp: `wp.Tape`, with arrays for each step, since none may be overwritten.

On a GPU the launches are captured in a graph, as in Warp's examples. On a CPU, Warp uses one core.
"""

import math

import numpy
import warp as wp
from setting import IS_FAST, ON_GPU

VERSION = wp.config.version
wp.set_module_options({"fast_math": IS_FAST})
wp.set_device("cuda" if ON_GPU else "cpu")

Floats, Vectors, Matrices = wp.array(dtype=float), wp.array(dtype=wp.vec2), wp.array(dtype=wp.mat22)
FloatGrid, VectorGrid = wp.array2d(dtype=float), wp.array2d(dtype=wp.vec2)
# Each thread adds its share of a parameter's gradient to one cell, which in float32 would end some percent off.
Parameter = wp.array(dtype=wp.float64)
WALL, GRAVITY = wp.constant(3), wp.constant(-9.8)


def download(result):
    """A grid has a border of zeros."""
    return result.numpy()[1:-1, 1:-1] if result.ndim == 2 else result.numpy()


def wait(_results):
    wp.synchronize()


@wp.kernel
def diffuse(u: FloatGrid, rate: Parameter, after: FloatGrid):
    i, j = wp.tid()
    around = u[i, j + 1] + u[i + 2, j + 1] + u[i + 1, j] + u[i + 1, j + 2]
    v = u[i + 1, j + 1]
    after[i + 1, j + 1] = v + float(rate[0]) * (around - 4.0 * v)


@wp.kernel
def measure_heat(u: FloatGrid, share: float, loss: Floats):
    i, j = wp.tid()
    wp.atomic_add(loss, 0, u[i, j] * u[i, j] * share)


def heat(first, steps, rate, loss):
    u = [wp.array(numpy.pad(first, 1), dtype=float, requires_grad=True)]
    u += [wp.zeros_like(u[0]) for _ in range(steps)]

    def simulate():
        for t in range(steps):
            wp.launch(diffuse, first.shape, [u[t], rate], [u[t + 1]])
        wp.launch(measure_heat, u[0].shape, [u[steps], 1 / first.size], [loss])

    return [], simulate, u[0]


@wp.func
def spline(f: float):
    return wp.vec3((1.5 - f) * (1.5 - f) / 2.0, 0.75 - (f - 1.0) * (f - 1.0), (f - 0.5) * (f - 0.5) / 2.0)


@wp.kernel
def scatter(
    at: Vectors,
    speed: Vectors,
    affine: Matrices,
    volume: Floats,
    stiffness: Parameter,
    cells: float,
    dt: float,
    flow: VectorGrid,
    mass: FloatGrid,
):
    p = wp.tid()
    place, v = at[p] * cells, speed[p]
    x, y = int(place[0] - 0.5), int(place[1] - 0.5)
    f = place - wp.vec2(float(x), float(y))
    along_x, along_y = spline(f[0]), spline(f[1])
    pressure = 4.0 * dt * cells * cells * float(stiffness[0]) * (1.0 - volume[p])
    stress = affine[p] + wp.mat22(pressure, 0.0, 0.0, pressure)
    for i in range(3):
        for j in range(3):
            weight, offset = along_x[i] * along_y[j], (wp.vec2(float(i), float(j)) - f) / cells
            wp.atomic_add(flow, x + i, y + j, (v + stress * offset) * weight)
            wp.atomic_add(mass, x + i, y + j, weight)


@wp.func
def stopped(v: float, node: int, cells: int):
    return wp.where((node < WALL and v < 0.0) or (node >= cells - WALL and v > 0.0), 0.0, v)


@wp.kernel
def push(flow: VectorGrid, mass: FloatGrid, dt: float, pushed: VectorGrid):
    i, j = wp.tid()
    if mass[i, j] > 0.0:
        v = flow[i, j] / mass[i, j] + wp.vec2(0.0, GRAVITY * dt)
        pushed[i, j] = wp.vec2(stopped(v[0], i, mass.shape[0]), stopped(v[1], j, mass.shape[1]))


@wp.kernel
def gather(
    at: Vectors,
    volume: Floats,
    pushed: VectorGrid,
    cells: float,
    dt: float,
    next_at: Vectors,
    next_speed: Vectors,
    next_affine: Matrices,
    next_volume: Floats,
):
    p = wp.tid()
    place = at[p] * cells
    x, y = int(place[0] - 0.5), int(place[1] - 0.5)
    f = place - wp.vec2(float(x), float(y))
    along_x, along_y = spline(f[0]), spline(f[1])
    v, slope = wp.vec2(0.0), wp.mat22(0.0)
    for i in range(3):
        for j in range(3):
            share = pushed[x + i, y + j] * (along_x[i] * along_y[j])
            v = v + share
            slope = slope + wp.outer(share, (wp.vec2(float(i), float(j)) - f) * (4.0 * cells))
    next_at[p] = at[p] + v * dt
    next_speed[p] = v
    next_affine[p] = slope
    next_volume[p] = volume[p] * (1.0 + dt * wp.trace(slope))


@wp.kernel
def measure_fluid(speed: Vectors, share: float, loss: Floats):
    wp.atomic_add(loss, 0, wp.length_sq(speed[wp.tid()]) * share)


def fluid(first_speeds, steps, stiffness, loss, places):
    count = len(places)
    cells = math.isqrt(count)
    dt = 0.025 / cells
    first = (places, wp.vec2), (first_speeds, wp.vec2), (numpy.zeros((count, 2, 2)), wp.mat22), ([1.0] * count, float)
    states = [[wp.array(values, dtype=dtype, requires_grad=True) for values, dtype in first]]
    states += [[wp.zeros_like(array) for array in states[0]] for _ in range(steps)]
    flows, masses, pushes = (
        [wp.zeros((cells, cells), dtype=dtype, requires_grad=True) for _ in range(steps)]
        for dtype in (wp.vec2, float, wp.vec2)
    )

    def simulate():
        for t in range(steps):
            at, _, _, volume = states[t]
            wp.launch(scatter, count, [*states[t], stiffness, float(cells), dt], [flows[t], masses[t]])
            wp.launch(push, (cells, cells), [flows[t], masses[t], dt], [pushes[t]])
            wp.launch(gather, count, [at, volume, pushes[t], float(cells), dt], states[t + 1])
        wp.launch(measure_fluid, count, [states[steps][1], 1 / count], [loss])

    return flows + masses, simulate, states[0][1]


def row(simulation, has_gradient):
    """A simulation gives the arrays that it accumulates into, its steps, and the array that it starts from."""

    def prepare(_real, array, number, steps, *constants):
        parameter = wp.array(number, dtype=wp.float64, requires_grad=True)
        loss = wp.zeros(1, float, requires_grad=True)
        sums, simulate, first = simulation(array, int(steps[0]), parameter, loss, *constants)
        results, tape = [loss, first.grad, parameter.grad] if has_gradient else [loss], wp.Tape()

        def work():
            for total in [*sums, loss]:
                total.zero_()
            if has_gradient:
                tape.reset()
                with tape:
                    simulate()
                tape.backward(loss)
            else:
                simulate()
            return results

        if not ON_GPU:
            return work
        work()
        with wp.ScopedCapture() as capture:
            work()
        # The graph does not keep the arrays alive, and `work` does.
        return lambda _work=work: wp.capture_launch(capture.graph) or results

    return prepare


heat_value, heat_gradient = row(heat, False), row(heat, True)
fluid_value, fluid_gradient = row(fluid, False), row(fluid, True)
