-- Gather and scatter. The array that they index has a row for each position of its first dimension.
local builtins = ... ---@type kernels.Builtins
local library, gpu = builtins.library, builtins.gpu
local element, extent, position = library.element, library.extent, library.position

---@class kernels.Scatter
---@field target gpu.Array rows x columns
---@field rows gpu.Array for each item, from 1
---@field adds? "yes"
---@field across "items"|"columns" the last dimension of the launch
---@field winners gpu.Array for each row, its last item
---@field order gpu.Array the items, sorted by row
---@field sums gpu.Array items x columns, in that order

local move = {}

-- The most items that one thread adds up.
local PIECE = 256

---@param job {across: string}
---@param a integer
---@param b integer?
---@return integer item
---@return integer column
local function place(job, a, b)
  return a, job.across == "columns" and b or 1
end

---@param job {indices: gpu.Array, across: string}
---@param a integer
---@param b integer?
---@return kernels.Element
function move.gather(job, a, b)
  local item, column = place(job, a, b)
  return element(0, position(job.indices[item], extent(2)) - 1, column - 1)
end

---@param job {target: gpu.Array}
---@param item integer
---@return integer row
function move.check_indices(job, item)
  return position(element(0, item - 1, 0), #job.target)
end

---@param job kernels.Scatter
---@param item integer
---@return integer
local function row_of(job, item)
  return position(job.rows[item], #job.target)
end

---For CPUs: a thread for each column, which takes the items in turn.
---@param job kernels.Scatter
---@param column integer
function move.scatter_in_turn(job, column)
  for item = 1, #job.rows do
    local row, value = job.target[row_of(job, item)], element(0, item - 1, column - 1)
    if job.adds then
      value = row[column] + value
    end
    row[column] = value
  end
end

---@param job kernels.Scatter
---@param item integer
function move.claim_rows(job, item)
  gpu.atomic_max(job.winners, row_of(job, item), item)
end

---@param job kernels.Scatter
---@param a integer
---@param b integer?
function move.store_winners(job, a, b)
  local item, column = place(job, a, b)
  local row = row_of(job, item)
  if job.winners[row] == item then
    job.target[row][column] = element(0, item - 1, column - 1)
  end
end

---@param job kernels.Scatter
---@param rank integer
---@return integer row 0 outside the items
local function sorted_row(job, rank)
  return job.order[rank] and job.rows[job.order[rank]] or 0
end

---Atomics would add floats in another order at each run. So the items of a row are added in pieces, which start with
---the row and after each multiple of PIECE.
---@param job kernels.Scatter
---@param a integer
---@param b integer?
function move.add_pieces(job, a, b)
  local first, column = place(job, a, b)
  local row = sorted_row(job, first)
  if first % PIECE ~= 1 and sorted_row(job, first - 1) == row then
    return
  end
  local rank, sum = first, 0
  repeat
    sum = sum + element(0, job.order[rank] - 1, column - 1)
    rank = rank + 1
  until rank % PIECE == 1 or sorted_row(job, rank) ~= row
  job.sums[first][column] = sum
end

---@param job kernels.Scatter
---@param a integer
---@param b integer?
function move.add_rows(job, a, b)
  local rank, column = place(job, a, b)
  local row = sorted_row(job, rank)
  if sorted_row(job, rank - 1) == row then
    return
  end
  local sum = job.target[row][column]
  repeat
    sum = sum + job.sums[rank][column]
    rank = rank + PIECE - (rank - 1) % PIECE
  until sorted_row(job, rank) ~= row
  job.target[row][column] = sum
end

return move
