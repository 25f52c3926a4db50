-- Kernels that treat each element by itself.
local builtins = ... ---@type kernels.Builtins
local gpu = builtins.gpu

-- For a:astype. Here an int64 reaches them whole, which it would not in a user's function on LuaJIT.
local elements = {
  float16 = gpu.float16,
  bfloat16 = gpu.bfloat16,
  float32 = gpu.float32,
  float64 = gpu.float64,
  int8 = gpu.int8,
  int16 = gpu.int16,
  int32 = gpu.int32,
  int64 = gpu.int64,
  uint8 = gpu.uint8,
  uint16 = gpu.uint16,
  uint32 = gpu.uint32,
  bool = gpu.bool,
}

---Stores an expression, or converts an array.
---@param value kernels.Element
---@return kernels.Element
function elements.identity(value)
  return value
end

return elements
