-- a:mean, a:var, a:std and a:norm. Each is right wherever its result fits, even if a sum or a square on the way
-- would not.
--
-- A single value is first tried the quick way, since waiting shows whether that has left the range. An array of
-- results cannot be looked at without a wait, so it always goes the careful way.
local blame = require("gpu.blame")
local core = require("gpu.core")
local dimensions = require("gpu.dimensions")
local floats = require("gpu.floats")
local orders = require("gpu.algorithms.orders")
local reductions = require("gpu.algorithms.reductions")

local abs, ceil, huge, ipairs, log, max, sqrt, type =
  math.abs, math.ceil, math.huge, ipairs, math.log, math.max, math.sqrt, type
local precise_sum = reductions.precise_sum

local statistics = {}

---@class gpu.Statistic
---@field name string
---@field dim? integer[]
---@field count integer of elements in each result
---@field freedom number the count less the correction, by which a variance is divided
---@field widest gpu.DType float of the device

-- Numbers beyond `large` or below `small` are scaled by a power of two, which keeps their squares in range.
local RANGES = {
  float32 = { large = 2 ^ 48, small = 2 ^ -30, down = 2 ^ -80, up = 2 ^ 78, precision = 2 ^ -9 },
  float64 = { large = 2 ^ 400, small = 2 ^ -400, down = 2 ^ -600, up = 2 ^ 600, precision = 2 ^ -23 },
}

---@param job gpu.Statistic
---@param values gpu.Array
---@return gpu.Array sums in the widest float, which broadcast with the values
local function sums(job, values)
  return core.convert(precise_sum(job.name, values, { dim = job.dim, keepdim = true }), job.widest)
end

---Gives the elements in the widest float, and what they have been multiplied by.
---@param job gpu.Statistic
---@param array gpu.Array
---@return gpu.Array
---@return gpu.Array|number
local function in_range(job, array)
  local values, range = core.convert(array, job.widest), RANGES[job.widest]
  if array.count == 0 or array.dtype ~= job.widest and job.widest == "float64" then
    return values, 1
  end
  local size = values:abs():max({ dim = job.dim, keepdim = true })
  local scale = core.where(size:gt(range.large), range.down, core.where(size:lt(range.small), range.up, 1))
  return values * scale, scale
end

---@param job gpu.Statistic
---@param array gpu.Array
---@return gpu.Array
local function means(job, array)
  if not floats[array.dtype] and array.dtype ~= "int64" then
    return sums(job, array) / job.count
  elseif array.dtype ~= job.widest then
    return sums(job, core.convert(array, job.widest)) / job.count
  end
  local scale = 2 ^ -ceil(log(max(job.count, 1), 2))
  return sums(job, array * scale) / (job.count * scale)
end

---The mean is rounded, so what it leaves over is taken off too. Large integers lose a part that is exact first.
---@param job gpu.Statistic
---@param array gpu.Array
---@return gpu.Array variances of the scaled elements
---@return gpu.Array|number scale
local function scaled_variances(job, array)
  local values, scale = in_range(job, array)
  local centre = sums(job, values) / job.count
  local rest = values - centre
  if array.dtype == "int64" and job.widest == "float64" then
    local low = array % 2048
    rest = (core.convert(array - low, "float64") - centre) + low
  end
  rest = rest - sums(job, rest) / job.count
  return sums(job, rest * rest) / job.freedom, scale
end

---@param job gpu.Statistic
---@param array gpu.Array
---@return gpu.Array
local function variances(job, array)
  local scaled, scale = scaled_variances(job, array)
  return scaled / scale / scale
end

---@param job gpu.Statistic
---@param array gpu.Array
---@return gpu.Array
local function deviations(job, array)
  local scaled, scale = scaled_variances(job, array)
  return scaled:sqrt() / scale
end

---@param job gpu.Statistic
---@param array gpu.Array
---@return gpu.Array
local function norms(job, array)
  local values, scale = in_range(job, array)
  return sums(job, values * values):sqrt() / scale
end

-- The quick ways give nil where they cannot vouch for the result.

---@param job gpu.Statistic
---@param array gpu.Array
---@return number?
local function quick_mean(job, array)
  local mean = precise_sum(job.name, array.dtype == "int64" and core.convert(array, job.widest) or array) / job.count
  return abs(mean) < huge and mean or nil
end

---@param job gpu.Statistic
---@param values gpu.Array of floats
---@return number?
local function sum_of_squares(job, values)
  local sum = precise_sum(job.name, values * values)
  return sum < huge and sqrt(sum) > RANGES[values.dtype].small and sum or nil
end

---@param job gpu.Statistic
---@param array gpu.Array
---@return number?
local function quick_norm(job, array)
  local sum = sum_of_squares(job, floats[array.dtype] and array or core.convert(array, job.widest))
  return sum and sqrt(sum)
end

---@param job gpu.Statistic
---@param array gpu.Array
---@return number?
local function quick_variance(job, array)
  local values, mean = floats[array.dtype] and array or core.convert(array, job.widest), quick_mean(job, array)
  if mean and job.count == 1 then
    return 0.0 / job.freedom
  end
  local sum = mean and sum_of_squares(job, values - core[values.dtype](mean))
  local is_precise = mean and sum and sqrt(sum / job.count) > abs(mean) * RANGES[values.dtype].precision
  return is_precise and sum / job.freedom or nil
end

---@param job gpu.Statistic
---@param array gpu.Array
---@return number?
local function quick_deviation(job, array)
  local variance = quick_variance(job, array)
  return variance and variance < huge and sqrt(variance) or nil
end

---@param fold gpu.Reduction
---@return number
local function freedom_of(fold)
  local correction = fold.own_value == nil and 0 or fold.own_value
  if type(correction) ~= "number" or not (correction > -huge and correction < huge) then
    blame.fail("the option 'correction' must be a finite number, got %s", core.describe(correction))
  end
  return max(fold.length - (correction + 0.0), 0.0)
end

---@param name string
---@param quick fun(job: gpu.Statistic, array: gpu.Array): number?
---@param careful fun(job: gpu.Statistic, array: gpu.Array): gpu.Array
---@param own_option? "correction"
local function define(name, quick, careful, own_option)
  statistics[name] = blame.public(("a:%s([along])"):format(name), function(array, along)
    local fold = reductions.begin_statistic(name, array, along, own_option)
    local dtype = floats[array.dtype] and fold.dtype or core.default_float(fold.device)
    local job = { name = name, count = fold.length, freedom = freedom_of(fold), widest = fold.capacity.widest }
    local shape = dimensions.reduced_shape(fold.shape, fold.dims, fold.keepdim)
    local swaps, turned = orders.swaps_to_memory(array, fold.device), fold.dims
    for _, swap in ipairs(swaps) do
      array = array:transpose(swap[1], swap[2])
      for place, dim in ipairs(turned or {}) do
        turned[place] = dim == swap[1] and swap[2] or dim == swap[2] and swap[1] or dim
      end
    end
    job.dim, array = turned, core.convert(array, fold.dtype)
    if fold.is_value then
      return core[dtype](quick(job, array) or careful(job, array):reshape(1):totable()[1])
    end
    local results = core.convert(careful(job, array), dtype)
    for at = #swaps, 1, -1 do
      results = results:transpose(swaps[at][1], swaps[at][2])
    end
    results = #swaps > 0 and results:clone() or results
    return #shape == #fold.shape and results or results:reshape(shape)
  end)
end

define("mean", quick_mean, means)
define("var", quick_variance, variances, "correction")
define("std", quick_deviation, deviations, "correction")
define("norm", quick_norm, norms)

return statistics
