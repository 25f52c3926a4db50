-- Each pair of dtypes is a kernel of its own.
local gpu = require("gpu")

local EXTREMES = {
  int8 = -128,
  int16 = -32768,
  int32 = -2147483648,
  int64 = -2 ^ 40,
  uint8 = 255,
  uint16 = 65535,
  uint32 = 3221225472,
  float32 = -1.5,
  float64 = -1.5,
  bool = true,
}

describe("a:convolve", function()
  for dtype, value in pairs(EXTREMES) do
    it("reads " .. dtype .. " with weights of every kind", function()
      local number = value == true and 1 or value
      for _, kind in ipairs({ "float32", "float64", "int64" }) do
        local result = gpu.full(70, value, dtype):convolve(gpu.array({ 3, -1 }, kind)):totable()
        assert.same({ 2 * number, 2 * number, -number }, { result[1], result[69], result[70] })
      end
    end)
  end
end)
