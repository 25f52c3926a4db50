"""examples/fluid.lua and examples/path_tracer.lua in Taichi's idiom: fields, vectors, static loops and structs."""

import math

import numpy
import taichi as ti
import taichi.math as tm


def fluid(canvas):
    side = canvas.shape[0]
    cells = side // 3
    dt, stiffness, gravity, wall = 0.025 / cells, 400, -9.8, 3
    at, speed = (ti.Vector.field(2, float, cells * cells) for _ in range(2))
    affine, volume = ti.Matrix.field(2, 2, float, cells * cells), ti.field(float, cells * cells)
    flow, mass = ti.Vector.field(2, float, (cells, cells)), ti.field(float, (cells, cells))

    @ti.kernel
    def start():
        for p in at:
            at[p] = tm.vec2(0.15, 0.3) + tm.vec2(ti.random(), ti.random()) * 0.4
            speed[p], affine[p], volume[p] = tm.vec2(0, -1), ti.Matrix.zero(float, 2, 2), 1

    @ti.func
    def spline(p):
        corner = int(at[p] * cells - 0.5)
        f = at[p] * cells - corner
        return corner, f, ti.Matrix.rows([(1.5 - f) ** 2 / 2, 0.75 - (f - 1) ** 2, (f - 0.5) ** 2 / 2])

    @ti.kernel
    def step():
        for i, j in mass:
            flow[i, j], mass[i, j] = tm.vec2(0), 0
        for p in at:
            corner, f, weights = spline(p)
            stress = affine[p] + ti.Matrix.identity(float, 2) * (4 * dt * cells * cells * stiffness * (1 - volume[p]))
            for i, j in ti.static(ti.ndrange(3, 3)):
                weight, offset = weights[i, 0] * weights[j, 1], (tm.vec2(i, j) - f) / cells
                flow[corner + tm.ivec2(i, j)] += (speed[p] + stress @ offset) * weight
                mass[corner + tm.ivec2(i, j)] += weight
        for i, j in mass:
            v = tm.vec2(0)
            if mass[i, j] > 0:
                v = flow[i, j] / mass[i, j] + tm.vec2(0, gravity * dt)
            if (i < wall and v.x < 0) or (i >= cells - wall and v.x > 0):
                v.x = 0
            if (j < wall and v.y < 0) or (j >= cells - wall and v.y > 0):
                v.y = 0
            flow[i, j] = v
        for p in at:
            corner, f, weights = spline(p)
            v, gradient = tm.vec2(0), ti.Matrix.zero(float, 2, 2)
            for i, j in ti.static(ti.ndrange(3, 3)):
                weight, offset = weights[i, 0] * weights[j, 1], (tm.vec2(i, j) - f) / cells
                node = flow[corner + tm.ivec2(i, j)]
                v += node * weight
                gradient += node.outer_product(offset) * (4 * cells * cells * weight)
            at[p] += v * dt
            speed[p], affine[p] = v, gradient
            volume[p] *= 1 + dt * gradient.trace()

    @ti.kernel
    def draw():
        canvas.fill(0)
        for p in at:
            ti.atomic_max(canvas[side - 1 - int(at[p].y * side), int(at[p].x * side)], 2 + speed[p].norm())

    def run():
        start()
        for _ in range(8 * cells):
            step()
        draw()

    return run


MATTE, METAL, GLASS = range(3)
SAMPLES, BOUNCES, GLASS_INDEX = 16, 12, 1.5


def make_scene():
    """Each sphere is its centre, radius, kind, colour and roughness."""
    spheres = [
        ((0, -200, 0), 200, MATTE, (0.5, 0.5, 0.45), 0),
        ((-2.1, 1, -0.6), 1, MATTE, (0.7, 0.15, 0.1), 0),
        ((0, 1, 0), 1, GLASS, (1, 1, 1), 0),
        ((2.1, 1, -0.6), 1, METAL, (0.8, 0.7, 0.5), 0.02),
    ]
    for k in range(1, 151):
        angle, reach = 2.39996 * k, 3 + 0.45 * math.sqrt(k)
        centre = (reach * math.cos(angle), 0.25 - reach**2 / 400, reach * math.sin(angle))
        colour = tuple(math.sin(k + shift) * 0.4 + 0.5 for shift in (0, 2, 4))
        spheres.append((centre, 0.25, GLASS if k % 7 == 0 else METAL if k % 3 == 0 else MATTE, colour, 0.2))
    return spheres


def make_tree(spheres):
    """Each box is its corners, its sphere or -1, and the first box that is not inside it."""
    centres, radii = numpy.array([one[0] for one in spheres]), numpy.array([[one[1]] for one in spheres])
    boxes = []

    def enclose(members):
        low, high = (centres - radii)[members].min(axis=0), (centres + radii)[members].max(axis=0)
        box = [low, high, members[0] if len(members) == 1 else -1]
        boxes.append(box)
        if len(members) > 1:
            axis = 0 if high[0] - low[0] > high[2] - low[2] else 2
            members = sorted(members, key=lambda member: centres[member, axis])
            enclose(members[: len(members) // 2])
            enclose(members[len(members) // 2 :])
        box.append(len(boxes))

    enclose([0])
    enclose(list(range(1, len(spheres))))
    return boxes


def struct_field(members, rows):
    field = ti.Struct.field(members, shape=len(rows))
    for name, column in zip(members, zip(*rows, strict=True), strict=True):
        getattr(field, name).from_numpy(numpy.array(column, numpy.int32 if members[name] is int else numpy.float32))
    return field


@ti.func
def any_direction():
    z, angle = 2 * ti.random() - 1, 2 * math.pi * ti.random()
    across = ti.sqrt(1 - z * z)
    return tm.vec3(across * ti.cos(angle), across * ti.sin(angle), z)


@ti.func
def through_glass(direction, outward):
    normal, ratio, cosine = outward, 1 / GLASS_INDEX, -direction.dot(outward)
    if cosine < 0:
        normal, ratio, cosine = -outward, GLASS_INDEX, -cosine
    under_root, head_on = 1 - ratio**2 * (1 - cosine**2), ((1 - ratio) / (1 + ratio)) ** 2
    out = tm.reflect(direction, normal)
    if under_root >= 0 and ti.random() >= head_on + (1 - head_on) * (1 - cosine) ** 5:
        out = direction * ratio + normal * (ratio * cosine - ti.sqrt(under_root))
    return out


def path_tracer(image):
    height, width, _ = image.shape
    scene = make_scene()
    members = {"centre": tm.vec3, "radius": float, "kind": int, "colour": tm.vec3, "roughness": float}
    spheres = struct_field(members, scene)
    boxes = struct_field({"low": tm.vec3, "high": tm.vec3, "sphere": int, "after": int}, make_tree(scene))

    @ti.func
    def first_hit(origin, direction):
        nearest, found, place, inverse = 1e30, -1, 0, 1 / direction
        while place < boxes.shape[0]:
            box = boxes[place]
            a, b = (box.low - origin) * inverse, (box.high - origin) * inverse
            place += 1
            if ti.max(ti.min(a, b).max(), 0) > ti.min(ti.max(a, b).min(), nearest):
                place = box.after
            elif box.sphere >= 0:
                to_centre = spheres[box.sphere].centre - origin
                along = to_centre.dot(direction)
                under_root = spheres[box.sphere].radius ** 2 - (to_centre - direction * along).norm_sqr()
                if under_root > 0:
                    root = ti.sqrt(under_root)
                    distance = ti.select(along - root > 1e-3, along - root, along + root)
                    if 1e-3 < distance < nearest:
                        nearest, found = distance, box.sphere
        return found, nearest

    @ti.func
    def trace(eye, heading):
        origin, direction, tint, light = eye, heading, tm.vec3(1), tm.vec3(0)
        for _ in range(BOUNCES):
            found, distance = first_hit(origin, direction)
            if found < 0:
                light = tint * tm.mix(tm.vec3(1), tm.vec3(0.4, 0.6, 1), (direction.y + 1) / 2)
                break
            sphere = spheres[found]
            origin += direction * distance
            normal, out = (origin - sphere.centre) / sphere.radius, tm.vec3(0)
            if sphere.kind == MATTE:
                out = normal + any_direction() * 0.999
            elif sphere.kind == METAL:
                out = tm.reflect(direction, normal) + any_direction() * sphere.roughness
                if out.dot(normal) <= 0:
                    break
            else:
                out = through_glass(direction, normal)
            tint, direction = tint * sphere.colour, out.normalized()
        return light

    @ti.kernel
    def render():
        eye = tm.vec3(0, 2.6, 10)
        forward = (tm.vec3(0, 0.6, 0) - eye).normalized()
        right = forward.cross(tm.vec3(0, 1, 0)).normalized()
        down = forward.cross(right)
        for row, column in ti.ndrange(height, width):
            light = tm.vec3(0)
            for _ in range(SAMPLES):
                across, below = (column + ti.random() - width / 2) / width, (row + ti.random() - height / 2) / width
                light += trace(eye, (forward * 1.15 + right * across + down * below).normalized())
            level = 255 * ti.sqrt(ti.min(light / SAMPLES, 1)) + 0.5
            for channel in ti.static(range(3)):
                image[row, column, channel] = ti.u8(level[channel])

    return render
