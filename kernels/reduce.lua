-- One level of a reduction: a total for each chunk.
local builtins = ... ---@type kernels.Builtins
local library, gpu, fold = builtins.library, builtins.gpu, builtins.require("fold")
local element, choose, minimum, quotient = library.element, library.choose, library.minimum, library.quotient
local combine = fold.combine

---@class kernels.Reduction: kernels.Fold
---@field totals gpu.Array rows x chunks x columns
---@field positions? gpu.Array likewise, of the extremes
---@field earlier? gpu.Array the positions that the level before found
---@field row_step integer what each row adds to a position

local reduce = {}

---@param job kernels.Reduction
---@return kernels.Element
local function neutral(job)
  if job.operation == "add" then
    return 0
  elseif job.operation == "multiply" then
    return 1
  elseif job.operation == "minimum" then
    return library.highest(job.dtype)
  end
  return library.lowest(job.dtype)
end

---@param job kernels.Reduction
---@param total kernels.Element
---@param row integer
---@param chunk integer
---@param column integer
local function store(job, total, row, chunk, column)
  if job.init ~= nil then
    total = combine(job, job.init, total)
  end
  job.totals[row + 1][chunk + 1][column + 1] = total
end

---@param job kernels.Reduction
---@param along integer
---@param row integer
---@param chunk integer
---@param column integer
local function store_position(job, along, row, chunk, column)
  if job.earlier then
    job.positions[row + 1][chunk + 1][column + 1] = job.earlier[row + 1][along + 1][column + 1]
  else
    job.positions[row + 1][chunk + 1][column + 1] = row * job.row_step + along + 1
  end
end

---Whether a later value displaces the extreme so far. The first NaN stays.
---@param job kernels.Reduction
---@param value number
---@param best number
---@return boolean
local function displaces(job, value, best)
  local stands = job.operation == "minimum" and value >= best or job.operation == "maximum" and value <= best
  return choose(stands, false, best == best)
end

---For an operation that commutes. Neighbouring threads read neighbouring elements, which on a CPU are one vector.
---@param job kernels.Reduction
function reduce.rows(job)
  local row, chunk, first, count = fold.chunk_of_block(job)
  local threads, lane = gpu.block_size(), gpu.thread_id() - 1
  local rounds, total, found = quotient(count, threads), neutral(job), 0
  for round = 0, rounds - 1 do
    local value = element(row, first + round * threads + lane, 0)
    found = job.positions and choose(displaces(job, value, total), round, found) or 0
    total = combine(job, total, value)
  end
  if rounds * threads + lane < count then
    local value = element(row, first + rounds * threads + lane, 0)
    found = job.positions and choose(displaces(job, value, total), rounds, found) or 0
    total = combine(job, total, value)
  end
  local all = gpu.block_reduce(total, function(a, b)
    return combine(job, a, b)
  end)
  if job.positions then
    found = gpu.block_reduce(choose(total == all or total ~= total, found * threads + lane, count), minimum)
  end
  if lane == 0 then
    store(job, all, row, chunk, 0)
    if job.positions then
      store_position(job, first + found, row, chunk, 0)
    end
  end
end

---For any function: each thread takes a stretch of its own.
---@param job kernels.Reduction
function reduce.rows_in_order(job)
  local row, chunk, first, count = fold.chunk_of_block(job)
  local rounds = library.between(job.rounds, 1, 4096)
  local own, total = (gpu.thread_id() - 1) * rounds, nil
  if own < count then
    local running = element(row, first + own, 0)
    for at = own + 1, minimum(own + rounds, count) - 1 do
      running = combine(job, running, element(row, first + at, 0))
    end
    total = running
  end
  total = gpu.block_reduce(total, function(a, b)
    return fold.combine_present(job, a, b)
  end)
  if gpu.thread_id() == 1 then
    store(job, total, row, chunk, 0)
  end
end

---@param job kernels.Reduction
---@param a integer
---@param b integer
---@param c integer
function reduce.lines(job, a, b, c)
  local row, chunk, column, first, last = fold.chunk_of_thread(job, a, b, c)
  local total, found = element(row, first, column), 0
  for step = 1, library.between(last - first, 0, 4096) do
    local value = element(row, first + step, column)
    found = job.positions and choose(displaces(job, value, total), step, found) or 0
    total = combine(job, total, value)
  end
  store(job, total, row, chunk, column)
  if job.positions then
    store_position(job, first + found, row, chunk, column)
  end
end

return reduce
