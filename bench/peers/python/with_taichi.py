"""Taichi: kernels over fields, whose sizes it compiles in. Its default float type is set for each row."""

import math

import constants
import numpy
import taichi as ti
import taichi_examples
from setting import IS_FAST, ON_GPU

VERSION = ".".join(map(str, ti.__version__))
TYPES = {"float32": ti.f32, "float64": ti.f64, "int32": ti.i32, "uint32": ti.u32, "uint8": ti.u8}


def download(result):
    return result.to_numpy() if hasattr(result, "to_numpy") else result


def wait(_results):
    ti.sync()


def field_of(array):
    field = ti.field(TYPES[array.dtype.name], array.shape)
    field.from_numpy(array)
    return field


def row(outputs=0, is_fast=IS_FAST or not ON_GPU):
    """Starts Taichi afresh, and gives the function fields. The last `outputs` of them are its results.

    Fast math is Taichi's default, and on a CPU its only way to fuse products and to reassociate sums, as C may.
    """

    def decorate(define):
        def prepare(real, *arrays):
            arch, dtype = ti.gpu if ON_GPU else ti.cpu, TYPES[numpy.dtype(real).name]
            ti.init(arch, default_fp=dtype, fast_math=is_fast, enable_fallback=False, log_level=ti.ERROR)
            fields = [field_of(array) for array in arrays]
            work = define(*fields)
            return lambda: work() or fields[-outputs:]

        return prepare

    return decorate


@row(1)
def saxpy(x, y, z):
    @ti.kernel
    def run():
        for i in z:
            z[i] = constants.SCALE * x[i] + y[i]

    return run


@row(2)
def blackscholes(spots, strikes, times, calls, puts):
    @ti.func
    def normal_cdf(d):
        k = 1 / (1 + 0.2316419 * ti.abs(d))
        series = k * (0.31938153 + k * (-0.356563782 + k * (1.781477937 + k * (-1.821255978 + k * 1.330274429))))
        tail = 0.3989422804 * ti.exp(-0.5 * d * d) * series
        return ti.select(d > 0, 1 - tail, tail)

    @ti.kernel
    def run():
        for i in calls:
            spot, strike, years = spots[i], strikes[i], times[i]
            spread = constants.VOLATILITY * ti.sqrt(years)
            d1 = (ti.log(spot / strike) + (constants.RATE + 0.5 * constants.VOLATILITY**2) * years) / spread
            discounted = strike * ti.exp(-constants.RATE * years)
            call = spot * normal_cdf(d1) - discounted * normal_cdf(d1 - spread)
            calls[i], puts[i] = call, call - spot + discounted

    return run


@row(1)
def mandelbrot(counts):
    pixel = 3 / counts.shape[0]

    @ti.kernel
    def run():
        for i, j in counts:
            cx, cy = (j + 1) * pixel - 2.25, (i + 1) * pixel - 1.5
            x, y, steps = 0.0, 0.0, 0
            while steps < constants.STEPS and x * x + y * y <= 4:
                x, y = x * x - y * y + cx, 2 * x * y + cy
                steps += 1
            counts[i, j] = steps

    return run


@row(3)
def nbody(x, y, z, mass, ax, ay, az):
    @ti.kernel
    def run():
        for i in x:
            here, sums = ti.Vector([x[i], y[i], z[i]]), ti.Vector([0.0, 0.0, 0.0])
            for j in range(x.shape[0]):
                apart = ti.Vector([x[j], y[j], z[j]]) - here
                squared = apart.dot(apart) + constants.SOFTENING
                sums += apart * (mass[j] / (squared * ti.sqrt(squared)))
            ax[i], ay[i], az[i] = sums

    return run


def over_interior(update, rows, columns):
    """A CPU only uses vectors in an inner loop, where a GPU needs a thread for each element."""

    @ti.kernel
    def flat():
        for i, j in ti.ndrange(rows, columns):
            update(i, j)

    @ti.kernel
    def nested():
        for i in range(rows[0], rows[1]):
            for j in range(columns[0], columns[1]):
                update(i, j)

    return flat if ON_GPU else nested


@row(1)
def stencil2d(u, out):
    end = u.shape[0] - 1

    @ti.func
    def update(i, j):
        around = u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1]
        out[i, j] = u[i, j] + constants.DIFFUSION * (around - 4 * u[i, j])

    return over_interior(update, (1, end), (1, end))


@row(1)
def stencil3d(u, out):
    end = u.shape[0] - 1

    @ti.func
    def update(line, j):
        k, i = line // (end - 1) + 1, line % (end - 1) + 1
        around = u[k - 1, i, j] + u[k + 1, i, j] + u[k, i - 1, j] + u[k, i + 1, j] + u[k, i, j - 1] + u[k, i, j + 1]
        out[k, i, j] = u[k, i, j] + constants.DIFFUSION * (around - 6 * u[k, i, j])

    return over_interior(update, (0, (end - 1) ** 2), (1, end))


@row(1)
def blur_flat(image, out):
    @ti.func
    def update(i, j):
        weighted = 8
        for down, across in ti.static(ti.ndrange((-1, 2), (-1, 2))):
            weighted += (2 - abs(down)) * (2 - abs(across)) * ti.i32(image[i + down, j + 3 * across])
        out[i, j] = ti.u8(weighted >> 4)

    return over_interior(update, (1, image.shape[0] - 1), (3, image.shape[1] - 3))


def blur(real, *arrays):
    """Each channel of each pixel is a column."""
    return blur_flat(real, *(array.reshape(len(array), -1) for array in arrays))


@row(1)
def raytracer(spheres, out):
    pixel = 2 / out.shape[0]

    @ti.func
    def centre(index):
        return ti.Vector([spheres[index, 0], spheres[index, 1], spheres[index, 2]])

    @ti.func
    def nearest(origin, direction):
        distance, hit = constants.FAR, -1
        for index in range(spheres.shape[0]):
            to_centre = centre(index) - origin
            along = to_centre.dot(direction)
            square = along * along - to_centre.dot(to_centre) + spheres[index, 3] * spheres[index, 3]
            if square > 0:
                entry = along - ti.sqrt(square)
                if 0 < entry < distance:
                    distance, hit = entry, index
        return distance, hit

    @ti.kernel
    def run():
        for i, j in out:
            direction = ti.Vector([(j + 1) * pixel - 1, 1 - (i + 1) * pixel, 1.0]).normalized()
            origin, light, weight = ti.Vector([0.0, 0.0, 0.0]), 0.0, 1.0
            for _ in range(constants.BOUNCES):
                distance, hit = nearest(origin, direction)
                if hit < 0:
                    light += weight * (0.5 + 0.3 * direction.y)
                    break
                point = origin + distance * direction
                normal = (point - centre(hit)) / spheres[hit, 3]
                origin = point + constants.LIFT * normal
                facing = normal.dot(ti.Vector(constants.LIGHT))
                if facing > 0:
                    _distance, blocker = nearest(origin, ti.Vector(constants.LIGHT))
                    light += ti.select(blocker < 0, weight * spheres[hit, 4] * facing, 0.0)
                direction, weight = direction - 2 * direction.dot(normal) * normal, 0.5 * weight
            out[i, j] = light

    return run


@row(1)
def noise(order, heights, out):
    @ti.kernel
    def run():
        for i, j in out:
            height = 0.0
            for octave in ti.static(range(constants.OCTAVES)):
                x, y = (j + 1) * (2**octave / 64), (i + 1) * (2**octave / 64)
                left, top = ti.floor(x, ti.i32), ti.floor(y, ti.i32)
                u, v = x - left, y - top
                u, v = u * u * (3 - 2 * u), v * v * (3 - 2 * v)
                near, far = order[left & 255] + (top & 255), order[(left & 255) + 1] + (top & 255)
                a, b, c, d = (
                    heights[order[near]],
                    heights[order[far]],
                    heights[order[near + 1]],
                    heights[order[far + 1]],
                )
                upper, lower = a + u * (b - a), c + u * (d - c)
                height += 0.5**octave * (upper + v * (lower - upper))
            out[i, j] = height

    return run


@row(1)
def hashing(keys, out):
    @ti.kernel
    def run():
        for i in keys:
            a = keys[i]
            for _ in ti.static(range(constants.ROUNDS)):
                a = a + ti.u32(0x7ED55D16) + (a << 12)
                a = a ^ ti.u32(0xC761C23C) ^ (a >> 19)
                a = a + ti.u32(0x165667B1) + (a << 5)
                a = (a + ti.u32(0xD3A2646C)) ^ (a << 9)
                a = a + ti.u32(0xFD7046C5) + (a << 3)
                a = a ^ ti.u32(0xB55A4F09) ^ (a >> 16)
            out[i] = a

    return run


@row()
def montecarlo(paths, _out):
    count, drift = paths[0], constants.RATE - 0.5 * constants.VOLATILITY**2

    @ti.kernel
    def mean() -> float:
        payoffs = 0.0
        for _ in range(count):
            normal = ti.sqrt(-2 * ti.log(1 - ti.random())) * ti.cos(2 * math.pi * ti.random())
            payoffs += ti.max(constants.SPOT * ti.exp(drift + constants.VOLATILITY * normal) - constants.STRIKE, 0)
        return payoffs / count

    return lambda: [mean()]


def chunks_of(values):
    """How many runs a vector is cut into, each for one thread, and their length."""
    chunks = 65536 if ON_GPU else 64
    return chunks, math.ceil(values.shape[0] / chunks)


@row()
def histogram(values, _out):
    # Threads that shared their counts would wait for each other at every element.
    copies, counts = ti.field(ti.i32, (64, constants.BINS)), ti.field(ti.i32, constants.BINS)
    chunks, length = chunks_of(values)

    @ti.kernel
    def count():
        copies.fill(0)
        counts.fill(0)
        ti.loop_config(block_dim=256 if ON_GPU else 1)
        for chunk in range(chunks):
            for i in range(chunk * length, ti.min((chunk + 1) * length, values.shape[0])):
                if 0 <= values[i] <= 1:
                    place = ti.min(int(values[i] * constants.BINS), constants.BINS - 1)
                    if ti.static(ON_GPU):
                        copies[chunk % 64, place] += 1
                    else:
                        copies[chunk, place] = copies[chunk, place] + 1
        for copy, place in copies:
            counts[place] += copies[copy, place]

    return lambda: count() or [counts]


@row()
def total(values, _out):
    chunks, length = chunks_of(values)

    @ti.kernel
    def add() -> float:
        result = 0.0
        for i in range(values.shape[0]):
            result += values[i]
        return result

    @ti.kernel
    def add_in_runs() -> float:
        result = 0.0
        ti.loop_config(block_dim=1)
        for chunk in range(chunks):
            part = 0.0
            for i in range(chunk * length, ti.min((chunk + 1) * length, values.shape[0])):
                part = part + values[i]
            result += part
        return result

    return lambda: [add() if ON_GPU else add_in_runs()]


@row()
def scan(values, out):
    # Taichi's own prefix sum takes only integers, on a GPU.
    chunks, length = chunks_of(values)
    before = ti.field(float, chunks + 1)

    @ti.kernel
    def add():
        ti.loop_config(block_dim=256 if ON_GPU else 1)
        for chunk in range(chunks):
            running = 0.0
            for i in range(chunk * length, ti.min((chunk + 1) * length, values.shape[0])):
                running += values[i]
            before[chunk + 1] = running
        ti.loop_config(serialize=True)
        for chunk in range(chunks):
            before[chunk + 1] += before[chunk]
        ti.loop_config(block_dim=256 if ON_GPU else 1)
        for chunk in range(chunks):
            running = before[chunk]
            for i in range(chunk * length, ti.min((chunk + 1) * length, values.shape[0])):
                running += values[i]
                out[i] = running

    return lambda: add() or [out]


fluid, path_tracer = row(1, is_fast=True)(taichi_examples.fluid), row(1, is_fast=True)(taichi_examples.path_tracer)
