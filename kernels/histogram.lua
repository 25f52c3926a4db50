-- a:histogram. Arithmetic guesses an element's bin. Near an edge, comparing it with the edges decides.
local builtins = ... ---@type kernels.Builtins
local library, gpu, math = builtins.library, builtins.gpu, builtins.math
local between, choose, element, extent = library.between, library.choose, library.element, library.extent

---@class kernels.Histogram
---@field edges gpu.Array one more than there are bins
---@field scale gpu.Array the four fields of a Guess, as src/bind/histogram.c has it
---@field counts gpu.Array a row of bins for each block, or one for all

local histogram = {}

-- As src/bind/histogram.c has it.
local SHARED_BINS = 4096

---@param job kernels.Histogram
---@param at integer
---@return integer bin from 1, or 0 for none
local function bin_of(job, at)
  local value, edges = element(0, at, 0), job.edges
  local bins, scale = #edges - 1, job.scale
  local is_inside, place =
    choose(value >= edges[1], value <= edges[bins + 1], false), (value - edges[1]) * scale[1] + scale[2]
  local bin = between(gpu.int32(math.max(0.0, math.min(bins - 1.0, place))), 0, bins - 1) + 1
  local fraction = place - (bin - 1)
  if choose(is_inside, choose(fraction > scale[3], fraction < scale[4], false), true) then
    return choose(is_inside, bin, 0)
  end
  while value < edges[bin] do
    bin = bin - 1
  end
  while bin < bins and value >= edges[bin + 1] do
    bin = bin + 1
  end
  return bin
end

---For CPUs. The threads find the bins of a tile, in vectors, and then one of them counts those.
---@param job kernels.Histogram
function histogram.count_run(job)
  local threads, thread = gpu.block_size(), gpu.thread_id()
  local counts, found = job.counts[gpu.block_id()], gpu.shared(threads, "int32")
  local share = library.quotient(extent(2), gpu.grid_size()) + 1
  local last = library.minimum(gpu.block_id() * share, extent(2)) - 1
  for first = (gpu.block_id() - 1) * share, last, threads do
    if first + thread - 1 <= last then
      found[thread] = bin_of(job, first + thread - 1)
    end
    gpu.barrier()
    if thread == 1 then
      for at = 1, library.minimum(last - first + 1, threads) do
        local bin = found[at]
        if bin > 0 then
          counts[bin] = counts[bin] + 1
        end
      end
    end
    gpu.barrier()
  end
end

---@param job kernels.Histogram
---@param counts gpu.Array
local function count_atomically(job, counts)
  for at = gpu.global_id() - 1, extent(2) - 1, gpu.grid_size() * gpu.block_size() do
    local bin = bin_of(job, at)
    if bin > 0 then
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
