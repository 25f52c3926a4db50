-- The dtypes and operands of the methods of this folder.
local core = require("gpu.core")
local fail = require("gpu.blame").fail
local floats = require("gpu.floats")

local type = type

local numbers = {}

---The float in which a function such as `exp` is computed for an array's elements.
---@param array gpu.Array
---@return gpu.FloatType
function numbers.float_for(array)
  local float = floats[array.dtype]
  return float and float.computed or core.default_float(array.device)
end

---@param array gpu.Array
---@return gpu.Array which is lazy, unless it is the same
function numbers.as_floats(array)
  return core.convert(array, numbers.float_for(array))
end

---A second operand as an array, on the device of the first. A number or a boolean becomes a vector.
---@param call string as in "a:isclose"
---@param first gpu.Array
---@param value any
---@return gpu.Array
function numbers.beside(call, first, value)
  local device, dtype = core.inspect(first)
  local is_scalar = type(value) == "number" or type(value) == "boolean"
  local array = core.operand(is_scalar and { value } or value, device, dtype)
  if not array then
    fail("%s needs an array, a table or a number, got %s", call, core.describe(value))
  end
  return array --[[@as gpu.Array]]
end

return numbers
