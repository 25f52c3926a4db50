local counts = require("spec.support.counts")
local fails = require("spec.support.fails")
local gpu = require("gpu")
local host = require("spec.support.host")

local function agrees(fn, input)
  local expected = {}
  for index, value in ipairs(input) do
    expected[index] = fn(value)
  end
  assert.same(expected, gpu.run_on_gpu(input, fn))
end

describe("gpu.private #schedules", function()
  local math = math

  it("gives each element a zeroed array of its own", function()
    local function commonest_digit(n)
      local seen, best = gpu.private(10, "int32"), 1
      while n > 0 do
        local digit = n % 10 + 1
        seen[digit] = seen[digit] + 1
        best = seen[digit] > seen[best] and digit or best
        n = math.floor(n / 10)
      end
      return (best - 1) * 100 + seen[best] + (seen[11] or #seen)
    end
    agrees(commonest_digit, { 0, 7, 1223, 909090, 5551212, 31415926 })
  end)

  it("is zeroed at every call, in a loop too #doubles", function()
    local function scratch()
      return gpu.private({ 2, 3 }, "float64")
    end
    agrees(function(x)
      local total = 0
      for pass = 1, 3 do
        local a, b = scratch(), scratch()
        a[2][pass] = a[2][pass] + x
        total = total * 10 + a[2][1] + a[2][2] + b[2][pass] + a.shape[2] + (a == b and 1000 or 0)
      end
      return total
    end, { 1, 2, 5 })
  end)

  it("checks its indices", function()
    local function overrun(i)
      local stack = gpu.private(4, "uint8")
      stack[i] = 1
      return stack[1]
    end
    fails("index 5 out of range 1..4 (array 'stack') at element [2]", gpu.run_on_gpu, { 4, 5 }, overrun)
  end)
end)

describe("the shape of a private array", function()
  it("may come from captured numbers, and a new one compiles again", function()
    local radius, offset = 1, 0
    local function size()
      return #gpu.private(2 * radius + 1, "float32") + offset
    end
    assert.same({ 3 }, gpu.run_on_gpu({ 0 }, size))
    offset = 10
    local builds = counts.builds(function()
      assert.same({ 13 }, gpu.run_on_gpu({ 0 }, size))
    end)
    assert.equal(0, builds)
    for _, case in ipairs({ { 4, 19 }, { 1, 13 }, { 1.5, 14 }, { 2.5, 16 } }) do
      radius = case[1]
      assert.same({ case[2] }, gpu.run_on_gpu({ 0 }, size))
    end
  end)

  it("makes its number a constant wherever it is used, in floats too", function()
    local math, side = math, 0
    local function fn(x)
      local window = gpu.private(math.ceil(side), "int32")
      window[math.floor(side / 2)] = x
      return window[2] + side / 4
    end
    for _, value in ipairs({ 5, 4.5, 7.25 }) do
      side = value
      agrees(fn, { 10, 20 })
      local _, _, parameters = gpu.translate(fn, { args = { "int32" } })
      for _, parameter in ipairs(parameters) do
        assert.not_equal("side", parameter.of)
      end
    end
  end)

  it("may be a captured list, another array's, a power, or a constructor with calls and choices", function()
    local list, model, bits, wide = { 2, 5 }, gpu.zeros({ 3, 4 }), 3, true
    local function two()
      return 2, 7
    end
    local function sizes()
      local a, b, c = gpu.private(list), gpu.private(model.shape), gpu.private(2 ^ bits)
      return a.count, b.count, #c, gpu.private({ 3, wide and bits or 1, two() }).count
    end
    assert.same({ { 10 }, { 12 }, { 8 }, { 126 } }, { gpu.run_on_gpu({ 0 }, sizes) })
    list[2], list[3], model, wide = 6, 2, gpu.zeros({ 1, 2 }), false
    assert.same({ { 24 }, { 2 }, { 8 }, { 42 } }, { gpu.run_on_gpu({ 0 }, sizes) })
  end)

  it("may be a table in a variable", function()
    local function size()
      local make, shape = gpu.private, { 2, 3 }
      return make(shape).count
    end
    assert.same({ 6 }, gpu.run_on_gpu({ 0 }, size))
  end)

  for message, body in pairs({
    ["must be the same for every thread"] = "return #gpu.private(x)",
    ["must be a whole number from 0 to 67108864, got 2.5"] = "return #gpu.private(2.5)",
    ["got -1"] = "return #gpu.private({ 2, -1 })",
    ["must be a number, or a list of 1 to 8 sizes"] = "return #gpu.private({})",
    ["the shape of gpu.private must be a number, or a list"] = "return #gpu.private({ size = 3 })",
    ["must name a dtype"] = "return #gpu.private(2, 'float')",
    ["far too large"] = "return #gpu.private({ 65536, 65536 })",
    ["take 40000 bytes, and a thread may have 16384"] = "return gpu.private(10000, 'int32')[x]",
    ["cannot be kept into the loop's next pass"] = [[
      local old; for i = 1, 3 do local new = gpu.private(2); new[1] = i; x = x + (old and old[1] or 0); old = new end
      return x]],
  }) do
    it("is refused with: " .. message, function()
      local fn = host.evaluate("local gpu = ...; return function(x) " .. body .. " end", "case", gpu)
      assert.matches("^case:1: ", fails(message, gpu.run_on_gpu, { 1, 2 }, fn))
    end)
  end
end)
