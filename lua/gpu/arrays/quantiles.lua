-- a:median and a:quantile, which sort the elements of each result.
local blame = require("gpu.blame")
local core = require("gpu.core")
local dimensions = require("gpu.dimensions")
local floats = require("gpu.floats")
local numbers = require("gpu.arrays.numbers")
local options = require("gpu.options")
local reductions = require("gpu.algorithms.reductions")

local floor, huge, insert, ipairs, next, type = math.floor, math.huge, table.insert, ipairs, next, type
local fail = blame.fail

local methods = {}

local INTERPOLATIONS = { "linear", "lower", "higher", "nearest", "midpoint" }

---Where a quantile lies among sorted elements.
---@param q number
---@param length integer
---@param interpolation string
---@return integer low position
---@return number weight of the next element
local function locate(q, length, interpolation)
  local place = q * (length - 1)
  local low = floor(place)
  local weight = place - low
  if weight == 0 or interpolation == "linear" then
    return low + 1, weight
  elseif interpolation == "midpoint" then
    return low + 1, 0.5
  end
  local is_nearer_above = weight > 0.5 or weight == 0.5 and low % 2 == 1
  return low + ((interpolation == "higher" or interpolation == "nearest" and is_nearer_above) and 2 or 1), 0
end

---Steps from the nearer end, so that the result never leaves the two. Where their distance is not finite, or the result
---lies halfway, each is weighted by itself.
---@param low gpu.Array
---@param high gpu.Array
---@param weight gpu.Array
---@return gpu.Array
local function between(low, high, weight)
  local gap, rest = high - low, 1 - weight
  local stepped = core.where(weight:lt(0.5), low + gap * weight, high - gap * rest)
  local mixed = core.where(gap:lt(huge):logical_and(weight:ne(0.5)), stepped, low * rest + high * weight)
  return core.where(low:eq(high), low, mixed)
end

---@param fold gpu.Reduction whose source is not empty
---@param qs number[]
---@param interpolation string
---@param blends boolean
---@return gpu.Array a row for each q, with a column for each line
local function quantiles(fold, qs, interpolation, blends)
  local sorted = dimensions.as_rows(fold.source, fold.dims):sort():transpose()
  local lows, highs, weights = {}, {}, {}
  for place, q in ipairs(qs) do
    local low, weight = locate(q, fold.length, interpolation)
    lows[place], highs[place], weights[place] = low, weight > 0 and low + 1 or low, { weight }
  end
  local results = sorted:gather(lows)
  if blends then
    local placement = { dtype = numbers.float_for(sorted), device = fold.device }
    results =
      between(numbers.as_floats(results), numbers.as_floats(sorted:gather(highs)), core.array(weights, placement))
  end
  if not floats[fold.dtype] then
    return results
  end
  local greatest = sorted[{ { -1, -1 } }]
  return core.where(greatest:ne(greatest), greatest, results):eval()
end

---@param fold gpu.Reduction
---@param qs number[]
---@param is_listed boolean whether the result has a first dimension for them
---@param interpolation string
---@return any
local function finish(fold, qs, is_listed, interpolation)
  local shape = dimensions.reduced_shape(fold.shape, fold.dims, fold.keepdim)
  local blends = interpolation == "linear" or interpolation == "midpoint"
  local results
  if is_listed and not fold.keepdim and #(fold.dims or fold.shape) == #fold.shape then
    shape = { #qs }
  elseif is_listed then
    insert(shape, 1, #qs)
  end
  if fold.count > 0 and #qs > 0 then
    results = quantiles(fold, qs, interpolation, blends):reshape(shape)
  else
    local dtype = (blends or fold.length == 0) and numbers.float_for(fold.source) or fold.dtype
    results = core.empty(shape, { dtype = dtype, device = fold.device })
    results = fold.length == 0 and results:fill(0 / 0) or results
  end
  if fold.is_value and not is_listed then
    return results[1]
  end
  return results
end

methods.median = blame.public("a:median([along])", function(array, along)
  return finish(reductions.begin_statistic("median", array, along), { 0.5 }, false, "linear")
end)

methods.quantile = blame.public("a:quantile(q [, along])", function(array, given, along)
  local fold = reductions.begin_statistic("quantile", array, along, "interpolation")
  local interpolation = fold.own_value == nil and "linear" or fold.own_value
  options.check_choice("interpolation", interpolation, INTERPOLATIONS)
  given = core.is_array(given) and #given.shape == 1 and given:totable() or given
  local listed, qs = type(given) == "table" and given or { given or false }, {}
  for _ in next, listed do
    local q = listed[#qs + 1]
    if type(q) ~= "number" or not (q >= 0 and q <= 1) then
      fail(
        "a:quantile needs a number from 0 to 1, or a list of those, got %s",
        core.describe(type(given) == "table" and q or given)
      )
    end
    qs[#qs + 1] = q
  end
  return finish(fold, qs, type(given) == "table", interpolation)
end)

return methods
