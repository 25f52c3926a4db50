-- The float dtypes, by name. Any other dtype gives nil.

---@class gpu.FloatFacts
---@field largest number that is finite
---@field least number that is normal
---@field epsilon number the gap between 1 and the next
---@field whole integer up to which it holds every integer
---@field computed gpu.FloatType in which its elements are worked on, and which the results have

---@type table<string, gpu.FloatFacts>
local floats = {
  float16 = { largest = 65504.0, least = 2 ^ -14, epsilon = 2 ^ -10, whole = 2048, computed = "float32" },
  bfloat16 = {
    largest = (2 - 2 ^ -7) * 2 ^ 127,
    least = 2 ^ -126,
    epsilon = 2 ^ -7,
    whole = 256,
    computed = "float32",
  },
  float32 = {
    largest = (2 - 2 ^ -23) * 2 ^ 127,
    least = 2 ^ -126,
    epsilon = 2 ^ -23,
    whole = math.floor(2 ^ 24),
    computed = "float32",
  },
  float64 = {
    largest = (2 - 2 ^ -52) * 2 ^ 1023,
    least = 2 ^ -1022,
    epsilon = 2 ^ -52,
    whole = math.floor(2 ^ 53),
    computed = "float64",
  },
}

return floats
