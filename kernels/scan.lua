-- The last pass of a scan. What lies before each chunk is known by then, so no block waits for another. It is combined
-- last, with a total that starts at the chunk, so that small float32 steps do not vanish beside it.
local builtins = ... ---@type kernels.Builtins
local library, gpu, fold = builtins.library, builtins.gpu, builtins.require("fold")
local element, combine = fold.element, fold.combine

---@class kernels.Scan: kernels.Fold
---@field prefixes? gpu.Array rows x chunks x columns; without it, there is one chunk
---@field results gpu.Array rows x positions, and x columns for `lines`
---@field shift 0|1 1 if the scan is exclusive

local scan = {}

---@param job kernels.Scan
---@param row integer
---@param chunk integer
---@param column integer
---@return kernels.Element
local function prefix_of(job, row, chunk, column)
  if job.prefixes then
    return job.prefixes[row + 1][chunk + 1][column + 1]
  end
  return job.init
end

---For CPUs, in blocks of one thread. Only every fourth step waits for the one before.
---@param job kernels.Scan
function scan.run(job)
  local row, chunk, first, count = fold.chunk_of_block(job)
  local before, results, shift = prefix_of(job, row, chunk, 0), job.results[row + 1], library.between(job.shift, 0, 1)
  if shift == 1 then
    results[first + 1] = before
  end
  local last = first + count - 1 - shift
  if last < first then
    return
  end
  local total = element(job, row, first, 0)
  results[first + shift + 1] = combine(job, before, total)
  local groups = library.quotient(last - first, 4)
  for group = 0, groups - 1 do
    local at = first + 1 + 4 * group
    local one = element(job, row, at, 0)
    local two = combine(job, one, element(job, row, at + 1, 0))
    local three = combine(job, two, element(job, row, at + 2, 0))
    local four = combine(job, three, element(job, row, at + 3, 0))
    results[at + shift + 1] = combine(job, before, combine(job, total, one))
    results[at + shift + 2] = combine(job, before, combine(job, total, two))
    results[at + shift + 3] = combine(job, before, combine(job, total, three))
    total = combine(job, total, four)
    results[at + shift + 4] = combine(job, before, total)
  end
  for at = first + 1 + 4 * groups, last do
    total = combine(job, total, element(job, row, at, 0))
    results[at + shift + 1] = combine(job, before, total)
  end
end

---For GPUs. Memory is read and written in rows of threads, and each thread scans a stretch of the tile in between.
---@param job kernels.Scan
function scan.tile(job)
  local row, chunk, first, count = fold.chunk_of_block(job)
  local threads, lane, rounds = gpu.block_size(), gpu.thread_id() - 1, job.rounds
  local tile, ends = gpu.shared(threads * rounds, job.dtype), gpu.shared(threads, job.dtype)
  for round = 0, rounds - 1 do
    local at = round * threads + lane
    if at < count then
      tile[at + 1] = element(job, row, first + at, 0)
    end
  end
  gpu.barrier()
  local own, total = lane * rounds, nil
  if own < count then
    local running = tile[own + 1]
    for at = own + 1, library.minimum(own + rounds, count) - 1 do
      running = combine(job, running, tile[at + 1])
      tile[at + 1] = running
    end
    total = running
  end
  total = gpu.block_scan(total, function(a, b)
    return fold.combine_present(job, a, b)
  end)
  ends[lane + 1] = total
  gpu.barrier()
  local before, results = prefix_of(job, row, chunk, 0), job.results[row + 1]
  for round = 0, rounds - 1 do
    local at = round * threads + lane
    local last = at - library.between(job.shift, 0, 1)
    if last < 0 then
      results[first + 1] = before
    elseif at < count then
      local value, owner = tile[last + 1], library.quotient(last, rounds)
      if owner > 0 then
        value = combine(job, ends[owner], value)
      end
      results[first + at + 1] = combine(job, before, value)
    end
  end
end

---@param job kernels.Scan
---@param a integer
---@param b integer
---@param c integer
function scan.lines(job, a, b, c)
  local row, chunk, column, first, last = fold.chunk_of_thread(job, a, b, c)
  local before, results = prefix_of(job, row, chunk, column), job.results[row + 1]
  local shift = library.between(job.shift, 0, 1)
  if shift == 1 then
    results[first + 1][column + 1] = before
  end
  if first + shift > last then
    return
  end
  local total = element(job, row, first, column)
  results[first + shift + 1][column + 1] = combine(job, before, total)
  for at = first + 1, last - shift do
    total = combine(job, total, element(job, row, at, column))
    results[at + shift + 1][column + 1] = combine(job, before, total)
  end
end

return scan
