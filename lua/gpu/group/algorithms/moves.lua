-- a:gather and a:scatter. Of the array and the rows that are moved, the larger stays where it is.
local core = require("gpu.core")
local dimensions = require("gpu.dimensions")
local floats = require("gpu.floats")
local parts = require("gpu.group.algorithms.parts")
local rows = require("gpu.group.rows")
local rules = require("gpu.group.rules")
local spare_first = require("gpu.group.algorithms.lines").spare_first
local tape = require("gpu.grad.tape")

local ipairs, min, select, type = ipairs, math.min, select, type
local unpack = rawget(table, "unpack") or rawget(_G, "unpack")
local methods, protect, within = core.array_methods, core.tape.protect, rules.within

-- Every rank goes through the indices of the rows that are sent one by one.
local MOST_LISTED = 2 ^ 20
local MAX_RANK = 8
local METHODS = { add = "sum", min = "min", max = "max" }

---@param members gpu.Members
---@param value any
---@param dtype gpu.DType
---@return any array if the value is a table that makes one
local function uploaded(members, value, dtype)
  if type(value) ~= "table" then
    return value
  end
  local ok, array = protect(within, core.array, value, { dtype = dtype, device = members.device })
  return ok and array or nil
end

---A member could not name a wrong index by its place in the whole. This waits for the devices.
---@param members gpu.Members
---@param indices any
---@param height integer
---@return boolean
local function are_right(members, indices, height)
  return parts.is_own(members, indices)
    and indices.dtype ~= "bool"
    and within(function()
      local is_inside = indices:ge(1):logical_and(indices:le(height))
      return (floats[indices.dtype] and is_inside:logical_and(indices:floor():eq(indices)) or is_inside):all()
    end)
end

---The shape of the rows that some indices pick.
---@param array gpu.Array
---@param indices gpu.Array
---@return integer[]
local function picked_shape(array, indices)
  local shape = indices.shape
  for dim = 2, #array.shape do
    shape[#shape + 1] = array.shape[dim]
  end
  return shape
end

---Each owner sends each member just the rows that it picks.
---@param members gpu.Members
---@param array gpu.Array
---@param indices gpu.Array which are right
---@return gpu.Array
local function send_rows(members, array, indices)
  local list = within(function()
    return indices:astype("int64"):reshape(-1):totable()
  end)
  local shape, lineage = parts.with_rows(array.shape, #list), rows.lineage(members, "gather", array, indices)
  local from, to = rows.partition(members, array.shape, { array }), rows.partition(members, shape, {})
  rows.fetch(from, { array })
  local made, moves =
    parts.each(to, function(_, first, stop)
      return core.empty(parts.with_rows(shape, stop - first), array.dtype)
    end), {}
  for receiver, own in ipairs(to) do
    local picks, places = {}, {}
    for place = own[1] + 1, own[2] do
      local owner = parts.owner_of(from, list[place])
      picks[owner], places[owner] = picks[owner] or {}, places[owner] or {}
      picks[owner][#picks[owner] + 1], places[owner][#places[owner] + 1] = list[place] - from[owner][1], place - own[1]
    end
    for owner = 1, members.size do
      local move = { from = owner, to = receiver, dtype = array.dtype }
      move.shape = picks[owner] and parts.with_rows(shape, #picks[owner])
      function move.take()
        return rows.slice(array, owner, unpack(from[owner])):gather(picks[owner])
      end
      function move.give(_, piece)
        made[receiver]:scatter(places[owner], piece)
      end
      moves[#moves + 1] = picks[owner] and move or nil
    end
  end
  members:start("a:gather", lineage, moves)()
  return core.set_shape(parts.assemble(to, shape, array.dtype, lineage, made), picked_shape(array, indices))
end

---Indices along the first dimension that are the same in every line pick whole rows.
---@param array gpu.Array
---@param indices gpu.Array
---@param along any
---@return boolean
local function picks_rows(array, indices, along)
  return along == 1 and #indices.shape == #array.shape and indices.count == #indices
end

---The operands of a move along another dimension than the first that have the array's rows, if the others have one.
---@param array gpu.Array
---@param ... any
---@return gpu.Array[]?
local function with_same_rows(array, ...)
  local sliced = { array }
  for _, operand in ipairs({ ... }) do
    local has_rows = core.is_array(operand) and #operand.shape == #array.shape and #operand > 1
    if type(operand) == "table" or has_rows and #operand ~= #array then
      return nil
    end
    sliced[#sliced + 1] = has_rows and operand or nil
  end
  return sliced
end

---@param array gpu.Array
---@param along any a dimension, or options that name one
---@return integer
local function length_along(array, along)
  return array.shape[dimensions.check(type(along) == "table" and along.dim or along, #array.shape)]
end

---@param call function
---@param members gpu.Members
---@param array gpu.Array
---@param given any
---@param along any
---@return gpu.Array?
local function gather(call, members, array, given, along, ...)
  local indices = uploaded(members, given, "int64")
  if not parts.is_own(members, indices) or select("#", ...) > 0 or rawequal(array, indices) then
    return nil
  elseif spare_first(array, along) then
    local sliced = are_right(members, indices, length_along(array, along)) and with_same_rows(array, indices)
    return sliced and parts.by_rows(call, members, sliced, array, indices, along) or nil
  elseif picks_rows(array, indices, along) then
    indices = within(methods.reshape, indices, -1)
  elseif along ~= nil then
    return nil
  end
  if #picked_shape(array, indices) > MAX_RANK or not are_right(members, indices, #array) then
    return nil
  elseif indices.count < min(#array, MOST_LISTED) and rows.partition(members, array.shape, { array }).kind == "cut" then
    return send_rows(members, array, indices)
  end
  return parts.by_rows(call, members, { indices }, array, indices)
end

parts.define(methods, "gather", gather)

---@class gpu.GroupScatter
---@field members gpu.Members
---@field array gpu.Array
---@field indices gpu.Array
---@field values any
---@field reduce? "add"|"min"|"max"
---@field lineage string

---Each member gets all the indices and values, and writes those that are for its rows.
---@param job gpu.GroupScatter
---@return gpu.Array
local function scatter_to_owners(job)
  local array, indices, values = job.array, job.indices, job.values
  local partition, shape = rows.partition(job.members, array.shape, { array }), picked_shape(array, indices)
  rows.fetch(partition, { array }, { indices, core.is_array(values) and values or nil })
  local made = parts.each(partition, function(member, first, stop)
    local copy, all =
      rows.slice(array, member, first, stop):clone(), rows.slice(indices, member):astype("int64"):reshape(-1)
    local places, own = all:gt(first):logical_and(all:le(stop)):nonzero(), values
    if core.is_array(values) then
      own = rows.slice(values, member):broadcast_to(shape):reshape(parts.with_rows(array.shape, #all)):gather(places)
    end
    return copy:scatter(all:gather(places) - first, own, job.reduce)
  end)
  return parts.assemble(partition, array.shape, array.dtype, job.lineage, made)
end

---Each member combines its own values in an array like the target. Sums start from 0, but on the first member.
---@param job gpu.GroupScatter
---@return gpu.Array
local function scatter_to_copies(job)
  local array, indices, values, adds = job.array, job.indices, job.values, job.reduce == "add"
  local has_rows = core.is_array(values) and #values.shape == #picked_shape(array, indices) and #values == #indices
  local sliced, whole =
    { indices, has_rows and values or nil }, { array, not has_rows and rows.storage_of(values) and values or nil }
  local partition = rows.partition(job.members, indices.shape, sliced)
  partition = partition.kind == "cut" and partition or rows.new_partition(job.members, #indices, "cut")
  rows.fetch(partition, sliced, whole)
  local float = floats[array.dtype]
  local dtype = float and float.computed or adds and "int64" or array.dtype
  local made = parts.each(partition, function(member, first, stop)
    local copy = adds and first > 0 and core.zeros(array.shape, dtype) or rows.slice(array, member):astype(dtype)
    local own = has_rows and rows.slice(values, member, first, stop)
      or whole[2] and rows.slice(values, member)
      or values
    return copy:scatter(rows.slice(indices, member, first, stop), own, job.reduce)
  end)
  local partials = { action = "a:scatter", lineage = job.lineage, from = partition, shape = array.shape }
  return parts.combine(partials, made, dtype, METHODS[job.reduce], dtype)
end

local function scattered_copy(array, ...)
  return array:clone():scatter(...)
end

---Whether a scatter of rows would be taken, were its indices right.
---@param job gpu.GroupScatter
---@param how any
---@return boolean
local function is_well_formed(job, how)
  local array, indices, sample, device = job.array, job.indices, job.values, job.members.device
  if core.is_array(sample) then
    if not parts.try(core.broadcast, core.allocate(device, "bool", sample.shape), picked_shape(array, indices)) then
      return false
    end
    sample = core.allocate(device, sample.dtype, { 1 })
  end
  return parts.rehearse(scattered_copy, job.members, { array, indices }, array, indices, sample, how) ~= nil
end

---@param job gpu.GroupScatter
---@param how any
---@return gpu.Array? result which is to replace the array's elements
local function scatter(job, how)
  local members, array, indices, values = job.members, job.array, job.indices, job.values
  if type(how) ~= "string" and spare_first(array, how) then
    local sliced = are_right(members, indices, length_along(array, how)) and with_same_rows(array, indices, values)
    return sliced and parts.by_rows(scattered_copy, members, sliced, array, indices, values, how) or nil
  end
  local names_dimension = type(how) == "number" or type(how) == "table" and how.dim ~= nil
  if names_dimension or not is_well_formed(job, how) or not are_right(members, indices, #array) then
    return nil
  end
  job.reduce = type(how) == "table" and how.reduce or type(how) == "string" and how or nil
  job.lineage = rows.lineage(members, "scatter", array, indices, values, job.reduce)
  -- Equal extremes share a gradient evenly, which they could not do from different copies.
  local may_combine = job.reduce == "add" or job.reduce and not tape.is_open
  return (may_combine and indices.count > #array and scatter_to_copies or scatter_to_owners)(job)
end

parts.define(methods, "scatter", function(_, members, array, given, values, how, ...)
  local indices = uploaded(members, given, "int64")
  local is_plain = type(values) == "number" or type(values) == "boolean" or parts.is_own(members, values)
  if parts.is_own(members, indices) and is_plain and select("#", ...) == 0 then
    local result = scatter({ members = members, array = array, indices = indices, values = values, lineage = "" }, how)
    return result and within(methods.assign, array, result)
  end
end)
