-- What the methods of this folder need to know about dtypes.
local core = require("gpu.core")
local floats = require("gpu.floats")

local numbers = {}

---The float in which a function such as `exp` is computed for an array's elements.
---@param array gpu.Array
---@return gpu.FloatType
function numbers.float_for(array)
  local dtype = array.dtype
  if not floats[dtype] then
    return core.default_float(array.device)
  end
  return dtype == "float64" and dtype or "float32"
end

---@param array gpu.Array
---@return gpu.Array which is lazy, unless it is the same
function numbers.as_floats(array)
  return core.convert(array, numbers.float_for(array))
end

return numbers
