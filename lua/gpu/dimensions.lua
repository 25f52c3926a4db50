-- The dimensions that a call names. They count from 1, or backwards from -1 for the last.
local core = require("gpu.core")
local fail = require("gpu.blame").fail

local ipairs, next, type = ipairs, next, type

local dimensions = {}

---@param value any
---@param rank integer
---@return integer from 1
function dimensions.check(value, rank)
  local dim = core.check_integer(value, "a dimension")
  if dim < -rank then
    fail("dimension %s out of range %d..-1", core.describe(dim), -rank)
  elseif dim == 0 or dim > rank then
    fail("dimension %s out of range 1..%d", core.describe(dim), rank)
  end
  return dim < 0 and rank + 1 + dim or dim
end

---@param value any a dimension or a list of them
---@param rank integer
---@return integer[] in rising order
function dimensions.check_several(value, rank)
  if type(value) ~= "table" then
    return { dimensions.check(value, rank) }
  end
  local is_named, count, list = {}, 0, {}
  for _ in next, value do
    count = count + 1
    local dim = dimensions.check(value[count], rank)
    if is_named[dim] then
      fail("dimension %d is named twice", dim)
    end
    is_named[dim] = true
  end
  if count == 0 then
    fail("a list of dimensions must not be empty")
  end
  for dim = 1, rank do
    list[#list + 1] = is_named[dim] and dim or nil
  end
  return list
end

---@param list integer[]
---@return table<integer, boolean>
local function set_of(list)
  local set = {}
  for _, dim in ipairs(list) do
    set[dim] = true
  end
  return set
end

---What a reduction leaves of a shape.
---@param shape integer[]
---@param reduced? integer[] nil for all
---@param keepdim? boolean
---@return integer[]
function dimensions.reduced_shape(shape, reduced, keepdim)
  local is_reduced, left = reduced and set_of(reduced), {}
  for dim = 1, #shape do
    if is_reduced and not is_reduced[dim] then
      left[#left + 1] = shape[dim]
    elseif keepdim then
      left[#left + 1] = 1
    end
  end
  left[1] = left[1] or 1
  return left
end

---@param shape integer[]
---@param reduced? integer[] nil for all
---@return integer[] order of the dimensions, with those that are reduced last
---@return integer[] matrix the number of results, and of elements in each
local function reduced_last(shape, reduced)
  local is_reduced, order, rows, length = reduced and set_of(reduced), {}, 1, 1
  for dim = 1, #shape do
    if is_reduced and not is_reduced[dim] then
      order[#order + 1], rows = dim, rows * shape[dim]
    end
  end
  for dim = 1, #shape do
    if not is_reduced or is_reduced[dim] then
      order[#order + 1], length = dim, length * shape[dim]
    end
  end
  return order, { rows, length }
end

---A matrix with a row for each result of a reduction, whose elements are in row-major order.
---@param array gpu.Array
---@param reduced? integer[] nil for all
---@return gpu.Array
function dimensions.as_rows(array, reduced)
  local order, matrix = reduced_last(array.shape, reduced)
  return array:permute(order):reshape(matrix)
end

---Undoes `as_rows` for an array of that shape.
---@param rows gpu.Array
---@param shape integer[]
---@param reduced? integer[]
---@return gpu.Array
function dimensions.from_rows(rows, shape, reduced)
  local sizes, order = {}, {}
  for place, dim in ipairs((reduced_last(shape, reduced))) do
    sizes[place], order[dim] = shape[dim], place
  end
  return rows:reshape(sizes):permute(order)
end

---The key that picks the positions from `first` to `last` along one dimension.
---@param dim integer
---@param first integer
---@param last integer
---@param step? integer
---@return table
function dimensions.range_along(dim, first, last, step)
  local key = {}
  for before = 1, dim - 1 do
    key[before] = {}
  end
  key[dim] = { first, last, step }
  return key
end

return dimensions
