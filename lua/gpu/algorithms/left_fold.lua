-- Gives what a loop in Lua would, but for rounding. Regrouping may change more than that in a sum or a product of
-- floats, since a part may overflow where the running total does not, or the reverse. So the parallel kernels mark the
-- totals for which it might, and those are taken again in order.
local core = require("gpu.core")
local floats = require("gpu.floats")
local folds = require("gpu.algorithms.fold")

local abs, floor, max, type, INFINITY = math.abs, math.floor, math.max, type, math.huge
local inspect, take = core.inspect, core.take
local number_type = _VERSION ~= "Lua 5.1" and math.type

local left_fold = {}

---@class gpu.LeftFold: gpu.Fold
---@field shape integer[] of the elements
---@field length integer of each line
---@field found? gpu.Grouping what the compiler has found out about `fn`
---@field has_own_range? boolean the caller keeps the sum from overflowing

local LEAST_FLOAT32 = 2 ^ -126

-- A total of the left fold is the product of at most 16 parts, so within this limit it is an ordinary double.
local LIMIT_OF_FACTORS = floor(2 ^ 60)

---@param value any
---@return number
local function magnitude(value)
  return type(value) == "number" and abs(value + 0.0) or 0
end

---Whether kernels take the value for an integer, and that float would round it.
---@param value any
---@param dtype gpu.DType
---@return boolean
local function loses_digits(value, dtype)
  if type(value) ~= "number" or core[dtype](value) == value then
    return false
  elseif number_type then
    return number_type(value) == "integer"
  end
  return value % 1 == 0 and abs(value) <= 2 ^ 53
end

---Whether float32 would change a number by more than an ordinary rounding.
---@param value any
---@return boolean
function left_fold.exceeds_float32(value)
  local size = magnitude(value)
  local rounded = core.float32(size)
  local is_extreme = size > 0 and size < LEAST_FLOAT32 or rounded == INFINITY and size < INFINITY
  return is_extreme or size > 2 ^ 24 and size < 2 ^ 53 and rounded ~= size or loses_digits(value, "float32")
end

---Has the kernels mark their totals. They also mend those, unless the host is to look at the result anyway.
---@param fold gpu.LeftFold of floats
---@param is_value boolean
local function guard(fold, is_value)
  local float, start = floats[fold.dtype], fold.init and magnitude(fold.init) or 0
  if fold.found and fold.found.counts then
    fold.limit = float.whole
  elseif fold.operation == "multiply" then
    fold.limit, fold.mends = LIMIT_OF_FACTORS, not is_value and not fold.fn
  elseif fold.operation == "add" and start < INFINITY then
    fold.huge = max((float.largest - start) / 2 / fold.length, LEAST_FLOAT32)
    if not is_value then
      fold.marks, fold.mends = "upward", true
    elseif fold.dtype == "float64" then
      -- Lua adds float32 numbers in doubles, so of those only a part can overflow, which shows by itself.
      fold.marks = "signed"
    end
  end
end

---NaN if there is one. It waits for the device.
---@param fold gpu.LeftFold
---@param totals gpu.Array|number
---@return number
local function largest_magnitude(fold, totals)
  if type(totals) == "number" then
    return abs(totals)
  end
  local device, dtype, count, shape = inspect(totals)
  if count == 1 then
    return abs(totals:reshape(1)[1])
  end
  local largest = { name = fold.name, device = device, capacity = fold.capacity, operation = "maximum", dtype = dtype }
  return take(folds.reduce(largest, totals:abs(), shape))
end

---Whether regrouped totals may not be the left fold's.
---@param fold gpu.LeftFold of floats
---@param source gpu.Array
---@param totals gpu.Array|number
---@return boolean
local function needs_order(fold, source, totals)
  if fold.init and loses_digits(fold.init, fold.dtype) then
    local largest = largest_magnitude(fold, totals)
    if largest ~= largest or largest >= magnitude(fold.init) then
      return true
    end
  end
  if fold.huge then
    if
      fold.mends or abs(totals --[[@as number]]) < INFINITY
    then
      return false
    end
    fold.marks = "finite"
    return abs(take(folds.reduce(fold, source, fold.shape))) == INFINITY
  end
  -- The parallel least and greatest keep a NaN, where a function that takes one would drop it again.
  if fold.found and fold.found.takes_nan or fold.limit and not fold.mends then
    local largest = largest_magnitude(fold, totals)
    return largest ~= largest
  end
  return false
end

---@param fold gpu.LeftFold
---@param source gpu.Array that is not empty
---@param keeps "last"|"inclusive"|"exclusive"
---@param is_value boolean whether to give the only total, rather than an array
---@return any
function left_fold.run(fold, source, keeps, is_value)
  local regroups, has_floats = not fold.found or fold.found.grouping ~= "none", floats[fold.dtype]
  if regroups then
    if has_floats and not fold.has_own_range then
      guard(fold, is_value)
    end
    local totals = keeps == "last" and folds.reduce(fold, source, fold.shape)
      or folds.scan(fold, source, fold.shape, keeps == "exclusive")
    if is_value then
      totals = take(totals)
    end
    if not has_floats or not needs_order(fold, source, totals) then
      return totals
    elseif not is_value then
      totals:free()
    end
  end
  local dtype = is_value and fold.dtype == "float32" and fold.capacity.widest or fold.dtype
  local totals = folds.in_order(fold, source, keeps, regroups and "range" or "function", dtype)
  if is_value then
    return take(totals)
  end
  return totals
end

return left_fold
