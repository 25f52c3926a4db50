-- The rules that view an array, or end it. A view is the group's own affair: it only shares its array's storage.
local core = require("gpu.core")
local expressions = require("gpu.group.memory.expressions")
local journal = require("gpu.group.journal")
local rows = require("gpu.group.rows")
local rules = require("gpu.group.rules")

local abs, ipairs, type = math.abs, ipairs, type
local define_methods, rehearse, storage_of = rules.define_methods, rules.rehearse, rows.storage_of
local groups, primitives, methods, operators = core.groups, core.tape, core.array_methods, core.array_metatable

local views = {}

---@param call function
---@param array gpu.Array
---@return gpu.Array? view
local function viewing(call, _, array, ...)
  local view = rehearse(call, "none", array, ...)
  return view and groups.attach(view, storage_of(array))
end

---What `array[key]` gives, unless that is one element.
---@param array gpu.Array
---@param key any
---@return gpu.Array?
function views.slice(array, key)
  return viewing(operators.__index, nil, array, key)
end

---The view of the one element that a key picks, if it does.
---@param array gpu.Array
---@param key any
---@return gpu.Array?
function views.element(array, key)
  local shape, ranges = array.shape, {}
  local positions = type(key) == "number" and key > 0 and { key } or key
  if type(positions) ~= "table" or #positions ~= #shape then
    return nil
  end
  for dimension, size in ipairs(shape) do
    local position = positions[dimension]
    if type(position) ~= "number" or position % 1 ~= 0 or position == 0 or abs(position) > size then
      return nil
    end
    ranges[dimension] = { position, position }
  end
  return views.slice(array, ranges)
end

define_methods(methods, "transpose permute squeeze unsqueeze diagonal", viewing)

define_methods(methods, "reshape", function(call, members, array, ...)
  local is_view, view = primitives.protect(rehearse, call, "none", array, ...)
  if is_view and not primitives.owns_memory(view) then
    return groups.attach(view, storage_of(array))
  end
  local shape = rehearse(call, "none", core.allocate(members.device, array.dtype, array.shape), ...).shape
  return core.set_shape(expressions.copy(array, array.dtype, methods.clone), shape)
end)

---@param call function
---@param array gpu.Array
local function free(call, _, array, ...)
  local storage, is_owner = storage_of(array), primitives.owns_memory(array)
  journal.note(storage)
  -- A checkpoint will use it again, and the collector frees it after that.
  if journal.needs(storage) then
    return
  end
  rehearse(call, "none", array, ...)
  if is_owner then
    storage:free()
  end
end

define_methods(methods, "free", free)
define_methods(operators, "__close", free)

define_methods(methods, "buffer", function(call)
  rules.refuse(call, "its arrays lie in several buffers, so move one with a:to(device)")
end)

return views
