-- Gradient noise, and draws from a normal distribution.
local vector = require("gpu.math.vector")

local error, getmetatable, select, type = error, getmetatable, select, type
local cos, floor, log, sqrt, uniform = math.cos, math.floor, math.log, math.sqrt, math.random
local Vec2, Vec3 = vector.Vec2, vector.Vec3

local random = {}

-- Cubing permutes the residues of the prime 4091, since 3 does not divide 4090. No product reaches 2^24, so integers,
-- doubles and float32 all give the same hash.
local function hash(n)
  n = (n + 1237) % 4091
  return n * n % 4091 * n % 4091
end

-- The cell of a coordinate, the offset in it, and the weight of its far side, whose first two derivatives are 0 at
-- both ends.
local function locate(x)
  local cell = floor(x)
  local t = x - cell
  return cell % 4091, t, t * t * t * (t * (t * 6 - 15) + 10)
end

local function blend(a, b, weight)
  return a + (b - a) * weight
end

local function signed_sum(h, u, v)
  return (h % 2 == 0 and u or -u) + (h % 4 < 2 and v or -v)
end

-- Each ramp is the product of an offset with the gradient that a hash picks. In one dimension that is an odd slope up
-- to 15, in two a knight's move, and in three the middle of one of a cube's edges.
local function ramp1(h, x)
  return (h % 16 * 2 - 15) * x
end

local function ramp2(h, x, y)
  local is_steep = h % 8 < 4
  return signed_sum(h, 2 * (is_steep and y or x), is_steep and x or y)
end

local function ramp3(h, x, y, z)
  local edge = h % 12
  return signed_sum(h, edge < 8 and x or y, edge < 4 and y or z)
end

-- The last factor of each of these brings its extremes just within -1 and 1.
local function noise1(x)
  local i, dx, wx = locate(x)
  return blend(ramp1(hash(hash(i)), dx), ramp1(hash(hash(i + 1)), dx - 1), wx) * 0.133
end

local function edge2(h, dx, dy, wy)
  return blend(ramp2(hash(h), dx, dy), ramp2(hash(h + 1), dx, dy - 1), wy)
end

local function noise2(x, y)
  local i, dx, wx = locate(x)
  local j, dy, wy = locate(y)
  return blend(edge2(hash(i) + j, dx, dy, wy), edge2(hash(i + 1) + j, dx - 1, dy, wy), wx) * 0.65
end

local function edge3(h, dx, dy, dz, wz)
  return blend(ramp3(hash(h), dx, dy, dz), ramp3(hash(h + 1), dx, dy, dz - 1), wz)
end

local function face3(h, k, dx, dy, dz, wy, wz)
  return blend(edge3(hash(h) + k, dx, dy, dz, wz), edge3(hash(h + 1) + k, dx, dy - 1, dz, wz), wy)
end

local function noise3(x, y, z)
  local i, dx, wx = locate(x)
  local j, dy, wy = locate(y)
  local k, dz, wz = locate(z)
  local near, far = face3(hash(i) + j, k, dx, dy, dz, wy, wz), face3(hash(i + 1) + j, k, dx - 1, dy, dz, wy, wz)
  return blend(near, far, wx) * 0.96
end

---Gradient noise between -1 and 1, at 1 to 3 coordinates, a vec2 or a vec3.
---@param ... any
---@return number
function random.noise(...)
  local count, x, y, z = select("#", ...), ...
  if count == 1 and getmetatable(x) == Vec2 then
    return noise2(x.x, x.y)
  elseif count == 1 and getmetatable(x) == Vec3 then
    return noise3(x.x, x.y, x.z)
  elseif count == 1 and type(x) == "number" then
    return noise1(x)
  elseif count == 2 and Vec2.accepts(x, y) then
    return noise2(x, y)
  elseif count == 3 and Vec3.accepts(x, y, z) then
    return noise3(x, y, z)
  end
  error("noise needs 1 to 3 numbers, a vec2 or a vec3", 2)
end

---Box and Muller's transform of two draws of `math.random`.
---@param mean? number 0 by default
---@param deviation? number 1 by default
---@return number
function random.normal(mean, deviation)
  if mean ~= nil and type(mean) ~= "number" or deviation ~= nil and type(deviation) ~= "number" then
    error("normal needs numbers for its mean and deviation", 2)
  end
  local radius = sqrt(-2 * log(1 - uniform()))
  return (mean or 0) + (deviation or 1) * radius * cos(6.283185307179586 * uniform())
end

return random
