-- The float dtypes, by name. Any other dtype gives nil.

---@class gpu.FloatFacts
---@field largest number that is finite
---@field whole integer up to which it holds every integer

---@type table<string, gpu.FloatFacts>
local floats = {
  float32 = { largest = (2 - 2 ^ -23) * 2 ^ 127, whole = math.floor(2 ^ 24) },
  float64 = { largest = (2 - 2 ^ -52) * 2 ^ 1023, whole = math.floor(2 ^ 53) },
}

return floats
