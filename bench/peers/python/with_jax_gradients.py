"""bench/simulations.lua in JAX: `jit` of `value_and_grad`, with the steps in a `scan`."""

import math

import jax
import jax.numpy as xp
import with_jax

jax.config.update("jax_enable_x64", False)

VERSION, upload, wait = with_jax.VERSION, with_jax.upload, with_jax.wait


def heat(steps):
    def loss(first, rate):
        def step(u, _):
            padded = xp.pad(u, 1)
            around = padded[:-2, 1:-1] + padded[2:, 1:-1] + padded[1:-1, :-2] + padded[1:-1, 2:]
            return u + rate * (around - 4 * u), None

        return xp.mean(jax.lax.scan(step, first, length=steps)[0] ** 2)

    return loss


def fluid(steps, places):
    count = len(places)
    cells = math.isqrt(count)
    dt, gravity, wall = 0.025 / cells, xp.array([0, -9.8]), 3
    shifts = xp.array([(i, j) for i in range(3) for j in range(3)])
    nodes = xp.moveaxis(xp.indices((cells, cells)), 0, -1)

    def loss(first_speeds, stiffness):
        def step(particles, _):
            at, speed, affine, volume = particles
            corner = xp.floor(at * cells - 0.5)
            f = at * cells - corner
            spline = xp.stack([(1.5 - f) ** 2 / 2, 0.75 - (f - 1) ** 2, (f - 0.5) ** 2 / 2], 1)
            weight = (spline[:, :, None, 0] * spline[:, None, :, 1]).reshape(count, 9, 1)
            offset = (shifts - f[:, None]) / cells
            i, j = xp.moveaxis(corner.astype(int)[:, None] + shifts, -1, 0)

            # Products of 2 x 2 are sums here, which fuse, and which a GPU does not round to TF32.
            stress = affine + xp.eye(2) * (4 * dt * cells * cells * stiffness * (1 - volume))[:, None, None]
            push = speed[:, None] + (stress[:, None] * offset[:, :, None]).sum(-1)
            flow = xp.zeros((cells, cells, 2)).at[i, j].add(push * weight)
            mass = xp.zeros((cells, cells, 1)).at[i, j].add(weight)

            # Without the inner `where`, an empty node makes the gradient NaN.
            v = xp.where(mass > 0, flow / xp.where(mass > 0, mass, 1) + gravity * dt, 0)
            v = xp.where((nodes < wall) & (v < 0) | (nodes >= cells - wall) & (v > 0), 0, v)

            share = v[i, j] * weight
            speed, affine = share.sum(1), 4 * cells * cells * (share[..., None] * offset[:, :, None]).sum(1)
            return (at + speed * dt, speed, affine, volume * (1 + dt * (affine[:, 0, 0] + affine[:, 1, 1]))), None

        start = places, first_speeds, xp.zeros((count, 2, 2)), xp.ones(count)
        return xp.sum(jax.lax.scan(step, start, length=steps)[0][1] ** 2) / count

    return loss


def rows(simulation):
    def value(_real, array, number, steps, *constants):
        loss, number = jax.jit(simulation(int(steps[0]), *constants)), number[0]
        return lambda: [loss(array, number)]

    def gradient(_real, array, number, steps, *constants):
        both, number = jax.jit(jax.value_and_grad(simulation(int(steps[0]), *constants), (0, 1))), number[0]
        return lambda: jax.tree.leaves(both(array, number))

    return value, gradient


heat_value, heat_gradient = rows(heat)
fluid_value, fluid_gradient = rows(fluid)
