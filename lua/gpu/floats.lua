-- The float dtypes, by name. Any other dtype gives nil.

---@class gpu.FloatFacts
---@field largest number that is finite
---@field least number that is normal
---@field epsilon number the gap between 1 and the next
---@field whole integer up to which it holds every integer

---@type table<string, gpu.FloatFacts>
local floats = {
  float32 = { largest = (2 - 2 ^ -23) * 2 ^ 127, least = 2 ^ -126, epsilon = 2 ^ -23, whole = math.floor(2 ^ 24) },
  float64 = { largest = (2 - 2 ^ -52) * 2 ^ 1023, least = 2 ^ -1022, epsilon = 2 ^ -52, whole = math.floor(2 ^ 53) },
}

return floats
