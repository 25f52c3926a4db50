-- The benchmarks' inputs, for each way of doing the work.
local gpu = require("gpu")
local native = require("bench.native")
local setting = require("bench.setting")

local data = {}

-- On a GPU, inputs repeat, so that Lua need not hold them. A prime is in step with no launch.
local PERIOD = setting.is_small and 251 or 65521

---@class bench.Input
---@field count integer
---@field values number[] One period.
---@field array gpu.Array
---@field buffer bench.Buffer
local Input = {}
Input.__index = Input

---@param index integer
---@return number
function Input:at(index)
  return self.values[(index - 1) % #self.values + 1]
end

---@return number[]
function Input:list()
  if #self.values == self.count then
    return self.values
  end
  local list = {}
  for index = 1, self.count do
    list[index] = self:at(index)
  end
  return list
end

---Numbers in `low`..`high` that are the same on both hosts and exact in float32.
---@param count integer
---@param low number
---@param high number
---@param seed integer
---@return bench.Input
function data.noise(count, low, high, seed)
  local values, state = {}, seed
  for index = 1, setting.is_cpu and count or math.min(count, PERIOD) do
    state = state * 48271 % 2147483647
    values[index] = low + (high - low) * (state % 4096) / 4096
  end
  local period = gpu.array(values, "float32"):tobytes()
  local bytes = period:rep(math.floor(count / #values)) .. period:sub(1, 4 * (count % #values))
  local array, buffer = gpu.frombytes(bytes, count, "float32"), native.buffer(count, bytes)
  return setmetatable({ count = count, values = values, array = array, buffer = buffer }, Input)
end

---Makes memory for loops on the host, indexed from 1.
---@alias bench.Storage fun(count: integer, input?: bench.Input): table

---@type bench.Storage
function data.table(count, input)
  if input then
    return input:list()
  end
  local list = {}
  for index = 1, count do
    list[index] = 0.0
  end
  return list
end

---@type bench.Storage
function data.floats(count, input)
  local array = require("ffi").new("float[?]", count + 1)
  for index, value in ipairs(input and input:list() or {}) do
    array[index] = value
  end
  return array
end

return data
