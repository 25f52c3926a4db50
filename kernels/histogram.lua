-- a:histogram. Arithmetic only guesses an element's bin, and comparing it with the edges decides.
local builtins = ... ---@type kernels.Builtins
local library, gpu, math = builtins.library, builtins.gpu, builtins.math
local between, element, extent = library.between, library.element, library.extent

---@class kernels.Histogram
---@field edges gpu.Array one more than there are bins
---@field scale gpu.Array the number of bins in a unit, and the number that lie below the first edge
---@field counts gpu.Array a row of bins for each block, or one for all

local histogram = {}

-- As src/bind/histogram.c has it.
local SHARED_BINS = 4096

---@param job kernels.Histogram
---@param at integer
---@return integer? bin from 1
local function bin_of(job, at)
  local value, edges = element(0, at, 0), job.edges
  local bins = #edges - 1
  if not (value >= edges[1] and value <= edges[bins + 1]) then
    return nil
  end
  local guess = gpu.int64(math.min((value - edges[1]) * job.scale[1] + job.scale[2], bins))
  local bin = between(library.minimum(library.maximum(guess, 0) + 1, bins), 1, bins)
  while value < edges[bin] do
    bin = bin - 1
  end
  while bin < bins and value >= edges[bin + 1] do
    bin = bin + 1
  end
  return bin
end

---For CPUs, in blocks of one thread.
---@param job kernels.Histogram
function histogram.count_run(job)
  local counts, share = job.counts[gpu.block_id()], library.quotient(extent(2), gpu.grid_size()) + 1
  for at = (gpu.block_id() - 1) * share, library.minimum(gpu.block_id() * share, extent(2)) - 1 do
    local bin = bin_of(job, at)
    if bin then
      counts[bin] = counts[bin] + 1
    end
  end
end

---@param job kernels.Histogram
---@param counts gpu.Array
local function count_atomically(job, counts)
  for at = gpu.global_id() - 1, extent(2) - 1, gpu.grid_size() * gpu.block_size() do
    local bin = bin_of(job, at)
    if bin then
      gpu.atomic_add(counts, bin, 1)
    end
  end
end

---@param job kernels.Histogram
function histogram.count_shared(job)
  local counts = gpu.shared(SHARED_BINS, "int32")
  count_atomically(job, counts)
  gpu.barrier()
  for bin = gpu.thread_id(), #job.edges - 1, gpu.block_size() do
    job.counts[gpu.block_id()][bin] = counts[bin]
  end
end

---@param job kernels.Histogram
function histogram.count_global(job)
  count_atomically(job, job.counts[1])
end

return histogram
