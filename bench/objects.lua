-- An n-body and a ray tracer, each written once with a vector class and once with plain numbers.
local sqrt, max = math.sqrt, math.max

local objects = {}

---@class bench.Vector
---@field x number
---@field y number
---@field z number
---@operator add(bench.Vector): bench.Vector
---@operator sub(bench.Vector): bench.Vector
---@operator mul(number): bench.Vector
local Vector = {}
Vector.__index = Vector

---@param x number
---@param y number
---@param z number
---@return bench.Vector
local function vector(x, y, z)
  return setmetatable({ x = x, y = y, z = z }, Vector)
end
objects.vector = vector

function Vector.__add(a, b)
  return vector(a.x + b.x, a.y + b.y, a.z + b.z)
end

function Vector.__sub(a, b)
  return vector(a.x - b.x, a.y - b.y, a.z - b.z)
end

function Vector.__mul(a, b)
  if type(a) == "number" then
    a, b = b, a
  end
  return vector(a.x * b, a.y * b, a.z * b)
end

function Vector:dot(other)
  return self.x * other.x + self.y * other.y + self.z * other.z
end

function Vector:normalized()
  return self * (1 / sqrt(self:dot(self)))
end

local SOFTENING, BOUNCES = 0.01, 4

---@param bodies gpu.Records of {at, mass}
---@return table<string, function> forms
function objects.nbody(bodies)
  local xs, ys, zs, masses = bodies.fields.at.x, bodies.fields.at.y, bodies.fields.at.z, bodies.fields.mass

  local function with_objects(i)
    local at, pull = vector(xs[i], ys[i], zs[i]), vector(0, 0, 0)
    for j = 1, #masses do
      local apart = vector(xs[j], ys[j], zs[j]) - at
      local inverse = 1 / sqrt(apart:dot(apart) + SOFTENING)
      pull = pull + apart * (masses[j] * inverse * inverse * inverse)
    end
    return pull
  end

  local function with_records(i)
    local at, pull = bodies[i].at, vector(0, 0, 0)
    for j = 1, #bodies do
      local apart = bodies[j].at - at
      local inverse = 1 / sqrt(apart:dot(apart) + SOFTENING)
      pull = pull + apart * (bodies[j].mass * inverse * inverse * inverse)
    end
    return pull
  end

  local function with_numbers(i)
    local x, y, z, ax, ay, az = xs[i], ys[i], zs[i], 0, 0, 0
    for j = 1, #masses do
      local dx, dy, dz = xs[j] - x, ys[j] - y, zs[j] - z
      local inverse = 1 / sqrt(dx * dx + dy * dy + dz * dz + SOFTENING)
      local scale = masses[j] * inverse * inverse * inverse
      ax, ay, az = ax + dx * scale, ay + dy * scale, az + dz * scale
    end
    return ax, ay, az
  end

  return { numbers = with_numbers, objects = with_objects, records = with_records }
end

---Mirrors under one light.
---@param spheres {centre: bench.Vector, radius: number}[]
---@param side integer
---@return table<string, function> forms
function objects.ray_tracer(spheres, side)
  local eye, light = vector(0.1, 0.2, -6.5), vector(0.48, 0.64, -0.6)
  local ex, ey, ez, lx, ly, lz = eye.x, eye.y, eye.z, light.x, light.y, light.z

  local function hit(ray, sphere)
    local to_centre = sphere.centre - ray.origin
    local along = to_centre:dot(ray.direction)
    local under_root = sphere.radius * sphere.radius - to_centre:dot(to_centre) + along * along
    return under_root > 0 and along - sqrt(under_root)
  end

  local function with_objects(row, column)
    local ray = { origin = eye, direction = vector(column / side - 0.5, 0.5 - row / side, 1):normalized() }
    local brightness, weight = 0.0, 1.0
    for _ = 1, BOUNCES do
      local nearest, found = math.huge, nil
      for _, sphere in ipairs(spheres) do
        local distance = hit(ray, sphere)
        if distance and distance > 1e-3 and distance < nearest then
          nearest, found = distance, sphere
        end
      end
      if not found then
        break
      end
      ray.origin = ray.origin + nearest * ray.direction
      local normal = (ray.origin - found.centre):normalized()
      ray.direction = ray.direction - 2 * ray.direction:dot(normal) * normal
      brightness, weight = brightness + weight * max(normal:dot(light), 0.0), weight / 2
    end
    return brightness
  end

  local function with_numbers(row, column)
    local ox, oy, oz, dx, dy, dz = ex, ey, ez, column / side - 0.5, 0.5 - row / side, 1
    local scale = 1 / sqrt(dx * dx + dy * dy + dz * dz)
    dx, dy, dz = dx * scale, dy * scale, dz * scale
    local brightness, weight = 0.0, 1.0
    for _ = 1, BOUNCES do
      local nearest, found = math.huge, nil
      for _, sphere in ipairs(spheres) do
        local cx, cy, cz = sphere.centre.x - ox, sphere.centre.y - oy, sphere.centre.z - oz
        local along = cx * dx + cy * dy + cz * dz
        local under_root = sphere.radius * sphere.radius - (cx * cx + cy * cy + cz * cz) + along * along
        local distance = under_root > 0 and along - sqrt(under_root)
        if distance and distance > 1e-3 and distance < nearest then
          nearest, found = distance, sphere
        end
      end
      if not found then
        break
      end
      ox, oy, oz = ox + dx * nearest, oy + dy * nearest, oz + dz * nearest
      local nx, ny, nz = ox - found.centre.x, oy - found.centre.y, oz - found.centre.z
      scale = 1 / sqrt(nx * nx + ny * ny + nz * nz)
      nx, ny, nz = nx * scale, ny * scale, nz * scale
      local twice = 2 * (dx * nx + dy * ny + dz * nz)
      dx, dy, dz = dx - nx * twice, dy - ny * twice, dz - nz * twice
      brightness, weight = brightness + weight * max(nx * lx + ny * ly + nz * lz, 0.0), weight / 2
    end
    return brightness
  end

  return { numbers = with_numbers, objects = with_objects }
end

return objects
