-- gpu.concat and gpu.stack.
local blame = require("gpu.blame")
local core = require("gpu.core")
local dimensions = require("gpu.dimensions")
local floats = require("gpu.floats")

local insert, ipairs, next, pairs, type = table.insert, ipairs, next, pairs, type
local fail, shape_text = blame.fail, blame.shape_text

local join = {}

local function check_list(name, list)
  if type(list) ~= "table" or next(list) == nil then
    fail("gpu.%s needs a list of at least one array", name)
  end
  local count = 0
  for _ in pairs(list) do
    count = count + 1
  end
  for i = 1, count do
    if not core.is_array(list[i]) then
      fail("gpu.%s needs a list of arrays, and item %d is a %s", name, i, type(list[i]))
    end
    local device = list[i].device
    if device ~= list[1].device then
      fail("gpu.%s was given arrays on %s and on %s; move one with a:to(device)", name, list[1].device.id, device.id)
    end
  end
end

local function check_dimension(dimension, rank)
  return dimension == nil and 1 or dimensions.check(dimension, rank)
end

-- All shapes must equal the first, except along `free_dimension`.
local function check_shapes(name, list, free_dimension)
  local expected = list[1].shape
  for i = 2, #list do
    local shape = list[i].shape
    local matches = #shape == #expected
    for dimension = 1, #expected do
      matches = matches and (shape[dimension] == expected[dimension] or dimension == free_dimension)
    end
    if not matches then
      fail("gpu.%s cannot join shape %s (item %d) to shape %s", name, shape_text(shape), i, shape_text(expected))
    end
  end
end

-- The dtype that they share, else the widest float among them, else int64.
local function common_dtype(list)
  local present, is_shared = {}, true
  for _, array in ipairs(list) do
    present[floats[array.dtype] and floats[array.dtype].computed or array.dtype] = true
    is_shared = is_shared and array.dtype == list[1].dtype
  end
  return is_shared and list[1].dtype or present.float64 and "float64" or present.float32 and "float32" or "int64"
end

-- Copies each array to its range or position in `places`, along one dimension of a new array.
local function assemble(list, shape, dimension, places)
  local dtype = common_dtype(list)
  local result = core.empty(shape, { dtype = dtype, device = list[1].device })
  local index = {}
  for before = 1, dimension - 1 do
    index[before] = {}
  end
  for i, array in ipairs(list) do
    index[dimension] = places[i]
    result[index]:assign(array.dtype == "bool" and dtype ~= "bool" and array:astype(dtype) or array)
  end
  return result
end

---@param list gpu.Array[]
---@param dimension? integer
---@return gpu.Array
join.concat = blame.public("gpu.concat(list [, dimension])", function(list, dimension)
  check_list("concat", list)
  local shape = list[1].shape
  dimension = check_dimension(dimension, #shape)
  check_shapes("concat", list, dimension)
  local ranges, total = {}, 0
  for i, array in ipairs(list) do
    ranges[i] = { total + 1, total + array.shape[dimension] }
    total = ranges[i][2]
  end
  shape[dimension] = total
  return assemble(list, shape, dimension, ranges)
end)

---@param list gpu.Array[]
---@param dimension? integer
---@return gpu.Array
join.stack = blame.public("gpu.stack(list [, dimension])", function(list, dimension)
  check_list("stack", list)
  local shape = list[1].shape
  dimension = check_dimension(dimension, #shape + 1)
  check_shapes("stack", list)
  local positions = {}
  for i = 1, #list do
    positions[i] = i
  end
  insert(shape, dimension, #list)
  return assemble(list, shape, dimension, positions)
end)

return join
