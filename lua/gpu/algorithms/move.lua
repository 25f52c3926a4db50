-- a:gather and a:scatter, which move rows along the first dimension.
local blame = require("gpu.blame")
local core = require("gpu.core")
local floats = require("gpu.floats")
local planning = require("gpu.algorithms.plan")

local max, type = math.max, type
local allocate, describe, inspect, fail = core.allocate, core.describe, core.inspect, blame.fail

local MAX_RANK, MAX_COUNT = 8, 2 ^ 56

local moves = {}

---@class gpu.Move
---@field name string
---@field device gpu.Device
---@field dtype gpu.DType of the array
---@field rows integer in the array
---@field columns integer elements in each row
---@field indices gpu.Array
---@field index_rank integer
---@field items integer the number of indices
---@field shape integer[] of the rows that they pick

---A kernel would find a bad index only later, and spoil the array that it writes.
---@param name string
---@param list table that has been uploaded
---@param shape integer[] which it had then
---@param dimension integer
---@param rows integer
local function check_listed(name, list, shape, dimension, rows)
  local is_innermost = dimension == #shape
  for i = 1, shape[dimension] do
    local item = list[i]
    if not is_innermost then
      check_listed(name, item, shape, dimension + 1, rows)
    elseif item < 1 or item > rows then
      fail("a:%s: index %s out of range 1..%d (dimension 1)", name, describe(item), rows)
    end
  end
end

---@param name string
---@param array gpu.Array
---@param indices any
---@return gpu.Move
local function begin(name, array, indices)
  local device, dtype, _, own = inspect(array)
  if type(indices) == "table" then
    local list = indices
    indices = core.array(list, { dtype = "int64", device = device })
    check_listed(name, list, indices.shape, 1, own[1])
  elseif not core.is_array(indices) then
    fail("a:%s needs an array or a table of indices, got %s", name, describe(indices))
  end
  core.check_device(indices, device)
  local _, index_dtype, items, shape = inspect(indices)
  local index_rank, count = #shape, 1.0
  for dimension = 2, #own do
    shape[#shape + 1] = own[dimension]
  end
  for dimension = 1, #shape do
    count = count * max(shape[dimension], 1)
  end
  if index_dtype == "bool" then
    fail("a:%s needs numbers as indices, got an array of bool; see a:filter and gpu.where", name)
  elseif #shape > MAX_RANK then
    fail("a:%s would move an array of %d dimensions, and the most is %d", name, #shape, MAX_RANK)
  elseif count > MAX_COUNT then
    fail("a:%s would move too many elements", name)
  elseif items > 0 and own[1] == 0 then
    fail("a:%s was given indices, and the array has no rows", name)
  end
  return {
    name = name,
    device = device,
    dtype = dtype,
    rows = own[1],
    columns = planning.size(own, 2, #own),
    indices = indices,
    index_rank = index_rank,
    items = items,
    shape = shape,
  }
end

---Describes a launch for each element that is moved, and begins its job.
---@param move gpu.Move
---@param last integer the dimensions of the source up to this one count its rows
---@return gpu.Launch launch
---@return table job
local function new_job(move, last)
  local shape = { move.items, move.columns > 1 and move.columns or nil }
  return {
    file = "move",
    kernel = move.name,
    name = move.name,
    device = move.device,
    shape = shape,
    first = 1,
    last = last,
  }, { across = move.columns > 1 and "columns" or "items" }
end

moves.gather = core.public(function(array, indices)
  local move = begin("gather", array, indices)
  if move.items == 0 or move.columns == 0 then
    return allocate(move.device, move.dtype, move.shape)
  end
  local launch, job = new_job(move, 1)
  launch.gives, job.indices = move.dtype, move.indices:reshape(move.items)
  local results = core.job(launch, job, array)
  job.indices:free()
  return core.set_shape(results, move.shape)
end, "a:gather(indices), which works along dimension 1", 2)

---@param move gpu.Move
---@param values any
---@param dtype gpu.DType in which they are stored or added
---@param adds boolean
---@return gpu.Array
local function read_values(move, values, dtype, adds)
  if type(values) == "table" and adds and floats[dtype] then
    values = core.upload_beside(values, move.device, dtype)
    if values.dtype == "bool" then
      fail("a:scatter cannot add a table of booleans")
    end
    return values
  elseif type(values) == "table" then
    return core.array(values, { dtype = dtype, device = move.device })
  elseif not core.is_array(values) then
    return allocate(move.device, dtype, { 1 }):assign(values)
  end
  core.check_device(values, move.device)
  local _, given, _, shape = inspect(values)
  if not adds and (given == "bool") ~= (dtype == "bool") then
    fail("cannot scatter an array of %s into one of %s; convert it with a:astype(dtype)", given, dtype)
  elseif adds and dtype == "int64" and floats[given] then
    -- Floats would round the integers that they are added to.
    return allocate(move.device, dtype, shape):assign(values)
  end
  return given == "bool" and core.convert(values, dtype) or values
end

---A CPU takes the items in turn. A GPU lets the last item claim each row, or sorts the items by row to add them, so
---that the result is the same on each run.
---@param move gpu.Move
---@param target gpu.Array rows x columns
---@param values gpu.Array of the move's shape
---@param sums? gpu.DType in which values are added, if they are
local function scatter_rows(move, target, values, sums)
  local launch, job = new_job(move, move.index_rank)
  local each_element, each_item = launch.shape, { move.items }
  local function step(kernel, shape, ...)
    launch.kernel, launch.shape, launch.checked = kernel, shape, true
    return core.job(launch, job, ...)
  end
  job.target, job.adds, launch.gives = target, sums and "yes", "int64"
  job.rows = step("check_indices", each_item, move.indices)
  launch.gives = nil
  if planning.capacities[move.device].is_for_cpu then
    step("scatter_in_turn", { move.columns }, values)
  elseif sums then
    job.order, job.sums = job.rows:argsort(), allocate(move.device, sums, { move.items, move.columns })
    step("add_pieces", each_element, values)
    step("add_rows", each_element, values)
    job.sums:free()
    job.order:free()
  else
    job.winners = core.zeros(move.rows, { dtype = move.items < 2 ^ 31 and "int32" or "int64", device = move.device })
    step("claim_rows", each_item)
    step("store_winners", each_element, values)
    job.winners:free()
  end
  job.rows:free()
end

moves.scatter = core.public(function(array, indices, values, how)
  local move, adds = begin("scatter", array, indices), how ~= nil
  if adds and how ~= "add" then
    fail('the last argument of a:scatter can only be "add", got %s', describe(how))
  elseif adds and move.dtype == "bool" then
    fail("a:scatter cannot add to an array of bool")
  end
  local dtype = adds and not floats[move.dtype] and "int64" or move.dtype
  array:eval()
  values = read_values(move, values, dtype, adds):eval()
  -- Either is a new object, which can be stretched and freed.
  values = core.overlaps(values, array) and values:clone() or values[{}]
  if not core.broadcast(values, move.shape) then
    fail("a:scatter needs values of shape %s, got %s", blame.shape_text(move.shape), blame.shape_text(values.shape))
  end
  if move.items > 0 and move.columns > 0 then
    local target = array:reshape({ move.rows, move.columns })
    local sums = dtype == "float32" and values.dtype == "float64" and "float64" or dtype
    scatter_rows(move, target, values, adds and sums or nil)
    -- Where no strides could express that shape, the target is a copy.
    if not core.overlaps(target, array) then
      array:assign(core.set_shape(target, array.shape))
    end
    target:free()
  end
  values:free()
  return array
end, 'a:scatter(indices, values [, "add"]), which works along dimension 1', 4)

return moves
