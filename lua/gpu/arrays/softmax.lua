-- a:softmax, a:log_softmax and a:logsumexp. Each takes a line's greatest element off first, so that no power overflows.
local blame = require("gpu.blame")
local core = require("gpu.core")
local dimensions = require("gpu.dimensions")
local numbers = require("gpu.arrays.numbers")
local options = require("gpu.options")
local plan = require("gpu.algorithms.plan")
local reductions = require("gpu.algorithms.reductions")

local ceil, huge, ipairs, max, min = math.ceil, math.huge, ipairs, math.max, math.min

local methods = {}

-- A thread takes a line across rows of up to the first length, and a row that is shorter than the second.
local SHORT_LINE, LANES = 128, 16
-- A longer row is shared among several blocks, unless there are enough rows to fill the device.
local GPU_ROW, LONGEST_ROW = 8192, 262144
local GPU_WARP, USUAL_ROUNDS, MOST_ROUNDS = 32, 8, 32
-- Each power of two has a kernel, but all rows up to this length share one where there is little work.
local SMALL_WORK_ROW = 1024

---@param job gpu.Job
---@param length integer
---@param block integer the most threads
local function plan_gpu_rows(job, length, block)
  local room = job.is_small and SMALL_WORK_ROW or SHORT_LINE
  while room < length do
    room = 2 * room
  end
  job.threads = min(max(ceil(room / USUAL_ROUNDS), GPU_WARP), block)
  job.rounds = ceil(room / job.threads)
  job.kernel = job.rounds <= MOST_ROUNDS and "held_rows" or "rows"
end

---Gives nil for lines that are so long and few that reductions are faster, and for those that cross a group's members.
---@param name string
---@param values gpu.Array of floats, and not empty
---@param dim integer
---@return gpu.Array? results in row-major order
local function in_one_launch(name, values, dim)
  local device, dtype, count, shape = core.inspect(values)
  local capacity, outer, length, inner = plan.capacities[device], plan.split(shape, dim, dim)
  local job = { file = "softmax", name = name, device = device, first = dim, last = dim, float = dtype, sums = dtype }
  local is_shared = length <= LONGEST_ROW and (capacity.is_for_cpu or length <= GPU_ROW or outer >= capacity.units)
  job.is_small, job.across = count <= plan.SMALL_WORK, inner > 1 and "columns" or "rows"
  if length > SHORT_LINE and (inner > 1 or not is_shared) or device.backend == "group" then
    return nil
  elseif inner > 1 or length < LANES and not job.is_small then
    job.kernel, job.shape = "lines", { outer, inner > 1 and inner or nil }
  elseif capacity.is_for_cpu then
    job.kernel, job.blocks, job.threads, job.sums = "rows", outer, LANES, capacity.widest
  else
    job.blocks = outer
    plan_gpu_rows(job, length, capacity.block)
  end
  job.results = core.allocate(device, dtype, { outer, name == "logsumexp" and 1 or length, inner > 1 and inner or nil })
  core.job(job, values)
  return job.results
end

for _, name in ipairs({ "softmax", "log_softmax" }) do
  methods[name] = blame.public(("a:%s([dim])"):format(name), function(array, given)
    local device, _, count, shape = core.inspect(array)
    local dim = options.read("a:" .. name, given, { dim = "any" }).dim
    dim = dim == nil and #shape or dimensions.check(dim, #shape)
    if count == 0 then
      return core.allocate(device, numbers.float_for(array), shape)
    end
    local values, along = numbers.as_floats(array), { dim = dim, keepdim = true }
    local results = in_one_launch(name, values, dim)
    if results then
      return core.set_shape(results, shape)
    end
    local top = values:max(along)
    local totals = (values - top):exp():sum(along)
    return name == "softmax" and (values - top):exp() / totals or (values - top) - totals:log()
  end)
end

methods.logsumexp = blame.public("a:logsumexp([along])", function(array, given)
  local fold = reductions.begin_statistic("logsumexp", array, given)
  local shape, results = dimensions.reduced_shape(fold.shape, fold.dims, fold.keepdim), nil
  local values, along = numbers.as_floats(array), { dim = fold.dims, keepdim = true }
  if fold.count == 0 then
    results = core.allocate(fold.device, values.dtype, shape):fill(-huge)
  elseif fold.dim or #fold.shape == 1 then
    results = in_one_launch("logsumexp", values, fold.dim or 1)
  end
  if not results then
    local top = values:max(along)
    -- An infinity less itself would be NaN, where the result is that infinity.
    top = core.where(top:abs():lt(huge), top, 0)
    results = top + (values - top):exp():sum(along):log()
  end
  core.set_shape(results, shape)
  if fold.is_value then
    return core.take(results)
  end
  return results
end)

return methods
