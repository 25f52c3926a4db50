local gpu = require("gpu")

local saturate_uint8 = gpu.saturate_uint8

local FLOATS = { -math.huge, -1e30, -0.75, -0.0, 0.49, 0.5, 0.51, 1.5, 2.5, 127.25, 254.5, 254.75, 255.5, 1e30, 0 / 0 }
local BYTES = { 0, 0, 0, 0, 0, 0, 1, 2, 2, 127, 254, 255, 255, 255, 0 }

local function cast(v)
  return saturate_uint8(v)
end

describe("the saturating cast #schedules #hosts", function()
  it("rounds to the nearest byte in plain Lua", function()
    for i, number in ipairs(FLOATS) do
      assert.equal(BYTES[i], cast(number))
    end
    assert.same({ 1, 0, 255 }, { cast(true), cast(-2 ^ 62), cast(2 ^ 62) })
  end)

  for _, dtype in ipairs({ "float32", "float64" }) do
    it(
      "does the same in kernels and expressions, from " .. dtype .. (dtype == "float64" and " #doubles" or ""),
      function()
        local floats, bytes = {}, {}
        for i = 1, 100 do
          floats[i], bytes[i] = FLOATS[i % #FLOATS + 1], BYTES[i % #BYTES + 1]
        end
        local a = gpu.array(floats, dtype)
        assert.same(bytes, a:map(cast, { dtype = "uint8", fast = dtype == "float32" }):totable())
        assert.same(bytes, a:saturate_uint8():totable())
        assert.equal("uint8", a:saturate_uint8().dtype)
      end
    )
  end

  it("clamps integers, booleans and captured numbers", function()
    local a, level = gpu.array({ -2 ^ 40, -1, 7, 256, 2 ^ 32 + 3 }, "int64"), 2.5
    assert.same({ 0, 0, 7, 255, 255 }, a:map(cast):totable())
    assert.same({ 0, 0, 7, 255, 255 }, a:saturate_uint8():totable())
    assert.same({ 0, 0, 1, 1, 1 }, a:gt(0):saturate_uint8():totable())
    local function pixel()
      return { saturate_uint8(level), saturate_uint8(level * 200) }
    end
    assert.same({ { 2, 255 } }, gpu.generate(1, pixel, { dtype = "uint8" }):totable())
  end)
end)
