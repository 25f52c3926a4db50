-- The rules that compute with arrays element by element. The members' results stay lazy.
local core = require("gpu.core")
local fallback = require("gpu.group.fallback")
local rows = require("gpu.group.rows")
local rules = require("gpu.group.rules")

local ipairs, next, select, type = ipairs, next, select, type
local unpack = rawget(table, "unpack") or rawget(_G, "unpack")
local define, define_methods, rehearse, storage_of = rules.define, rules.define_methods, rules.rehearse, rows.storage_of
local methods, operators = core.array_methods, core.array_metatable

local expressions = {}

---Applies a function to the members' rows of some operands, which broadcast to a shape.
---@param members gpu.Members
---@param shape integer[]
---@param dtype gpu.DType
---@param name string
---@param apply fun(shape: integer[], ...): gpu.Array gets the shape of its result, and then the operands
---@param ... any
---@return gpu.Array
local function map_rows(members, shape, dtype, name, apply, ...)
  local operands, count, sliced, whole = { ... }, select("#", ...), {}, {}
  for index = 1, count do
    if storage_of(operands[index]) then
      table.insert(rows.go_along(operands[index], shape) and sliced or whole, operands[index])
    end
  end
  local partition = rows.partition(members, shape, sliced, whole)
  rows.fetch(partition, sliced, whole)
  local result = rows.build(partition, shape, dtype, rows.lineage(members, name, ...), function(member, first, stop)
    local own = {}
    for index = 1, count do
      local operand = operands[index]
      own[index] = storage_of(operand) and rows.operand(operand, shape, member, first, stop) or operand
    end
    return apply({ stop - first, unpack(shape, 2) }, unpack(own, 1, count))
  end)
  members:raise_at_once()
  return result
end

---The shapes and dtypes of an expression's results. Samples that stayed would be computed when an operand is freed.
---@param call function
---@return {shape: integer[], dtype: gpu.DType}[]
local function foresee(call, ...)
  local results = { rehearse(call, "none", ...) }
  for index, sample in ipairs(results) do
    results[index] = { shape = sample.shape, dtype = sample.dtype }
    sample:free()
  end
  return results
end

---A table as large as the result takes its dtype from all its rows, so it cannot be cut.
---@type gpu.GroupRule
local function elementwise(call, members, ...)
  local samples, results = foresee(call, ...), {}
  for _, operand in next, { ... } do
    if type(operand) == "table" and #operand > 1 and rows.rank_of_table(operand) == #samples[1].shape then
      return fallback(call, members, ...)
    end
  end
  for index, sample in ipairs(samples) do
    results[index] = map_rows(members, sample.shape, sample.dtype, (rules.names[call] or "") .. index, function(_, ...)
      return (select(index, call(...)))
    end, ...)
  end
  return unpack(results)
end

define(
  operators,
  "__add __sub __mul __div __idiv __mod __pow __unm __band __bor __bxor __bnot __shl __shr",
  elementwise
)
define(methods, "abs sqrt exp log log2 log10 log1p expm1 erf pow fmod ldexp modf frexp deg rad", elementwise)
define(methods, "sin cos tan asin acos atan atan2 sinh cosh tanh floor ceil round trunc sign", elementwise)
define(methods, "saturate_uint8 clamp minimum maximum isnan isinf isfinite", elementwise)
define(methods, "lt le gt ge eq ne logical_and logical_or logical_not", elementwise)
define(core, "where", elementwise)

-- A conversion to an array's own dtype gives the array itself.
define_methods(core, "convert", function(call, members, array, dtype)
  return array.dtype == dtype and array or elementwise(call, members, array, dtype)
end)

define_methods(core, "erf log1p expm1 sign isnan isinf isfinite", rules.enter)

define_methods(methods, "broadcast_to", function(call, members, array, ...)
  return map_rows(members, foresee(call, array, ...)[1].shape, array.dtype, "broadcast_to", function(shape, own)
    return own:broadcast_to(shape)
  end, array)
end)

---@param array gpu.Array
---@param dtype gpu.DType
---@param copy fun(own: gpu.Array): gpu.Array
---@return gpu.Array
function expressions.copy(array, dtype, copy)
  return map_rows(storage_of(array).members, array.shape, dtype, dtype, function(_, own)
    return copy(own)
  end, array)
end

define_methods(methods, "clone astype", function(call, _, array, ...)
  local dtype = rehearse(call, "none", rows.empty_like(array), ...).dtype
  return expressions.copy(array, dtype, function(own)
    return own:astype(dtype)
  end)
end)

define_methods(methods, "eval", function(call, members, array, ...)
  local storage = storage_of(array)
  rehearse(call, "none", array, ...)
  members:work(function(member)
    core.groups.set_origin(storage.origins[member] or 0)
    storage:part(member):eval()
  end)
  members:raise_at_once()
  return array
end)

return expressions
