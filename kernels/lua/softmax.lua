-- a:softmax, a:log_softmax and a:logsumexp in one launch. A line is read from memory once, and then from registers or
-- the cache.
local builtins = ... ---@type kernels.Builtins
local library, gpu, math = builtins.library, builtins.gpu, builtins.math
local choose, element, maximum = library.choose, library.element, library.maximum

---@class kernels.Softmax
---@field name "softmax"|"log_softmax"|"logsumexp"
---@field float "float32"|"float64" in which it computes
---@field sums "float32"|"float64" in which it adds
---@field results gpu.Array rows x positions, and then x columns if the lines lie across those
---@field across "rows"|"columns"
---@field rounds integer elements for each thread, where it holds them all

local softmax = {}

local INFINITY = 1 / 0

---@param a number
---@param b number
---@return number
local function add(a, b)
  return a + b
end

---What is taken off each element of a line.
---@param job kernels.Softmax
---@param top number the greatest
---@return number
local function shift_of(job, top)
  if job.name == "logsumexp" then
    -- An infinity less itself would be NaN, where the result is that infinity.
    return choose(math.abs(top) < INFINITY, top, gpu[job.float](0))
  end
  return top
end

---@param a number
---@param b number
---@return number
local function greater(a, b)
  return maximum(a, b)
end

---One thread's share of a line.
---@param job kernels.Softmax
---@param row integer from 0, as the column is
---@param column integer
---@param each fun(visit: fun(total: any, along: integer): any, start: any): any folds the thread's positions
---@param share fun(own: number, combine: function): number combines the threads' totals
---@param leads boolean whether this thread stores what all have found
local function take_line(job, row, column, each, share, leads)
  local float, line = gpu[job.float], job.results[row + 1]
  local function store(along, value)
    if job.across == "columns" then
      line[along + 1][column + 1] = value
    else
      line[along + 1] = value
    end
  end
  local top = each(function(greatest, along)
    return maximum(greatest, element(row, along, column))
  end, library.lowest(job.float))
  top = shift_of(job, share(top, greater))
  local total = each(function(sum, along)
    local power = math.exp(element(row, along, column) - top)
    if job.name == "softmax" then
      store(along, power)
    end
    return sum + power
  end, gpu[job.sums](0))
  total = float(share(total, add))
  if job.name == "softmax" then
    each(function(_, along)
      store(along, (job.across == "columns" and line[along + 1][column + 1] or line[along + 1]) / total)
    end)
  elseif job.name == "log_softmax" then
    local shift = math.log(total)
    each(function(_, along)
      store(along, (element(row, along, column) - top) - shift)
    end)
  elseif leads then
    store(0, top + math.log(total))
  end
end

---A block for each row. Neighbouring threads read neighbouring elements, which on a CPU are one vector.
---@param job kernels.Softmax
function softmax.rows(job)
  local threads, lane, length = gpu.block_size(), gpu.thread_id() - 1, library.extent(2)
  local rounds = library.quotient(length, threads)
  local function each(visit, total)
    for round = 0, rounds - 1 do
      total = visit(total, round * threads + lane)
    end
    if rounds * threads + lane < length then
      total = visit(total, rounds * threads + lane)
    end
    return total
  end
  take_line(job, gpu.block_id() - 1, 0, each, gpu.block_reduce, lane == 0)
end

---For a GPU, and rows that fit a block's registers. Each thread has all its loads under way at once.
---@param job kernels.Softmax
function softmax.held_rows(job)
  local row, threads, lane, length = gpu.block_id(), gpu.block_size(), gpu.thread_id() - 1, library.extent(2)
  local values = { library.elements(row - 1, lane, nil, library.constant(job.rounds), threads, 1, length) }
  local lowest, powers = library.lowest(job.float), {}
  local top, total = lowest, gpu[job.float](0)
  for round = 1, #values do
    values[round] = choose((round - 1) * threads + lane < length, values[round], lowest)
    top = maximum(top, values[round])
  end
  top = shift_of(job, gpu.block_reduce(top, greater))
  for round = 1, #values do
    powers[round] = math.exp(values[round] - top)
    total = total + powers[round]
  end
  total = gpu.block_reduce(total, add)
  local shift = math.log(total)
  if job.name == "logsumexp" then
    if lane == 0 then
      job.results[row][1] = top + shift
    end
    return
  end
  for round = 1, #values do
    local along = (round - 1) * threads + lane
    if along < length then
      job.results[row][along + 1] = job.name == "softmax" and powers[round] / total or (values[round] - top) - shift
    end
  end
end

---A thread for each short line.
---@param job kernels.Softmax
---@param row integer
---@param column? integer
function softmax.lines(job, row, column)
  local function each(visit, total)
    for along = 0, library.extent(2) - 1 do
      total = visit(total, along)
    end
    return total
  end
  take_line(job, row - 1, job.across == "columns" and column - 1 or 0, each, function(own)
    return own
  end, true)
end

return softmax
