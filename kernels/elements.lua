-- Kernels that treat each element by itself.
local elements = {}

---Stores an expression, or converts an array.
---@param value kernels.Element
---@return kernels.Element
function elements.identity(value)
  return value
end

return elements
