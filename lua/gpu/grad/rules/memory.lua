-- The rules of views, copies, reads and writes.
local core = require("gpu.core")
local record = require("gpu.grad.record")
local tape = require("gpu.grad.tape")
local trees = require("gpu.grad.trees")

local ipairs, next, rawget, type = ipairs, next, rawget, type
local define, methods, is_array, plain = record.define, core.array_methods, core.is_array, tape.plain
local operators = core.array_metatable

local memory = {}

---The places of the tracked numbers in a rectangular nest of lists, by their row-major position.
---@param nest table
---@param shape integer[]
---@param dimension integer
---@param before integer rows of this dimension
---@param places table<integer, table>
---@return table<integer, table>
local function places_in(nest, shape, dimension, before, places)
  for index = 1, shape[dimension] do
    local position = before * shape[dimension] + index
    if dimension < #shape then
      places_in(rawget(nest, index), shape, dimension + 1, position - 1, places)
    else
      places[position] = tape.place(rawget(nest, index))
    end
  end
  return places
end

---@param array gpu.Array made from the plain numbers of `nest`
---@param nest table
---@return gpu.Array
local function derive_from_table(array, nest)
  local places = places_in(nest, array.shape, 1, 0, {})
  return not next(places) and array
    or tape.derive(array, function(g)
      local gradients = g:reshape(g.count):totable()
      for position, place in next, places do
        tape.add(place, gradients[position])
      end
    end)
end

---Makes an array of an operand that is a table, as an expression would, and leaves any other value.
---@param value any
---@param beside? gpu.Array another operand
---@param device? gpu.Device if there is no such operand
---@return any
function memory.lift(value, beside, device)
  if type(value) ~= "table" then
    return value
  end
  local dtype = beside and beside.dtype:find("float") and beside.dtype or core.default_dtype()
  local is_tracked = trees.find(value, tape.mark)
  device = beside and beside.device or device or core.device()
  local array = core.operand(is_tracked and trees.map(value, plain) or value, device, dtype)
  return is_tracked and derive_from_table(array --[[@as gpu.Array]], value) or array
end

-- Views and copies

---@param copy gpu.Array with the elements of `source` in row-major order, or broadcast from it
---@param source any
---@return gpu.Array
local function derive_copy(copy, source)
  local place, count = tape.place(source), copy.count
  if not place or tape.mark(copy) then
    return copy
  end
  local is_reshaped = place.shape
    and count == source.count
    and table.concat(copy.shape, " ") ~= table.concat(place.shape, " ")
  return tape.derive(copy, function(g)
    g = is_reshaped and g:reshape(place.shape) or g
    tape.add(place, place.device and g.device ~= place.device and g:to(place.device) or g)
  end)
end

---@type gpu.Rule
local function copying(call, source, ...)
  return derive_copy(call(source, ...), source)
end

define(methods, "transpose permute squeeze unsqueeze diagonal eval free", record.pass)
define(core.records_metatable, "__index", record.pass)
define(operators, "__len __tostring __close", record.pass)
define(methods, "clone astype to reshape broadcast_to", copying)
define(core, "convert", copying)

define(core, "array", function(call, source, ...)
  if type(source) == "table" then
    return derive_from_table(call(trees.map(source, plain), ...), source)
  end
  return copying(call, source, ...)
end)

define(core, "operand", function(call, value, device, dtype)
  if type(value) == "table" then
    return derive_from_table(call(trees.map(value, plain), device, dtype), value)
  end
  return call(value, device, dtype)
end)

define(core, "full", function(call, shape, value, ...)
  return derive_copy(call(shape, plain(value), ...), value)
end)

-- Reads and writes

---The view that a key picks, which for one element has sizes of 1.
---@param array gpu.Array
---@param key integer|table
---@return gpu.Array
local function selected(array, key)
  local ranges = {}
  for dimension, part in ipairs(type(key) == "table" and key or { key }) do
    if type(part) == "table" then
      return array[key]
    end
    ranges[dimension] = { part, part }
  end
  return array[#ranges == #array.shape and ranges or key]
end

define(operators, "__index", function(call, array, key)
  if is_array(key) then
    return record.enter(call, array, key)
  end
  local found = call(array, key)
  if type(found) ~= "number" then
    return found
  end
  local place = tape.place(selected(array, key))
  return tape.derive(found, function(g)
    tape.add(place, g)
  end)
end)

define(core, "take", function(call, array)
  local place = tape.place(array)
  return tape.derive(call(array), function(g)
    tape.add(place, g)
  end)
end)

---Follows a write, which ends the gradient of what was there.
---@param target gpu.Array
---@param source? gpu.Place|{mark: integer}
local function derive_write(target, source)
  if not target.dtype:find("float") or not source and not tape.mark(target) then
    return
  end
  local place = tape.track(target)
  tape.push(function()
    local g = tape.take(place)
    if g then
      tape.add(source, g)
    end
  end)
  if place.is_whole and not source then
    core.tape.set_mark(target, 0)
  end
end

---@param source any
---@param target any
---@return any
local function as_source(source, target)
  if type(source) == "table" and is_array(target) and trees.find(source, tape.mark) then
    return derive_from_table(
      core.array(trees.map(source, plain), { dtype = target.dtype, device = target.device }),
      source
    )
  end
  return source
end

define(methods, "assign fill", function(call, target, source, ...)
  source = call == methods.assign and as_source(source, target) or source
  call(target, plain(source), ...)
  derive_write(target, tape.place(source))
  return target
end)

define(methods, "write_from", function(call, target, ...)
  call(target, ...)
  derive_write(target)
  return target
end)

define(operators, "__newindex", function(call, array, key, source)
  if is_array(key) then
    return record.enter(call, array, key, source)
  end
  source = as_source(source, array)
  call(array, key, plain(source))
  derive_write(selected(array, key), tape.place(source))
end)

---@type gpu.Rule
local function refuse_to_read(call)
  record.refuse(call, ", which would turn tracked values into plain ones", "if that is meant, pass it gpu.constant(a)")
end

define(methods, "totable tobytes read_into buffer", refuse_to_read)
define(core, "save", refuse_to_read)

return memory
