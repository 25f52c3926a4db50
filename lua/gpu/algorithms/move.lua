-- a:gather and a:scatter, which move whole rows, or with a dimension single elements along that.
local blame = require("gpu.blame")
local core = require("gpu.core")
local dimensions = require("gpu.dimensions")
local floats = require("gpu.floats")
local options = require("gpu.options")
local plan = require("gpu.algorithms.plan")
local scatter_add = require("gpu.algorithms.scatter_add")

local abs, floor, max, type = math.abs, math.floor, math.max, type
local allocate, describe, inspect, fail = core.allocate, core.describe, core.inspect, blame.fail

local MAX_RANK, MAX_COUNT = 8, 2 ^ 56
local HAS_ATOMICS = { int32 = true, uint32 = true, int64 = true, float32 = true, float64 = true }

local moves = {}

---A job for each element that is moved.
---@class gpu.MoveJob: gpu.Job
---@field dtype gpu.DType of the array
---@field height integer its rows
---@field columns integer elements in each row
---@field indices gpu.Array
---@field items integer the number of indices
---@field picked integer[] the shape of the rows that they pick
---@field given? gpu.DType of the values that are scattered
---@field is_one_value? boolean whether one value stands for all
---@field reduce? "add"|"min"|"max" how values are combined with the target
---@field amount? integer that is added to integers, in place of an array of values

---A kernel would find a bad index only later, and spoil the array that it writes.
---@param name string
---@param list table that has been uploaded
---@param shape integer[] which it had then
---@param dimension integer
---@param own integer[] the shape of the array
---@param dim integer along which the indices count
local function check_listed(name, list, shape, dimension, own, dim)
  local is_innermost, size = dimension == #shape, own[dim]
  for i = 1, shape[dimension] do
    local item = list[i]
    if not is_innermost then
      check_listed(name, item, shape, dimension + 1, own, dim)
    elseif item < 1 or item > size then
      fail("a:%s: index %s out of range 1..%d (dimension %d)", name, describe(item), size, dim)
    end
  end
end

---@param name string
---@param array gpu.Array
---@param indices any
---@param dim integer
---@return gpu.Array
local function read_indices(name, array, indices, dim)
  local device, _, _, own = inspect(array)
  if type(indices) == "table" then
    local uploaded = core.array(indices, { dtype = "int64", device = device })
    check_listed(name, indices, uploaded.shape, 1, own, dim)
    return uploaded
  elseif not core.operand(indices, device) then
    fail("a:%s needs an array or a table of indices, got %s", name, describe(indices))
  elseif indices.dtype == "bool" then
    fail("a:%s needs numbers as indices, got an array of bool; a mask is used as in a[mask]", name)
  end
  return indices
end

---Plans a job for each element that is moved along a dimension. The other dimensions broadcast, as in NumPy's
---take_along_axis.
---@param name string
---@param array gpu.Array
---@param indices any
---@param dim any
---@return gpu.Job job whose `indices` are nil if there is nothing to move
---@return integer[] picked the shape of the elements that are moved
---@return integer[] stretched the array's shape, once it is broadcast
local function begin_along(name, array, indices, dim)
  local device, _, _, stretched = inspect(array)
  dim = dimensions.check(dim, #stretched)
  indices = read_indices(name, array, indices, dim)
  local picked, fits = indices.shape, #indices.shape == #stretched
  for other = 1, fits and #picked or 0 do
    if other ~= dim then
      fits = fits and (picked[other] == stretched[other] or picked[other] == 1 or stretched[other] == 1)
      picked[other] = picked[other] == 1 and stretched[other] or picked[other]
      stretched[other] = picked[other]
    end
  end
  if not fits then
    local message = "a:%s along dimension %d of %s needs indices of the same rank whose other sizes broadcast, got %s"
    fail(message, name, dim, blame.shape_text(array.shape), blame.shape_text(indices.shape))
  end
  indices = plan.is_same_shape(picked, indices.shape) and indices or indices:broadcast_to(picked)
  local outer, items, inner = plan.split(picked, dim, dim)
  local job = { file = "move", name = name, device = device, first = dim, last = dim, dim = dim, inner = inner }
  job.shape, job.across = { outer, items, inner > 1 and inner or nil }, inner > 1 and "columns" or "items"
  job.length, job.is_small = stretched[dim], indices.count <= plan.SMALL_WORK
  if indices.count > 0 and job.length == 0 then
    fail("a:%s was given indices, and dimension %d of the array is empty", name, dim)
  end
  job.indices = indices.count > 0 and indices:reshape(job.shape) or nil
  return job, picked, stretched
end

---@param name string
---@param array gpu.Array
---@param indices any
---@return gpu.MoveJob
local function begin(name, array, indices)
  local device, dtype, _, own = inspect(array)
  indices = read_indices(name, array, indices, 1)
  local _, _, items, shape = inspect(indices)
  local count = 1.0
  for dimension = 2, #own do
    shape[#shape + 1] = own[dimension]
  end
  for dimension = 1, #shape do
    count = count * max(shape[dimension], 1)
  end
  if #shape > MAX_RANK then
    fail("a:%s would move an array of %d dimensions, and the most is %d", name, #shape, MAX_RANK)
  elseif count > MAX_COUNT then
    fail("a:%s would move too many elements", name)
  elseif items > 0 and own[1] == 0 then
    fail("a:%s was given indices, and the array has no rows", name)
  end
  local _, _, columns = plan.split(own, 1, 1)
  local is_small = count <= plan.SMALL_WORK
  local has_columns = columns > 1 or is_small and #own > 1
  return {
    file = "move",
    kernel = name,
    name = name,
    device = device,
    shape = { items, has_columns and columns or nil },
    first = 1,
    last = 1,
    is_small = is_small,
    across = has_columns and "columns" or "items",
    dtype = dtype,
    height = own[1],
    columns = columns,
    indices = indices,
    items = items,
    picked = shape,
  }
end

---@param array gpu.Array
---@param indices any
---@param dim any
---@return gpu.Array
local function gather_along(array, indices, dim)
  local job, picked, stretched = begin_along("gather", array, indices, dim)
  if not job.indices then
    return allocate(job.device, array.dtype, picked)
  end
  job.kernel, job.gives = "gather_along", array.dtype
  local results = core.job(job, plan.is_same_shape(stretched, array.shape) and array or array:broadcast_to(stretched))
  job.indices:free()
  return core.set_shape(results, picked)
end

moves.gather = blame.public("a:gather(indices [, dim])", function(array, indices, along)
  local dim = options.read("a:gather", along, { dim = "any" }).dim
  if dim ~= nil then
    return gather_along(array, indices, dim)
  end
  local move = begin("gather", array, indices)
  if move.items == 0 or move.columns == 0 then
    return allocate(move.device, move.dtype, move.picked)
  end
  move.gives, move.indices = move.dtype, move.indices:reshape(move.items)
  local results = core.job(move, array)
  move.indices:free()
  return core.set_shape(results, move.picked)
end)

---@param move gpu.MoveJob
---@param values any
---@param dtype gpu.DType in which they are stored or added
---@param adds boolean
---@return gpu.Array
local function read_values(move, values, dtype, adds)
  local is_table = type(values) == "table"
  if is_table and not (adds and floats[dtype]) then
    return core.array(values, { dtype = dtype, device = move.device })
  end
  local array = core.operand(values, move.device, dtype)
  if not array then
    return allocate(move.device, dtype, { 1 }):assign(values)
  end
  local given = array.dtype
  if is_table and given == "bool" then
    fail("a:scatter cannot add a table of booleans")
  elseif not adds and (given == "bool") ~= (dtype == "bool") then
    fail("cannot scatter an array of %s into one of %s; convert it with a:astype(dtype)", given, dtype)
  end
  return array
end

---Gives a new object of the shape that is picked, which the target's changes do not reach.
---@param move gpu.MoveJob
---@param array gpu.Array the target
---@param values gpu.Array
---@return gpu.Array
local function stretch_values(move, array, values)
  move.given, move.is_one_value = values.dtype, values.count == 1
  values = core.overlaps(values:eval(), array) and values:clone() or values[{}]
  if not core.broadcast(values, move.picked) then
    fail("a:scatter needs values of shape %s, got %s", blame.shape_text(move.picked), blame.shape_text(values.shape))
  end
  return values
end

---A CPU takes the items in turn. A GPU lets the last item claim each row, or adds in a way that no order changes, so
---that the result is the same on each run.
---@param move gpu.MoveJob
---@param sums? gpu.DType in which values are added, if they are
---@param ... gpu.Array the values, unless the move has an amount
local function scatter_rows(move, sums, ...)
  local each_element, each_item, is_for_cpu = move.shape, { move.items }, plan.capacities[move.device].is_for_cpu
  local function step(kernel, shape, ...)
    move.kernel, move.shape = kernel, shape
    return core.job(move, ...)
  end
  move.last = #move.indices.shape
  if sums and not is_for_cpu then
    local indices = move.indices:eval():reshape(move.items)
    move.indices = core.overlaps(indices, move.target) and indices:clone() or indices
    scatter_add(move, sums, ...)
    move.indices:free()
    return
  end
  move.checked, move.gives = true, "int64"
  move.rows = step("check_indices", each_item, move.indices)
  move.gives = nil
  local lacks_atomics = plan.pack_width(move.dtype) == 2 and not plan.capacities[move.device].has_wide_atomics
  if is_for_cpu or move.reduce and lacks_atomics then
    step("scatter_in_turn", { move.columns }, ...)
  elseif move.reduce then
    local target = move.target
    move.target = HAS_ATOMICS[move.dtype] and target or target:astype("int32")
    step("keep_extremes", each_element, ...)
    if floats[move.dtype] then
      step("store_nans", each_element, ...)
    end
    if move.target ~= target then
      target:assign(move.target)
      move.target:free()
    end
  else
    move.winners = core.zeros(move.height, { dtype = move.items < 2 ^ 31 and "int32" or "int64", device = move.device })
    step("claim_rows", each_item)
    step("store_winners", each_element, ...)
    move.winners:free()
  end
  move.rows:free()
end

---@param move gpu.MoveJob
---@param array gpu.Array
---@param sums? gpu.DType
---@param ... gpu.Array
local function scatter_into(move, array, sums, ...)
  if move.items == 0 or move.columns == 0 then
    return
  end
  local target = array:reshape({ move.height, move.columns })
  move.target = target
  scatter_rows(move, sums, ...)
  -- Where no strides could express that shape, the target is a copy.
  if not core.overlaps(target, array) then
    array:assign(core.set_shape(target, array.shape))
  end
  target:free()
end

---@param array gpu.Array
---@param indices any
---@param values any
---@param reduce? "add"|"min"|"max"
local function scatter(array, indices, values, reduce)
  local move, adds = begin("scatter", array, indices), reduce == "add"
  if reduce and floats[move.dtype] and floats[move.dtype].computed ~= move.dtype then
    -- Halves have no atomics, and a sum of them should be rounded only once.
    local wide = array:astype(floats[move.dtype].computed)
    scatter(wide, move.indices, values, reduce)
    array:assign(wide)
    wide:free()
    return
  end
  if reduce and move.dtype == "bool" then
    fail("a:scatter cannot %s an array of bool", adds and "add to" or "take the extremes in")
  end
  move.reduce = reduce
  local dtype = adds and not floats[move.dtype] and "int64" or move.dtype
  array:eval()
  if adds and dtype == "int64" and type(values) == "number" and abs(values + 0.0) < 2 ^ 53 and values % 1 == 0 then
    move.amount, move.is_one_value = floor(values), true
    scatter_into(move, array, dtype)
    return
  end
  values = read_values(move, values, dtype, adds)
  if reduce and not adds and values.dtype ~= dtype then
    -- A value that does not fit is then an error whether or not it wins, and so on every run.
    values = allocate(move.device, dtype, values.shape):assign(values)
  end
  values = stretch_values(move, array, values)
  move.converts = move.given == "bool" and "booleans" or dtype == "int64" and floats[move.given] and "floats" or nil
  local sums = dtype == "float32" and move.given == "float64" and "float64" or dtype
  scatter_into(move, array, adds and sums or nil, values)
  values:free()
end

---Scatters into the array as one vector.
---@param array gpu.Array
---@param indices any
---@param values any
---@param how {dim: any, reduce?: "add"|"min"|"max"}
local function scatter_along(array, indices, values, how)
  local job, picked, stretched = begin_along("scatter", array, indices, how.dim)
  if not plan.is_same_shape(stretched, array.shape) then
    fail(
      "a:scatter cannot write to shape %s through indices of %s",
      blame.shape_text(array.shape),
      blame.shape_text(picked)
    )
  end
  job.kernel, job.gives = "flatten_along", "int64"
  local positions = job.indices and core.set_shape(core.job(job), picked) or allocate(job.device, "int64", picked)
  if job.indices then
    job.indices:free()
  end
  local vector = array:reshape(array.count)
  scatter(vector, positions, values, how.reduce)
  if not core.overlaps(vector, array) then
    array:assign(core.set_shape(vector, stretched))
  end
  vector:free()
  positions:free()
end

local SCATTER_OPTIONS = { dim = "any", reduce = { "add", "min", "max" } }

moves.scatter = blame.public("a:scatter(indices, values [, how])", function(array, indices, values, how)
  if type(how) == "string" and how ~= "add" and how ~= "min" and how ~= "max" then
    fail('a:scatter can only combine by "add", "min" or "max", got %s', describe(how))
  end
  how = type(how) == "string" and { reduce = how } or options.read("a:scatter", how, SCATTER_OPTIONS)
  if how.dim == nil then
    scatter(array, indices, values, how.reduce)
  else
    scatter_along(array, indices, values, how)
  end
  return array
end)

return moves
