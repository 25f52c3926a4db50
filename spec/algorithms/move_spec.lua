local doubles = require("spec.support.doubles")
local fails = require("spec.support.fails")
local gpu = require("gpu")
local oclgrind = require("spec.support.oclgrind")
local random = require("spec.support.random")
local reference = require("spec.support.reference")

local LENGTHS = { 1, 2, 31, 255, 256, 257, 513, 1791, 1792, 1793, 4095, 4096, 4097, 8193, 20000 }
LENGTHS = oclgrind.or_least(LENGTHS, { 1, 257, 4097 })

local function list(length, low, high)
  local generator = random.new(length + high)
  return reference.nest({ length }, function()
    return generator:integer(low, high)
  end)
end

describe("moving elements #schedules", function()
  it("gathers as plain Lua does", function()
    for _, length in ipairs(LENGTHS) do
      local values, indices, expected = list(300, -99, 99), list(length, 1, 300), {}
      for i, index in ipairs(indices) do
        expected[i] = values[index]
      end
      reference.assert_list(expected, gpu.array(values, "int16"):gather(indices), length)
    end
  end)

  it("scatters as a loop does, so the last of equal indices wins", function()
    for _, length in ipairs(oclgrind.or_least(LENGTHS, { 31 })) do
      for _, rows in ipairs({ 3, 700 }) do
        local stored, summed = list(rows, 0, 9), list(rows, 0, 9)
        local a, b = gpu.array(stored, "float32"), gpu.array(summed, "float32")
        local indices, values = list(math.min(length, 4097), 1, rows), list(math.min(length, 4097), -99, 99)
        for i, index in ipairs(indices) do
          stored[index], summed[index] = values[i], summed[index] + values[i]
        end
        reference.assert_list(stored, a:scatter(indices, values), length)
        reference.assert_list(summed, b:scatter(indices, values, "add"), length)
      end
    end
  end)

  it("moves whole rows, of views too", function()
    local m = gpu.range(1, 12, 1, "uint8"):reshape({ 2, 2, 3 })
    local view = m:transpose()
    assert.same({ { { { 3, 9 }, { 6, 12 } } }, { { { 1, 7 }, { 4, 10 } } } }, view:gather({ { 3 }, { 1 } }):totable())
    view:scatter({ 1, 3, 1 }, { 10, 20 }, "add")
    assert.same({ { { 21, 2, 13 }, { 24, 5, 16 } }, { { 47, 8, 29 }, { 50, 11, 32 } } }, m:totable())
  end)

  it("filters as plain Lua does, in order", function()
    local least
    local function keeps(value)
      return value >= least and value or nil
    end
    for _, length in ipairs(LENGTHS) do
      local values = list(length, 0, 99)
      local a = gpu.array(values, "int32")
      for _, threshold in ipairs({ 0, 50, 99, 100 }) do
        least = threshold
        local expected = {}
        for _, value in ipairs(values) do
          expected[#expected + 1] = keeps(value)
        end
        reference.assert_list(expected, a:filter(keeps), length)
      end
    end
  end)

  it("counts a histogram as plain Lua does", function()
    for _, length in ipairs(LENGTHS) do
      for _, bins in ipairs({ 1, 10, 5000 }) do
        local values = list(length, -10, 3 * bins + 10)
        local expected = reference.nest({ bins }, function()
          return 0
        end)
        for _, value in ipairs(values) do
          if value >= 0 and value <= 3 * bins then
            local bin = math.min(math.floor(value / 3) + 1, bins)
            expected[bin] = expected[bin] + 1
          end
        end
        reference.assert_list(expected, gpu.array(values, "float32"):histogram(bins, 0, 3 * bins), length)
      end
    end
  end)
end)

describe("gather and scatter", function()
  it("take whole floats as indices, and name one that is not inside", function()
    local a = gpu.array({ 10, 20, 30 })
    assert.same({ 30, 10 }, a:gather(gpu.array({ 3, 1 })):totable())
    for _, index in ipairs({ 0, 4, 1.5 }) do
      a:gather(gpu.array({ 1, index }))
      local message = fails("out of range 1..3 (dimension 1) at element [2]", gpu.sync)
      assert.matches("^gather: index " .. index, message)
    end
    a:scatter(gpu.array({ 1, 2, 9 }, "int64"), 0)
    fails("scatter: index 9 out of range 1..3 (dimension 1) at element [3]", gpu.sync)
  end)

  it("read values and indices before writing over them", function()
    local a = gpu.array({ 2, 3, 1 })
    local doubled = a * 2
    assert.same({ 1, 2, 3 }, a:scatter(a, a):totable())
    assert.same({ 4, 6, 2 }, doubled:totable())
  end)

  it("refuse a sum that the dtype cannot hold", function()
    local a = gpu.full(2, 200, "uint8")
    assert.same({ 199, 200 }, a:scatter({ 1 }, -1, "add"):totable())
    a:scatter({ 2, 2 }, 50, "add")
    fails("scatter: value 300 does not fit in uint8", gpu.sync)
  end)

  it("add whole floats to integers exactly, and refuse others", function()
    local a = gpu.full(1, 16777217, "int32")
    assert.equal(16777219, a:scatter({ 1, 1 }, gpu.ones(2, "float32"), "add")[1])
    a:scatter({ 1, 1 }, gpu.full(2, 0.5, "float32"), "add")
    fails("0.5", gpu.sync)
  end)

  it("work on nothing, and refuse bad arguments", function()
    local a = gpu.ones({ 3, 2 })
    assert.same({ 0, 2 }, a:gather({}).shape)
    assert.equal(a, a:scatter({}, 5))
    fails("needs an array or a table of indices, got 2", a.gather, a, 2)
    fails("got an array of bool", a.gather, a, a:gt(0))
    fails("the array has no rows", a.gather, gpu.zeros(0), gpu.ones(1))
    fails("a:gather: index 4 out of range 1..3", a.gather, a, { { 1, 2 }, { 3, 4 } })
    fails("a:scatter: index 0 out of range 1..3", a.scatter, a, { 1, 0 }, 5)
    fails("needs values of shape {2, 2}, got {3}", a.scatter, a, { 1, 2 }, { 1, 2, 3 })
    fails("too many arguments for a:gather", a.gather, a, { 1 }, 1, 2)
    fails("too many arguments for a:scatter", a.scatter, a, { 1 }, 1, "add", 2)
    fails('can only combine by "add", "min" or "max"', a.scatter, a, { 1 }, 1, "mean")
    fails("cannot scatter an array of bool", a.scatter, a, { 1 }, a[1]:gt(0))
    assert.same({ { 1, 1 }, { 1, 1 }, { 1, 1 } }, a:totable())
  end)
end)

describe("filter", function()
  it("gives a vector of the same dtype, from an expression too", function()
    local kept = (gpu.array({ { 1, 5 }, { 7, 2 } }, "float32"):transpose() * 2):filter("function(v) return v > 3 end")
    assert.same({ "float32", { 14, 10, 4 } }, { kept.dtype, kept:totable() })
    assert.same({ 0 }, gpu.zeros({ 0, 3 }):filter(math.abs).shape)
    fails("a:filter needs a function", kept.filter, kept, kept)
    fails("too many arguments for a:filter", kept.filter, kept, math.abs, 1)
  end)
end)

describe("a histogram", function()
  it("puts an edge in the bin above it, and leaves out NaN", function()
    local edges = gpu.array({ 0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1, 0 / 0, math.huge, -1e-30 }, "float32")
    assert.same({ 1, 1, 1, 1, 1, 1, 1, 1, 1, 2 }, edges:histogram(10, 0, 1):totable())
  end)

  it("parts the values on both sides of every edge", function()
    for _, dtype in ipairs(doubles.usable({ "float32", "float64", "int32" })) do
      for _, case in ipairs({ { 256, 0, 256 }, { 7, -0.3, 1000.1 }, { 1000, 1e6, 1e6 + 3001 }, { 49, 0, 49e7 / 3 } }) do
        local bins, low, high = case[1], case[2], case[3]
        local values, expected = {}, {}
        for bin = 1, bins do
          local edge = low + (bin - 1) * ((high - low) / bins)
          edge = dtype == "int32" and math.ceil(edge) or gpu[dtype](edge)
          local step = dtype == "int32" and 1 or math.abs(edge) * (dtype == "float32" and 2 ^ -24 or 2 ^ -53) * 1.01
          values[#values + 1], values[#values + 2] = edge, gpu[dtype](edge - math.max(step, 1e-30))
          expected[bin] = bin < bins and 2 or 1
        end
        reference.assert_list(expected, gpu.array(values, dtype):histogram(bins, low, high), dtype .. ", " .. bins)
      end
    end
  end)

  it("counts bytes, and nothing", function()
    local counted = gpu.array({ { 0, 255 }, { 255, 128 } }, "uint8"):histogram(2, 0, 256)
    assert.same({ "int64", { 1, 3 } }, { counted.dtype, counted:totable() })
    assert.same({ 0, 0 }, gpu.zeros(0):histogram(2, 0, 1):totable())
  end)

  it("tells integers apart that float32 would not", function()
    local default = gpu.default_dtype()
    finally(function()
      gpu.default_dtype(default)
    end)
    gpu.default_dtype("float32")
    local start = 1700000000
    local times = gpu.array({ start - 1, start, start + 2, start + 3, start + 5, start + 10, start + 11 }, "int32")
    assert.same({ 2, 1, 1, 1 }, times:histogram(4, start, start + 10):totable())
    assert.same({ 0, 0, 1, 0, 1, 0 }, times:histogram(6, start + 0.75, start + 3.75):totable())
    assert.same({ 0 }, times:histogram(1, start + 0.25, start + 0.75):totable())
    assert.same({ 0, 7, 0 }, times:histogram(3, -1e300, 1e300):totable())
  end)

  it("refuses bad bins", function()
    local a = gpu.ones(3, "float32")
    fails("too many arguments for a:histogram", a.histogram, a, 4, 0, 1, a)
    fails("a histogram has 1 to", a.histogram, a, 0, 0, 1)
    for _, range in ipairs({ { 1, 1 }, { 0, math.huge }, { 0 / 0, 1 }, { 0 }, { -3e38, 3e38 } }) do
      fails("needs numbers with lo < hi", a.histogram, a, 4, range[1], range[2])
    end
  end)
end)
