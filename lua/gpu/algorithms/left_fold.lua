-- Gives what a loop in Lua would, but for rounding. Regrouping may change more than that in a sum or a product of
-- floats, since a part may overflow where the running total does not, or the reverse. So the parallel kernels mark the
-- totals for which it might, and those are taken again in order.
local core = require("gpu.core")
local floats = require("gpu.floats")
local folds = require("gpu.algorithms.fold")
local split = require("gpu.algorithms.plan").split

local abs, floor, max, type, INFINITY = math.abs, math.floor, math.max, type, math.huge
local number_type, take = core.has_integers and math.type, core.take

local left_fold = {}

---@class gpu.LeftFold: gpu.Fold
---@field length integer of each line
---@field keeps "last"|"inclusive"|"exclusive" which of a line's running totals are its results
---@field is_value boolean whether to give the only total, rather than an array
---@field found? gpu.Grouping what the compiler has found out about `fn`

local FLOAT32, FLOAT64 = floats.float32, floats.float64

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
  return value % 1 == 0 and abs(value) <= FLOAT64.whole
end

---Whether float32 would change a number by more than an ordinary rounding.
---@param value any
---@return boolean
function left_fold.exceeds_float32(value)
  local size = magnitude(value)
  local rounded = core.float32(size)
  local is_extreme = size > 0 and size < FLOAT32.least or rounded == INFINITY and size < INFINITY
  return is_extreme
    or size > FLOAT32.whole and size < FLOAT64.whole and rounded ~= size
    or loses_digits(value, "float32")
end

---Has the kernels mark their totals. They also mend those, unless the host is to look at the result anyway.
---@param fold gpu.LeftFold of floats
local function guard(fold)
  local float, start = floats[fold.dtype], fold.init and magnitude(fold.init) or 0
  if fold.found and fold.found.counts then
    fold.limit = float.whole
  elseif fold.operation == "multiply" then
    fold.limit, fold.mends = LIMIT_OF_FACTORS, not fold.is_value and not fold.fn
  elseif fold.operation == "add" and start < INFINITY then
    fold.huge = max((float.largest - start) / 2 / fold.length, FLOAT32.least)
    if not fold.is_value then
      fold.marks, fold.mends = "upward", true
    elseif fold.dtype == "float64" then
      -- Lua adds float32 numbers in doubles, so of those only a part can overflow, which shows by itself.
      fold.marks = "signed"
    end
  end
end

---@param fold gpu.LeftFold
---@param totals gpu.Array of one element, which may be a wider float than the fold's
---@return any
local function take_rounded(fold, totals)
  local total = take(totals)
  return fold.dtype == "float32" and not fold.is_precise and not fold.locates and core.float32(total) or total
end

---NaN if there is one. It waits for the device.
---@param fold gpu.LeftFold
---@param totals gpu.Array|number
---@return number
local function largest_magnitude(fold, totals)
  if type(totals) == "number" then
    return abs(totals)
  elseif totals.count == 1 then
    return abs(totals:reshape(1)[1])
  end
  return take(folds.reduce(folds.new(fold.name, "maximum", totals:abs())))
end

---Whether regrouped totals may not be the left fold's.
---@param fold gpu.LeftFold of floats
---@param totals any an array, or the only one
---@return boolean
local function needs_order(fold, totals)
  if fold.init and loses_digits(fold.init, fold.dtype) then
    local largest = largest_magnitude(fold, totals)
    if largest ~= largest or largest >= magnitude(fold.init) then
      return true
    end
  end
  if fold.huge then
    if fold.mends or abs(totals) < INFINITY then
      return false
    end
    fold.marks = "finite"
    return abs(take_rounded(fold, folds.reduce(fold))) == INFINITY
  end
  -- The parallel least and greatest keep a NaN, where a function that takes one would drop it again.
  if fold.found and fold.found.takes_nan or fold.limit and not fold.mends then
    local largest = largest_magnitude(fold, totals)
    return largest ~= largest
  end
  return false
end

---One thread takes each line from the left.
---@param fold gpu.LeftFold
---@param note "function"|"range" why, for a profile
---@return gpu.Array
local function fold_in_order(fold, note)
  local first, last, widest = fold.dim or 1, fold.dim or #fold.shape, fold.capacity.widest
  local outer, along, inner = split(fold.shape, first, last)
  local dtype = fold.is_value and fold.dtype == "float32" and widest or fold.dtype
  local results = core.allocate(fold.device, dtype, { outer, fold.keeps == "last" and 1 or along, inner })
  core.job({
    file = "in_order",
    kernel = "lines",
    name = fold.name,
    device = fold.device,
    float = "float32",
    shape = { outer, inner },
    first = first,
    last = last,
    is_small = fold.is_small,
    operation = fold.operation,
    fn = fold.fn,
    init = fold.init,
    dtype = dtype,
    widens = (floats[fold.source.dtype] or FLOAT64).computed == "float32" and widest == "float64" and "to float64"
      or nil,
    keeps = fold.keeps,
    note = note,
    results = results,
  }, fold.source)
  return results
end

---@param fold gpu.LeftFold whose source is not empty
---@return any
function left_fold.run(fold)
  local regroups, has_floats = not fold.found or fold.found.grouping ~= "none", floats[fold.dtype]
  if regroups then
    if has_floats and not fold.is_precise then
      guard(fold)
    end
    local totals = fold.keeps == "last" and folds.reduce(fold) or folds.scan(fold, fold.keeps == "exclusive")
    if fold.is_value then
      totals = take_rounded(fold, totals)
    end
    if not has_floats or not needs_order(fold, totals) then
      return totals
    elseif not fold.is_value then
      totals:free()
    end
  end
  local totals = fold_in_order(fold, regroups and "range" or "function")
  if fold.is_value then
    return take(totals)
  end
  return totals
end

return left_fold
