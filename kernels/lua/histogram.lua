-- a:histogram. Arithmetic guesses an element's bin. Near an edge, comparing it with the edges decides.
local builtins = ... ---@type kernels.Builtins
local library, gpu, math = builtins.library, builtins.gpu, builtins.math
local between, choose, element, extent = library.between, library.choose, library.element, library.extent

---@class kernels.Histogram
---@field edges gpu.Array one more than there are bins
---@field scale gpu.Array the four fields of a Guess, as src/bind/api/array/bin_edges.c has it
---@field counts gpu.Array a row of bins for all of a GPU's blocks, or for each of a CPU's, which starts with a spare

local histogram = {}

-- As lua/gpu/algorithms/histogram.lua has it.
local SHARED_BINS = 4096

---A kernel's stores could be to any array, so what it reads once it must keep.
---@param job kernels.Histogram
---@return kernels.Element low
---@return kernels.Element high
---@return number scale
---@return number lead
---@return number least
---@return number most
local function read_guess(job)
  return job.edges[1], job.edges[#job.edges], job.scale[1], job.scale[2], job.scale[3], job.scale[4]
end

---@param edges gpu.Array
---@param value kernels.Element
---@param low kernels.Element
---@param high kernels.Element
---@param scale number
---@param lead number
---@param least number
---@param most number
---@return integer bin from 1, or 0 for none
local function bin_of(edges, value, low, high, scale, lead, least, most)
  local bins = #edges - 1
  local is_inside, place = choose(value >= low, value <= high, false), (value - low) * scale + lead
  local bin = between(library.truncate(math.max(0.0, math.min(bins - 1.0, place))), 0, bins - 1) + 1
  local fraction = place - (bin - 1)
  if choose(is_inside, choose(fraction > least, fraction < most, false), true) then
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

---For CPUs. The threads find the bins of a tile, in vectors, and then one of them counts those. The spare bin
---takes what lies in none, so that counting needs no branch. The number of threads is a multiple of four.
---@param job kernels.Histogram
function histogram.count_run(job)
  local threads, thread = gpu.block_size(), gpu.thread_id()
  local counts, found = job.counts[gpu.block_id()], gpu.shared(threads, "int32")
  local function count(bin)
    counts[bin + 1] = counts[bin + 1] + 1
  end
  local share = library.quotient(extent(2), gpu.grid_size()) + 1
  local last = library.minimum(gpu.block_id() * share, extent(2)) - 1
  for first = (gpu.block_id() - 1) * share, last, threads do
    local at = first + thread - 1
    found[thread] = at <= last and bin_of(job.edges, element(0, at, 0), read_guess(job)) or 0
    gpu.barrier()
    if thread == 1 then
      for four = 1, threads, 4 do
        count(found[four])
        count(found[four + 1])
        count(found[four + 2])
        count(found[four + 3])
      end
    end
    gpu.barrier()
  end
end

---Memory is only kept busy if each thread asks for several elements before it counts any.
---@param job kernels.Histogram
---@param counts gpu.Array
local function count_atomically(job, counts)
  local low, high, scale, lead, least, most = read_guess(job)
  local function count(value)
    local bin = bin_of(job.edges, value, low, high, scale, lead, least, most)
    if bin > 0 then
      gpu.atomic_add(counts, bin, 1)
    end
  end
  local threads, lane = gpu.block_size(), gpu.thread_id() - 1
  local tiles = library.quotient(extent(2), 4 * threads)
  for tile = gpu.block_id() - 1, tiles - 1, gpu.grid_size() do
    local at = 4 * threads * tile + lane
    local one, two = element(0, at, 0), element(0, at + threads, 0)
    local three, four = element(0, at + 2 * threads, 0), element(0, at + 3 * threads, 0)
    count(one)
    count(two)
    count(three)
    count(four)
  end
  if gpu.block_id() == 1 then
    for at = 4 * threads * tiles + lane, extent(2) - 1, threads do
      count(element(0, at, 0))
    end
  end
end

---@param job kernels.Histogram
function histogram.count_shared(job)
  local counts = gpu.shared(SHARED_BINS, "int32")
  count_atomically(job, counts)
  gpu.barrier()
  for bin = gpu.thread_id(), #job.edges - 1, gpu.block_size() do
    if counts[bin] > 0 then
      gpu.atomic_add(job.counts[1], bin, counts[bin])
    end
  end
end

---@param job kernels.Histogram
function histogram.count_global(job)
  count_atomically(job, job.counts[1])
end

return histogram
