-- gpu.randint and gpu.randperm.
local blame = require("gpu.blame")
local core = require("gpu.core")
local floats = require("gpu.floats")

local next, type = next, type
local describe, fail = core.describe, blame.fail

local functions = {}

---A constructor's result, whose dtype is int64 unless the last argument names another.
---@param shape any
---@param placement any
---@return gpu.Array
local function empty_of_integers(shape, placement)
  if type(placement) ~= "table" then
    return core.empty(shape, placement == nil and "int64" or placement)
  end
  core.check_options(placement, "a constructor")
  local copy = { dtype = "int64" }
  for key, value in next, placement do
    copy[key] = value
  end
  return core.empty(shape, copy)
end

---Raises unless the dtype holds every whole number from 0 to the bound.
---@param call string
---@param dtype gpu.DType
---@param bound integer
local function check_holds(call, dtype, bound)
  local whole = floats[dtype] and floats[dtype].whole or not core.has_integers and floats.float64.whole
  if dtype == "bool" then
    fail("%s gives numbers, not bool", call)
  elseif whole and (bound > whole or bound < -whole) or core[dtype](bound) ~= bound then
    fail("%s cannot give every integer up to %s in %s", call, describe(bound), dtype)
  end
end

---Both bounds are included, as in math.random.
---@type fun(low: integer, high: integer, shape: gpu.Shape, options?: gpu.Placement): gpu.Array
functions.randint = blame.public("gpu.randint(low, high, shape [, options])", function(low, high, shape, placement)
  low, high = core.check_integer(low, "the least value of gpu.randint"), core.check_integer(high, "its greatest value")
  if low > high then
    fail("gpu.randint needs low <= high, got %s and %s", describe(low), describe(high))
  end
  local blank = empty_of_integers(shape, placement)
  local device, dtype, count, sizes = core.inspect(blank)
  check_holds("gpu.randint", dtype, low)
  check_holds("gpu.randint", dtype, high)
  if count == 0 then
    return blank
  end
  blank:free()
  local job = { file = "draw", kernel = "integer", name = "randint", device = device, shape = { count } }
  job.gives, job.low, job.high = dtype, low, high
  return core.set_shape(core.job(job), sizes)
end)

---The numbers from 1 to `count`, in the order of random keys of 64 bits.
---@type fun(count: integer, options?: gpu.Placement): gpu.Array
functions.randperm = blame.public("gpu.randperm(count [, options])", function(count, placement)
  count = core.check_integer(count, "the count of gpu.randperm")
  local out = empty_of_integers(count, placement)
  check_holds("gpu.randperm", out.dtype, count)
  if count == 0 then
    return out
  end
  local job = { file = "draw", kernel = "bits", name = "randperm", device = out.device, shape = { count } }
  job.gives = "int64"
  local keys = core.job(job)
  local order = keys:argsort()
  keys:free()
  if out.dtype == order.dtype then
    out:free()
    return order
  end
  out:assign(order)
  order:free()
  return out
end)

return functions
