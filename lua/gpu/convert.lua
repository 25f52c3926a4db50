-- Changing an array's dtype.
local blame = require("gpu.blame")
local core = require("gpu.core")

local convert = {}

---@param array gpu.Array
---@param dtype gpu.DType
---@return gpu.Array
convert.astype = blame.public(function(array, dtype)
  if not core.is_array(array) then
    blame.fail("expected an array, got a %s", type(array))
  end
  if type(dtype) ~= "string" then
    blame.fail("a:astype(dtype) needs the name of a dtype, got a %s", type(dtype))
  end
  if dtype == blame.field(array, "dtype") then
    return blame.call(array.clone, array)
  end
  local result = blame.call(core.empty, array.shape, { dtype = dtype, device = array.device })
  return blame.call(core.map, core[dtype], array, { out = result, name = "astype" })
end)

return convert
