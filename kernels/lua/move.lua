-- Gather and scatter. The array that they index has a row for each position of its first dimension.
local builtins = ... ---@type kernels.Builtins
local library, gpu = builtins.library, builtins.gpu
local element, extent, position = library.element, library.extent, library.position
local error, identity = builtins._G.error, builtins.require("elements").identity

---@class kernels.Scatter
---@field target gpu.Array rows x columns
---@field rows gpu.Array for each item, from 1
---@field reduce? "add"|"min"|"max"
---@field across "items"|"columns" the last dimension of the launch
---@field winners gpu.Array for each row, its last item
---@field indices gpu.Array as the user gave them, which `rows` has checked
---@field amount? integer in place of values
---@field converts? "booleans"|"floats" to integers, before they are added

local move = {}

---@param job {across: string}
---@param a integer
---@param b integer?
---@return integer item
---@return integer column
function move.place(job, a, b)
  return a, job.across == "columns" and b or 1
end

local place = move.place

---@param job {indices: gpu.Array, across: string}
---@param a integer
---@param b integer?
---@return kernels.Element
function move.gather(job, a, b)
  local item, column = place(job, a, b)
  return element(0, position(job.indices[item], extent(2)) - 1, column - 1)
end

---@class kernels.Along
---@field indices gpu.Array outer x items, and then x inner if that is the last dimension of the launch
---@field across "items"|"columns"
---@field dim integer as the user counts it
---@field length integer of that dimension
---@field inner integer

---@param job kernels.Along
---@param outer integer
---@param item integer
---@param column integer?
---@return integer position from 0
local function position_along(job, outer, item, column)
  local listed = job.indices[outer][item]
  local index = (job.across == "columns" and listed[column] or listed) + 0 -- The sum is known not to be nil.
  local along = gpu.int64(index)
  if along ~= index or along < 1 or along > job.length then
    error("index " .. index .. " out of range 1.." .. job.length .. " (dimension " .. job.dim .. ")")
  end
  return library.between(along, 1, job.length) - 1
end

---@param job kernels.Along
---@param outer integer
---@param item integer
---@param column integer?
---@return kernels.Element
function move.gather_along(job, outer, item, column)
  return element(outer - 1, position_along(job, outer, item, column), job.across == "columns" and column - 1 or 0)
end

---@param job kernels.Along
---@param outer integer
---@param item integer
---@param column integer?
---@return integer position in row-major order, from 1
function move.flatten_along(job, outer, item, column)
  local along = position_along(job, outer, item, column)
  return ((outer - 1) * job.length + along) * job.inner + (job.across == "columns" and column or 1)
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

---The same without `rows`. A kernel that gives no results has no element in its errors, so this one names it.
---@param job kernels.Scatter
---@param item integer
---@param height integer
---@return integer row
function move.checked_row(job, item, height)
  local index = job.indices[item] + 0 -- The sum tells the compiler that it is not nil.
  local row = gpu.int64(index)
  if row ~= index or row < 1 or row > height then
    error("index " .. index .. " out of range 1.." .. height .. " (dimension 1) at element [" .. item .. "]")
  end
  return library.between(row, 1, height)
end

---@param job kernels.Scatter
---@param item integer
---@param column integer
---@return number
function move.addend_of(job, item, column)
  local value = job.amount or element(0, item - 1, column - 1)
  if job.converts == "booleans" then
    return library.choose(value, 1, 0)
  elseif job.converts == "floats" then
    -- Floats would round the integers that they are added to.
    return library.invoke("int64", identity, value)
  end
  return value
end

---For CPUs: a thread for each column, which takes the items in turn.
---@param job kernels.Scatter
---@param column integer
function move.scatter_in_turn(job, column)
  for item = 1, #job.rows do
    local row = job.target[row_of(job, item)]
    if job.reduce == "add" then
      row[column] = row[column] + move.addend_of(job, item, column)
    elseif job.reduce then
      row[column] =
        library[job.reduce == "min" and "minimum" or "maximum"](row[column], element(0, item - 1, column - 1))
    else
      row[column] = element(0, item - 1, column - 1)
    end
  end
end

---For GPUs. The atomics keep a NaN that is in the target, but not one among the values.
---@param job kernels.Scatter
---@param a integer
---@param b integer?
function move.keep_extremes(job, a, b)
  local item, column = place(job, a, b)
  local keep = job.reduce == "min" and gpu.atomic_min or gpu.atomic_max
  keep(job.target[row_of(job, item)], column, (element(0, item - 1, column - 1)))
end

---@param job kernels.Scatter
---@param a integer
---@param b integer?
function move.store_nans(job, a, b)
  local item, column = place(job, a, b)
  local value = element(0, item - 1, column - 1)
  if value ~= value then
    gpu.atomic_exchange(job.target[row_of(job, item)], column, 0 / 0)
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

return move
