"""bench/simulations.lua in Taichi: `ti.ad.Tape`, over fields with a dimension for time, since none may be overwritten.

A result is a function that reads it, so that no copy to the host is timed.
"""

import math

import numpy
import taichi as ti
import taichi.math as tm
import with_taichi
from setting import IS_FAST, ON_GPU

VERSION, wait = with_taichi.VERSION, with_taichi.wait


def download(result):
    return result()


def heat(first, steps, rate, loss):
    side = len(first)
    u = ti.field(float, (steps + 1, side + 2, side + 2), needs_grad=True)
    u.from_numpy(numpy.pad(first[None], ((0, steps), (1, 1), (1, 1))))

    @ti.kernel
    def step(t: int):
        for i, j in ti.ndrange((1, side + 1), (1, side + 1)):
            around = u[t, i - 1, j] + u[t, i + 1, j] + u[t, i, j - 1] + u[t, i, j + 1]
            u[t + 1, i, j] = u[t, i, j] + rate[None] * (around - 4 * u[t, i, j])

    @ti.kernel
    def measure():
        for i, j in ti.ndrange((1, side + 1), (1, side + 1)):
            loss[None] += u[steps, i, j] ** 2 / side**2

    def simulate():
        for t in range(steps):
            step(t)
        measure()

    return [], simulate, lambda: u.grad.to_numpy()[0, 1:-1, 1:-1]


def fluid(first_speeds, steps, stiffness, loss, places):
    count = len(places)
    cells = math.isqrt(count)
    dt, gravity, wall = 0.025 / cells, -9.8, 3
    at, speed = (ti.Vector.field(2, float, (steps + 1, count), needs_grad=True) for _ in range(2))
    affine = ti.Matrix.field(2, 2, float, (steps + 1, count), needs_grad=True)
    volume = ti.field(float, (steps + 1, count), needs_grad=True)
    flow, pushed = (ti.Vector.field(2, float, (steps, cells, cells), needs_grad=True) for _ in range(2))
    mass = ti.field(float, (steps, cells, cells), needs_grad=True)
    for field, first in ((at, places), (speed, first_speeds)):
        field.from_numpy(numpy.pad(first[None], ((0, steps), (0, 0), (0, 0))))
    volume.fill(1)

    @ti.func
    def spline(t, p):
        corner = ti.cast(at[t, p] * cells - 0.5, int)
        f = at[t, p] * cells - corner
        return corner, f, ti.Matrix.rows([(1.5 - f) ** 2 / 2, 0.75 - (f - 1) ** 2, (f - 0.5) ** 2 / 2])

    @ti.kernel
    def scatter(t: int):
        for p in range(count):
            corner, f, weights = spline(t, p)
            pressure = 4 * dt * cells * cells * stiffness[None] * (1 - volume[t, p])
            stress = affine[t, p] + ti.Matrix.identity(float, 2) * pressure
            for i, j in ti.static(ti.ndrange(3, 3)):
                weight, offset = weights[i, 0] * weights[j, 1], (tm.vec2(i, j) - f) / cells
                flow[t, corner.x + i, corner.y + j] += (speed[t, p] + stress @ offset) * weight
                mass[t, corner.x + i, corner.y + j] += weight

    @ti.kernel
    def push(t: int):
        for i, j in ti.ndrange(cells, cells):
            if mass[t, i, j] > 0:
                v = flow[t, i, j] / mass[t, i, j] + tm.vec2(0, gravity * dt)
                x = ti.select((i < wall and v.x < 0) or (i >= cells - wall and v.x > 0), 0.0, v.x)
                y = ti.select((j < wall and v.y < 0) or (j >= cells - wall and v.y > 0), 0.0, v.y)
                pushed[t, i, j] = tm.vec2(x, y)

    @ti.kernel
    def gather(t: int):
        for p in range(count):
            corner, f, weights = spline(t, p)
            v, slope = tm.vec2(0), ti.Matrix.zero(float, 2, 2)
            for i, j in ti.static(ti.ndrange(3, 3)):
                weight, offset = weights[i, 0] * weights[j, 1], (tm.vec2(i, j) - f) / cells
                node = pushed[t, corner.x + i, corner.y + j]
                v += node * weight
                slope += node.outer_product(offset) * (4 * cells * cells * weight)
            at[t + 1, p], speed[t + 1, p], affine[t + 1, p] = at[t, p] + v * dt, v, slope
            volume[t + 1, p] = volume[t, p] * (1 + dt * slope.trace())

    @ti.kernel
    def measure():
        for p in range(count):
            loss[None] += speed[steps, p].norm_sqr() / count

    def simulate():
        for t in range(steps):
            scatter(t)
            push(t)
            gather(t)
        measure()

    return [flow, mass], simulate, lambda: speed.grad.to_numpy()[0]


def row(simulation, has_gradient):
    """A simulation gives the fields that it accumulates into, its steps, and the reader of its array's gradient."""

    def prepare(_real, array, number, steps, *constants):
        arch, is_fast = ti.gpu if ON_GPU else ti.cpu, IS_FAST or not ON_GPU
        ti.init(arch, default_fp=ti.f32, fast_math=is_fast, enable_fallback=False, log_level=ti.ERROR)
        parameter, loss = (ti.field(float, (), needs_grad=True) for _ in range(2))
        sums, simulate, by_array = simulation(array, int(steps[0]), parameter, loss, *constants)
        parameter[None] = number[0]

        def run():
            for field in [*sums, loss]:
                field.fill(0)
            if not has_gradient:
                simulate()
                return [loss.to_numpy]
            with ti.ad.Tape(loss):
                simulate()
            return [loss.to_numpy, by_array, parameter.grad.to_numpy]

        return run

    return prepare


heat_value, heat_gradient = row(heat, False), row(heat, True)
fluid_value, fluid_gradient = row(fluid, False), row(fluid, True)
