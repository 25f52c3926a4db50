-- The rules that make arrays, and move them into and out of a group.
local core = require("gpu.core")
local expressions = require("gpu.group.memory.expressions")
local rows = require("gpu.group.rows")
local rules = require("gpu.group.rules")

local floor, select, type = math.floor, select, type
local unpack = rawget(table, "unpack") or rawget(_G, "unpack")
local define, rehearse, storage_of = rules.define, rules.rehearse, rows.storage_of
local methods = core.array_methods

---@param call function
---@param dtype gpu.DType
---@return any value of each element, or nil for any
local function filling_of(call, dtype, ...)
  if call == core.full then
    return (select(2, ...))
  elseif call ~= core.zeros and call ~= core.ones then
    return nil
  elseif dtype == "bool" then
    return call == core.ones
  end
  return call == core.ones and 1 or 0
end

define(core, "empty allocate zeros ones full", function(call, members, ...)
  local array = rehearse(call, "none", ...)
  local value = filling_of(call, array.dtype, ...)
  local lineage = rows.lineage(members, array.dtype, value)
  local storage = rows.attach(array, rows.partition(members, array.shape, {}), lineage)
  if value == nil then
    storage:renew()
  else
    storage:fill(value)
  end
  members:raise_at_once()
  return array
end)

---@param members gpu.Members
---@param sample gpu.Array
---@param source table|string
---@param upload fun(shape: integer[], dtype: gpu.DType, first: integer, stop: integer): gpu.Array
---@return gpu.Array
local function uploaded(members, sample, source, upload)
  local shape, dtype = sample.shape, sample.dtype
  sample:free()
  local lineage = rows.lineage(members, source, dtype)
  local array = rows.build(rows.partition(members, shape, {}), shape, dtype, lineage, function(_, first, stop)
    return upload(shape, dtype, first, stop)
  end)
  members:raise_at_once()
  return array
end

define(core, "frombytes", function(call, members, bytes, ...)
  return uploaded(members, rehearse(call, "none", bytes, ...), bytes, function(shape, dtype, first, stop)
    local row = floor(#bytes / shape[1])
    return call(bytes:sub(first * row + 1, stop * row), { stop - first, unpack(shape, 2) }, dtype)
  end)
end)

---@param array gpu.Array
---@param device gpu.Device
---@return gpu.Array
local function move(array, device)
  local from, to = storage_of(array), rules.groups[device]
  if from and from.members == to then
    return expressions.copy(array, array.dtype, methods.clone)
  end
  local whole = from and rows.gather(array, "gather") or array
  if to then
    return rows.scatter(to, whole, rows.lineage(to, array))
  end
  return from and whole.device == device and whole or whole:to(device)
end

define(methods, "to", function(call, _, array, ...)
  if not core.is_array(array) then
    return rehearse(call, "none", array, ...)
  end
  return move(array, rehearse(call, "none", rows.empty_like(array), ...).device)
end)

define(core, "array", function(call, members, source, ...)
  if not core.is_array(source) then
    return uploaded(members, rehearse(call, "none", source, ...), source, function(_, dtype, first, stop)
      return call(rows.of_table(source, first, stop), dtype)
    end)
  end
  local sample = rehearse(call, "none", rows.empty_like(source), ...)
  local array = rules.within(core.empty, source.shape, { dtype = sample.dtype, device = sample.device })
  return rules.within(methods.assign, array, source)
end)

define(core, "operand", function(call, members, value, device, dtype)
  if type(value) == "table" then
    return rules.within(core.array, value, { device = device, dtype = dtype })
  end
  return rehearse(call, "none", value, device, dtype) and value or rules.pass(call, members, value, device, dtype)
end)
