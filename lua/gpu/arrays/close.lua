-- a:isclose and a:allclose.
local blame = require("gpu.blame")
local core = require("gpu.core")
local floats = require("gpu.floats")
local numbers = require("gpu.arrays.numbers")
local options = require("gpu.options")
local plan = require("gpu.algorithms.plan")

local huge = math.huge

local methods = {}

local OPTIONS = { rtol = "number", atol = "number", equal_nan = "boolean" }

---@param call string
---@param a gpu.Array
---@param other any
---@param given any
---@return gpu.Array
local function closeness(call, a, other, given)
  local device, dtype = core.inspect(a)
  local how = options.read(call, given, OPTIONS)
  local rtol, atol = how.rtol or 1e-5, how.atol or 1e-8
  if not (rtol >= 0 and atol >= 0) then
    blame.fail("%s needs an rtol and an atol from 0 up, got %s and %s", call, core.describe(rtol), core.describe(atol))
  end
  local b = numbers.beside(call, a, other)
  local has_floats, widest = floats[dtype] or floats[b.dtype], plan.capacities[device].widest
  local is_narrow = floats[dtype] and floats[b.dtype] and dtype ~= "float64" and b.dtype ~= "float64"
  local x, y = core.convert(a, is_narrow and "float32" or widest), core.convert(b, is_narrow and "float32" or widest)
  local gap, size = (x - y):abs(), y:abs()
  if not has_floats then
    -- Floats cannot tell large integers apart, and the integers' own difference is right unless it wraps.
    gap = core.where(gap:lt(2 ^ 62), core.convert((a - b):abs(), widest), gap)
  end
  local is_close = gap:le(size * rtol + atol):logical_and(size:lt(huge)):logical_and(x:abs():lt(huge))
  is_close = is_close:logical_or(a:eq(b))
  return how.equal_nan and is_close:logical_or(a:ne(a):logical_and(b:ne(b))) or is_close
end

methods.isclose = blame.public("a:isclose(b [, options])", function(a, b, given)
  return closeness("a:isclose", a, b, given)
end)

methods.allclose = blame.public("a:allclose(b [, options])", function(a, b, given)
  return closeness("a:allclose", a, b, given):all()
end)

return methods
