-- How a reduction or a scan is cut into chunks. That depends on the shape and the kind of device alone, so a float
-- result is the same from run to run, whatever the strides, and fused or not.
local core = require("gpu.core")

local ceil, floor, max, min = math.ceil, math.floor, math.max, math.min

local plan = {}

---An array is seen as outer x along x inner, and each line along the middle axis is folded.
---@class gpu.FoldPlan
---@field first integer the dimensions from `first` to `last` are folded
---@field last integer
---@field outer integer
---@field along integer
---@field inner integer
---@field threads? integer in a block, which takes a chunk; nil if each thread takes its own
---@field rounds integer elements for each thread
---@field chunks integer in each line

-- No thread adds more than a few hundred values in a row, which is what keeps float32 sums accurate.
local SHORT_ROW = 64
local CPU_LANES, CPU_ROUNDS, CPU_ORDERED_ROUNDS = 16, 256, 512
local CPU_COLUMN_ROUNDS = 32 -- Each is a stream for the prefetcher to follow.
local GPU_BLOCK, GPU_WARP, GPU_BLOCKS_WANTED = 256, 32, 2048
local GPU_LEAST_ROUNDS, GPU_ROUNDS = 8, 64
local GPU_STRETCH = 7 -- It is odd, so that neighbouring threads' stretches start in different banks.

---@type table<gpu.Device, gpu.Capacity>
plan.capacities = setmetatable({}, {
  __index = function(known, device)
    known[device] = core.capacity(device)
    return known[device]
  end,
})

---The number of elements in the dimensions from `first` to `last`.
---@param shape integer[]
---@param first integer
---@param last integer
---@return integer
function plan.size(shape, first, last)
  local size = 1
  for dimension = first, last do
    size = size * shape[dimension]
  end
  return size
end

local size = plan.size

---@param capacity gpu.Capacity
---@param outer integer
---@param along integer
---@param in_stretches boolean
---@return integer threads
---@return integer rounds
local function cut_row_for_gpu(capacity, outer, along, in_stretches)
  local threads = min(capacity.block, (outer == 1 or along >= GPU_BLOCK * GPU_LEAST_ROUNDS) and GPU_BLOCK or GPU_WARP)
  if in_stretches then
    return threads, GPU_STRETCH
  elseif along <= threads * GPU_ROUNDS then
    return threads, GPU_ROUNDS
  end
  local share = floor(outer * along / (threads * GPU_BLOCKS_WANTED))
  return threads, max(GPU_LEAST_ROUNDS, min(share, GPU_ROUNDS))
end

---@param capacity gpu.Capacity
---@param shape integer[] of an array that is not empty
---@param first integer
---@param last integer
---@param commutes boolean whether the elements of a chunk may be taken in any order
---@param scans? boolean
---@return gpu.FoldPlan
function plan.cut(capacity, shape, first, last, commutes, scans)
  local outer, along, inner = size(shape, 1, first - 1), size(shape, first, last), size(shape, last + 1, #shape)
  local has_long_rows = inner == 1 and (along >= SHORT_ROW or outer == 1)
  local threads, rounds
  if not capacity.is_for_cpu and has_long_rows then
    threads, rounds = cut_row_for_gpu(capacity, outer, along, scans or not commutes)
  elseif not capacity.is_for_cpu then
    rounds = GPU_ROUNDS
  elseif not has_long_rows then
    rounds = inner < CPU_LANES and CPU_ROUNDS or CPU_COLUMN_ROUNDS
  elseif commutes then
    threads, rounds = CPU_LANES, CPU_ROUNDS
  else
    threads, rounds = 1, CPU_ORDERED_ROUNDS
  end
  return {
    first = first,
    last = last,
    outer = outer,
    along = along,
    inner = inner,
    threads = threads,
    rounds = rounds,
    chunks = ceil(along / (rounds * (threads or 1))),
  }
end

---The dimension from which a reduction of everything folds first. A CPU reads a view or a broadcast row by row in
---vectors, where it would otherwise divide at each element.
---@param capacity gpu.Capacity
---@param shape integer[]
---@return integer
function plan.first_dimension(capacity, shape)
  local first = capacity.is_for_cpu and #shape or 1
  while first > 1 and size(shape, first, #shape) < CPU_ROUNDS do
    first = first - 1
  end
  return first
end

return plan
