-- a:filter: a flag for each element, and then each chunk's survivors, behind those of the chunks before it.
local builtins = ... ---@type kernels.Builtins
local library, gpu, fold = builtins.library, builtins.gpu, builtins.require("fold")
local element, choose = library.element, library.choose

---@class kernels.Filter: kernels.Fold
---@field flags gpu.Array
---@field ends gpu.Array for each chunk, the survivors up to its end
---@field results gpu.Array

local filter = {}

---@param job {fn: function}
---@param at integer
---@return boolean
function filter.test(job, at)
  return not not library.invoke(nil, job.fn, (element(0, at - 1, 0)))
end

---For CPUs, in blocks of one thread. An element that fails is overwritten by the next, which spares a branch.
---@param job kernels.Filter
function filter.pack_run(job)
  local _, chunk, at = fold.chunk_of_block(job)
  local kept, last = job.ends[chunk] or 0, job.ends[chunk + 1]
  while kept < last do
    job.results[kept + 1] = element(0, at, 0)
    kept = kept + choose(job.flags[at + 1], 1, 0)
    at = at + 1
  end
end

---@param a integer
---@param b integer
---@return integer
local function add(a, b)
  return a + b
end

---For GPUs. Each thread counts a stretch of flags, and notes where each survivor goes.
---@param job kernels.Filter
function filter.pack_tile(job)
  local _, chunk, first, count = fold.chunk_of_block(job)
  local threads, lane, rounds = gpu.block_size(), gpu.thread_id() - 1, job.rounds
  local places, kept = gpu.shared(threads * rounds, "int32"), 0
  for at = lane * rounds, library.minimum((lane + 1) * rounds, count) - 1 do
    kept = kept + choose(job.flags[first + at + 1], 1, 0)
  end
  local before = gpu.block_scan(kept, add) - kept
  for at = lane * rounds, library.minimum((lane + 1) * rounds, count) - 1 do
    if job.flags[first + at + 1] then
      before = before + 1
      places[at + 1] = before
    end
  end
  gpu.barrier()
  for round = 0, rounds - 1 do
    local at = round * threads + lane
    if places[at + 1] > 0 then
      job.results[(job.ends[chunk] or 0) + places[at + 1]] = element(0, first + at, 0)
    end
  end
end

return filter
