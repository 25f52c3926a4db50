-- The rules of reductions, and of softmax, which is made of them.
local common = require("gpu.grad.rules.common")
local core = require("gpu.core")
local dimensions = require("gpu.dimensions")
local lift = require("gpu.grad.rules.memory").lift
local record = require("gpu.grad.record")
local tape = require("gpu.grad.tape")
local trees = require("gpu.grad.trees")

local exp, max, next, type = math.exp, math.max, next, type
local define, methods, keep = record.define, core.array_methods, tape.keep
local lazily, scale, shaped = common.lazily, common.scale, common.shaped

---The lines that a call has reduced.
---@class gpu.Lines
---@field dim? integer[] nil for all. With `keepdim`, this makes the options of another such reduction.
---@field keepdim true

---@param shape integer[]
---@param along any which the call has accepted
---@return gpu.Lines
---@return integer[] reduced the shape of the results, with sizes of 1 for the lines
local function read_lines(shape, along)
  local dim = along
  if type(along) == "table" then
    dim = along.dim
  end
  local dims = dim and dimensions.check_several(dim, #shape)
  return { dim = dims, keepdim = true }, dimensions.reduced_shape(shape, dims, true)
end

---What the way back from a reduction knows. Its gradient and result broadcast against its operand.
---@class gpu.Reduced
---@field x gpu.Array
---@field r gpu.Array|number
---@field dtype gpu.FloatType
---@field lines gpu.Lines
---@field length number of a line
---@field correction number

---The ways back by name, which a group takes too.
---@type table<string, fun(g: gpu.Array|number, of: gpu.Reduced): gpu.Array|number>
local backwards = {}

---@param names string
---@param uses string which of x and r to keep
---@param backward fun(g: gpu.Array|number, of: gpu.Reduced): gpu.Array|number
local function define_reduction(names, uses, backward)
  local uses_x, uses_r = uses:find("x"), uses:find("r")
  for name in names:gmatch("%S+") do
    backwards[name] = backward
  end
  define(methods, names, function(call, array, along, ...)
    local result = call(array, along, ...)
    local place = common.place(array)
    if not place then
      return result
    end
    local lines, reduced = read_lines(place.shape, along)
    local of = { x = uses_x and keep(array), r = uses_r and keep(result), dtype = place.dtype, lines = lines }
    of.length = array.count / (type(result) == "number" and 1 or result.count)
    of.correction = type(along) == "table" and along.correction or 0
    return tape.derive(result, function(g)
      of.r = shaped(of.r, reduced)
      tape.add(place, backward(shaped(g, reduced), of))
    end)
  end)
end

define_reduction("sum", "", function(g)
  return g
end)

define_reduction("mean", "", function(g, of)
  return g / of.length
end)

define_reduction("min max", "xr", function(g, of)
  local chosen = lazily(of.dtype, common.is_chosen, of.x, of.r)
  return lazily(of.dtype, common.share, g, chosen, chosen:sum(of.lines))
end)

local function times(a, b)
  return a * b
end

local BACKWARDS, BEFORE_EACH = { {}, { -1, 1, -1 } }, { dim = 2, exclusive = true }

-- Dividing the product by an element fails where that is 0 or infinite, and where the product leaves the range.
define_reduction("prod", "x", function(g, of)
  local rows = dimensions.as_rows(core.convert(of.x, of.dtype), of.lines.dim)
  local others = rows:scan(times, 1.0, BEFORE_EACH) * rows[BACKWARDS]:scan(times, 1.0, BEFORE_EACH)[BACKWARDS]
  return lazily(of.dtype, scale, g, dimensions.from_rows(others, of.x.shape, of.lines.dim))
end)

local function through_root(g, x, root)
  return root == 0 and 0.0 or scale(g, x / root)
end

define_reduction("norm", "xr", function(g, of)
  return lazily(of.dtype, through_root, g, of.x, of.r)
end)

---The mean is rounded, so what it leaves over is taken off too.
---@param of gpu.Reduced
---@return gpu.Array deviations over the number by which a variance is divided
local function deviations(of)
  local rest = core.convert(of.x, of.dtype) - of.x:mean(of.lines)
  return (rest - rest:mean(of.lines)) / max(of.length - of.correction, 0.0)
end

define_reduction("var", "x", function(g, of)
  return lazily(of.dtype, scale, 2 * g, deviations(of))
end)

define_reduction("std", "xr", function(g, of)
  return lazily(of.dtype, through_root, g, deviations(of), of.r)
end)

local function power_below(x, top)
  return x == top and 1.0 or exp(x - top)
end

local function through_fraction(g, part, whole)
  return scale(g, part / whole)
end

-- The powers would add up to 1 already, if a large result were not rounded.
define_reduction("logsumexp", "xr", function(g, of)
  local powers = lazily(of.dtype, power_below, of.x, of.r)
  return lazily(of.dtype, through_fraction, g, powers, powers:sum(of.lines))
end)

define(methods, "dot", function(call, a, b, along, ...)
  b = core.is_array(a) and lift(b, a) or b
  local result = call(a, b, along, ...)
  local places = { common.place(a), common.place(b) }
  if a.count == 0 or b.count == 0 or not next(places) then
    return result
  end
  local others, shape, other = { places[1] and keep(b), places[2] and keep(a) }, a.shape, b.shape
  if #other > #shape then
    shape, other = other, shape
  end
  for back = 0, #other - 1 do
    shape[#shape - back] = max(shape[#shape - back], other[#other - back])
  end
  local _, reduced = read_lines(shape, along)
  local dtype = (a.dtype == "float64" or b.dtype == "float64") and "float64" or "float32"
  return tape.derive(result, function(g)
    g = shaped(g, reduced)
    for index, place in next, places do
      tape.add(place, lazily(dtype, scale, g, others[index]))
    end
  end)
end)

---@param name string
---@param backward fun(g: gpu.Array, result: gpu.Array, lines: gpu.Lines): gpu.Array
local function define_softmax(name, backward)
  define(methods, name, function(call, array, along, ...)
    local result = call(array, along, ...)
    local place = common.place(array)
    if not place then
      return result
    end
    local lines, kept = read_lines(place.shape, along), keep(result)
    lines.dim = lines.dim or { #place.shape }
    return tape.derive(result, function(g)
      tape.add(place, backward(g, kept, lines))
    end)
  end)
end

local function through_softmax(g, y, mean)
  return scale(g - mean, y)
end

define_softmax("softmax", function(g, y, lines)
  return lazily(g.dtype, through_softmax, g, y, lazily(g.dtype, scale, g, y):sum(lines))
end)

local function through_log_softmax(g, y, total)
  return g - scale(total, exp(y))
end

define_softmax("log_softmax", function(g, y, lines)
  return lazily(g.dtype, through_log_softmax, g, y, g:sum(lines))
end)

define(methods, "median", record.enter)

define(methods, "quantile", function(call, array, q, ...)
  if trees.find(q, tape.mark) then
    record.refuse(call, " by q")
  end
  return record.enter(call, array, q, ...)
end)

define(methods, "argmin argmax any all histogram isclose allclose", common.pass)

return backwards
