-- a:histogram. Each block counts in bins of its own where it can, and those are then added up.
local blame = require("gpu.blame")
local core = require("gpu.core")
local floats = require("gpu.floats")
local folds = require("gpu.algorithms.fold")
local planning = require("gpu.algorithms.plan")

local ceil, max, min, type = math.ceil, math.max, math.min, type

local MOST_BINS = 16777216
local SHARED_BINS = 4096 -- kernels/lua/histogram.lua has the same.
local GPU_BLOCKS_PER_UNIT, CPU_BLOCKS_PER_CORE = 8, 4
local LEAST_SHARE = 8192 -- A block with fewer elements than this, or than it has bins, would not earn them.
local MOST_SHARE = 2 ^ 30 -- A block's own counts have 32 bits.

---@param low any
---@param high any
---@param largest number
---@return boolean
local function is_range(low, high, largest)
  if type(low) ~= "number" or type(high) ~= "number" then
    return false
  end
  low, high = low + 0.0, high + 0.0
  return -largest <= low and low < high and high <= largest and high - low <= largest
end

---@param capacity gpu.Capacity
---@param count integer
---@param bins integer
---@return string kernel
---@return integer blocks
local function plan(capacity, count, bins)
  local kernel = bins <= SHARED_BINS and "count_shared" or "count_global"
  local share, most = LEAST_SHARE, GPU_BLOCKS_PER_UNIT * capacity.units
  if capacity.is_for_cpu then
    kernel, share, most = "count_run", max(bins, LEAST_SHARE), CPU_BLOCKS_PER_CORE * capacity.units
  end
  local wanted = ceil(count / share)
  return kernel, most > 0 and min(wanted, max(most, ceil(count / MOST_SHARE))) or wanted
end

return blame.public("a:histogram(bins, lo, hi)", function(array, bins, low, high)
  local device, dtype, count, shape = core.inspect(array)
  bins = core.check_integer(bins, "the number of bins")
  if bins < 1 or bins > MOST_BINS then
    blame.fail("a histogram has 1 to %d bins, got %s", MOST_BINS, core.describe(bins))
  elseif not is_range(low, high, floats[(floats[dtype] or floats.float64).computed].largest) then
    local message = "a:histogram(bins, lo, hi) needs numbers with lo < hi and a finite width, got %s and %s"
    blame.fail(message, core.describe(low), core.describe(high))
  elseif count == 0 then
    return core.zeros(bins, { dtype = "int64", device = device })
  end
  local elements = dtype == "bool" and core.convert(array, "uint8") or array
  local edges, scale = core.bin_edges(array, bins, low, high)
  local capacity = planning.capacities[device]
  local kernel, blocks = plan(capacity, count, bins)
  -- On a CPU each block has a row of counts, which starts with a spare bin.
  local rows, spare = capacity.is_for_cpu and blocks or 1, capacity.is_for_cpu and 1 or 0
  local counts = core.zeros({ rows, spare + bins }, { dtype = count < 2 ^ 31 and "int32" or "int64", device = device })
  core.job({
    file = "histogram",
    kernel = kernel,
    name = "histogram",
    device = device,
    float = scale.dtype,
    blocks = blocks,
    threads = capacity.block,
    first = 1,
    last = #shape,
    is_small = count <= planning.SMALL_WORK,
    edges = edges,
    scale = scale,
    counts = counts,
  }, elements)

  local totals = folds.sum_along(counts[{ {}, { spare + 1, spare + bins } }], 1, "int64", "histogram")
  counts:free()
  scale:free()
  edges:free()
  return core.set_shape(totals, { bins })
end)
