-- The derivatives of the elementwise operations, as functions of numbers. The host calls them for tracked numbers,
-- and they are compiled into the way back for arrays.
--
-- An operation has one for each argument. That is a constant, or a function that gets the gradient of the result and
-- then the values that its string names: the arguments x, y and z, or the result r. So only those are kept.
local core = require("gpu.core")

local cos, exp, floor, log, pi, sin, sqrt = math.cos, math.exp, math.floor, math.log, math.pi, math.sin, math.sqrt
local expm1 = core.expm1

---@alias gpu.Slope number|{[1]: string, [2]: fun(g: number, ...: number): number}

local LN2, LN10, ERF_SLOPE = log(2), log(10), 2 / sqrt(pi)

---A gradient of 0 stays 0 at any slope, so a value that goes unused adds no NaN.
---@param g number
---@param slope number
---@return number
local function scale(g, slope)
  return g == 0 and g or g * slope
end

-- stylua: ignore start
---@type table<string, gpu.Slope[]>
local slopes = {
  __add = { 1, 1 },
  __sub = { 1, -1 },
  __unm = { -1 },
  __mul = { { "y", scale }, { "x", scale } },
  __div = {
    { "y", function(g, y) return g == 0 and g or g / y end },
    { "yr", function(g, y, r) return g == 0 and g or -(g / y) * r end },
  },
  __pow = {
    { "xy", function(g, x, y) return scale(g, y == 2 and 2.0 * x or y == 0 and 0.0 or y * x ^ (y - 1)) end },
    { "xr", function(g, x, r) return scale(g, r == 0 and 0.0 or r * log(x)) end },
  },
  __mod = { 1, { "xyr", function(g, x, y, r) return scale(g, -floor((x - r) / y + 0.5)) end } },
  __idiv = { 0, 0 },
  abs = { { "x", function(g, x) return x > 0 and g or x < 0 and -g or scale(g, x * 0.0) end } },
  sqrt = { { "r", function(g, r) return scale(g, 0.5 / r) end } },
  exp = { { "r", scale } },
  expm1 = { { "x", function(g, x) return scale(g, exp(x)) end } },
  log = { { "x", function(g, x) return g == 0 and g or g / x end } },
  log2 = { { "x", function(g, x) return scale(g, 1 / (x * LN2)) end } },
  log10 = { { "x", function(g, x) return scale(g, 1 / (x * LN10)) end } },
  log1p = { { "x", function(g, x) return scale(g, 1 / (1 + x)) end } },
  log_to_base = {
    { "xy", function(g, x, y) return scale(g, 1 / (x * log(y))) end },
    { "yr", function(g, y, r) return scale(g, -r / (y * log(y))) end },
  },
  sin = { { "x", function(g, x) return scale(g, cos(x)) end } },
  cos = { { "x", function(g, x) return scale(g, -sin(x)) end } },
  tan = { { "r", function(g, r) return scale(g, 1 + r * r) end } },
  asin = { { "x", function(g, x) return scale(g, 1 / sqrt((1 - x) * (1 + x))) end } },
  acos = { { "x", function(g, x) return scale(g, -1 / sqrt((1 - x) * (1 + x))) end } },
  atan = { { "x", function(g, x) return scale(g, 1 / (1 + x * x)) end } },
  atan2 = {
    { "xy", function(g, x, y) return scale(g, y / (x * x + y * y)) end },
    { "xy", function(g, x, y) return scale(g, -x / (x * x + y * y)) end },
  },
  sinh = { { "x", function(g, x) return scale(g, (exp(x) + exp(-x)) / 2) end } },
  cosh = { { "x", function(g, x) return scale(g, (expm1(x) - expm1(-x)) / 2) end } },
  tanh = { { "r", function(g, r) return scale(g, (1 - r) * (1 + r)) end } },
  erf = { { "x", function(g, x) return scale(g, ERF_SLOPE * exp(-x * x)) end } },
  deg = { 180 / pi },
  rad = { pi / 180 },
  ldexp = { { "y", function(g, y) return scale(g, 2 ^ y) end }, 0 },
  minimum = {
    { "xy", function(g, x, y) return y < x and 0.0 or x == y and g / 2 or g end },
    { "xy", function(g, x, y) return x < y and 0.0 or x == y and g / 2 or g end },
  },
  maximum = {
    { "xy", function(g, x, y) return y > x and 0.0 or x == y and g / 2 or g end },
    { "xy", function(g, x, y) return x > y and 0.0 or x == y and g / 2 or g end },
  },
  clamp = {
    { "xyz", function(g, x, y, z) return (x < y or x > z) and 0.0 or g end },
    { "xyz", function(g, x, y, z) return x < y and y <= z and g or 0.0 end },
    { "xyz", function(g, x, y, z) return (x > z or y > z) and g or 0.0 end },
  },
  floor = { 0 },
  ceil = { 0 },
  round = { 0 },
  trunc = { 0 },
  sign = { 0 },
}
-- stylua: ignore end
slopes.pow, slopes.fmod = slopes.__pow, slopes.__mod

return slopes
