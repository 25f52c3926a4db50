-- Every dtype through a kernel, the casts, and random numbers.
local fails = require("spec.support.fails")
local gpu = require("gpu")
local host = require("spec.support.host")

local math = math

local DTYPES = { "int8", "int16", "int32", "uint8", "uint16", "uint32", "int64", "float32", "float64", "bool" }
local EXTREMES = {
  int8 = { -128, 127 },
  int16 = { -32768, 32767 },
  int32 = { -2147483648, 2147483647 },
  uint8 = { 0, 255 },
  uint16 = { 0, 65535 },
  uint32 = { 0, 4294967295 },
  int64 = { math.mininteger or -2 ^ 53, math.maxinteger or 2 ^ 53 },
  float32 = { -2 ^ 127, 1 + 2 ^ -23 },
  float64 = { -1e308, 1 + 2 ^ -52 },
  bool = { false, true },
}

-- A vector of 16 lanes and a tail.
local function repeated(values)
  local list = {}
  for index = 1, math.max(19, #values) do
    list[index] = values[(index - 1) % #values + 1]
  end
  return list
end

local function cast_to_all(v)
  -- stylua: ignore
  return gpu.int8(v), gpu.int16(v), gpu.int32(v), gpu.uint8(v), gpu.uint16(v), gpu.uint32(v), gpu.int64(v),
    gpu.float32(v), gpu.float64(v), gpu.bool(v)
end

describe("every dtype #hosts", function()
  it("is read and written up to its extremes #schedules #doubles", function()
    local operands = {}
    for index, dtype in ipairs(DTYPES) do
      operands[index] = gpu.array(repeated(EXTREMES[dtype]), dtype)
    end
    operands[#operands + 1] = { dtype = DTYPES }
    local copy = "function(a, b, c, d, e, f, g, h, i, j) return a, b, c, d, e, f, g, h, i, j end"
    local results = { gpu.map(copy, host.unpack(operands)) }
    for index, dtype in ipairs(DTYPES) do
      assert.same({ dtype, repeated(EXTREMES[dtype]) }, { results[index].dtype, results[index]:totable() })
    end
  end)

  it("of integers refuses a value that it cannot hold #doubles", function()
    local function store_in_one(v, which)
      -- stylua: ignore
      return which == 1 and v or 0, which == 2 and v or 0, which == 3 and v or 0, which == 4 and v or 0,
        which == 5 and v or 0, which == 6 and v or 0, which == 7 and v or 0
    end
    local options = { dtype = { host.unpack(DTYPES, 1, 7) } }
    for which, dtype in ipairs(options.dtype) do
      local function store(value)
        return select(which, gpu.map(store_in_one, gpu.full(1, value), which, options))[1]
      end
      local low, high = EXTREMES[dtype][1], EXTREMES[dtype][2]
      local outside = dtype == "int64" and { -2 ^ 64, 2 ^ 63 } or { low - 1, high + 1 }
      assert.equal(low, store(low))
      for _, value in ipairs({ outside[1], outside[2], 0.5, 0 / 0, math.huge }) do
        fails("does not fit in " .. dtype, store, value)
      end
    end
  end)
end)

describe("the casts #hosts", function()
  it("truncate and wrap on the host #nodevice", function()
    assert.same({ 44, 300, 300, 44, 300, 300, 300, 300.75, 300.75, true }, { cast_to_all(300.75) })
    assert.same({ -1, -1, -1, 255, 65535, 4294967295, -1, -1.5, -1.5, true }, { cast_to_all(-1.5) })
    assert.same({ 0, 0, 0, 0, 0, 0, 0, math.huge, 1e300, true }, { cast_to_all(1e300) })
    assert.same({ 1, 1, 1, 1, 1, 1, 1, 1, 1, true }, { cast_to_all(true) })
    assert.same({ 0, -128, 2 ^ 24, false }, { gpu.int32(0 / 0), gpu.int8(128), gpu.float32(2 ^ 24 + 1), gpu.bool(0) })
    assert.equal("3", tostring(gpu.int32(3.5)))
    fails("gpu.int32 needs a number or a boolean, got the string '1'", gpu.int32, "1")
    fails("gpu.bool needs a number or a boolean", gpu.bool)
  end)

  it("give the same in a kernel #schedules #doubles", function()
    -- stylua: ignore
    local inputs = repeated({
      0, 0.1, -0.9, 127.5, 128, -129, 255.9, 256, 40000, -70000, 2 ^ 31, -2 ^ 31 - 1, 2 ^ 32 + 5, 2 ^ 53 + 2,
      2 ^ 63, -2 ^ 63, 2 ^ 63 + 2048, 1e300, -math.huge, 0 / 0,
    })
    local results = { gpu.run_on_gpu(inputs, cast_to_all, { dtype = DTYPES }) }
    for index, input in ipairs(inputs) do
      for which, expected in ipairs({ cast_to_all(input) }) do
        local actual = results[which][index]
        local message = ("gpu.%s(%.17g) gave %s"):format(DTYPES[which], input, tostring(actual))
        assert(expected == actual or (expected ~= expected and actual ~= actual), message)
      end
    end
  end)
end)

describe("math.random #hosts", function()
  local function draw()
    return math.random(), math.random(), math.random(6), math.random(-1, 1)
  end

  local function draws(shape)
    local lists = { gpu.map(draw, gpu.empty(shape)) }
    for index, array in ipairs(lists) do
      lists[index] = array:reshape(array.count):totable()
    end
    return lists
  end

  local function distinct(...)
    local seen, values = {}, {}
    for _, list in ipairs({ ... }) do
      for _, value in ipairs(list) do
        values[#values + 1] = not seen[value] and value or nil
        seen[value] = true
      end
    end
    table.sort(values)
    return values
  end

  it("gives each draw, element and call its own numbers, within the range", function()
    local first, second = draws(500), draws(500)
    local floats = distinct(first[1], first[2], second[1], second[2])
    assert.equal(2000, #floats)
    assert.is_true(floats[1] >= 0 and floats[2000] < 1)
    assert.same({ { 1, 2, 3, 4, 5, 6 }, { -1, 0, 1 } }, { distinct(first[3]), distinct(first[4]) })
  end)

  it("repeats after gpu.seed, whatever the shape, and whatever ran between without drawing", function()
    gpu.seed(7)
    local first, second = draws(40), draws(40)
    gpu.seed(7.0)
    assert.same(first, draws({ 2, 20 }))
    gpu.generate(0, math.abs)
    assert.same(second, draws(40))
    gpu.seed(8)
    assert.are_not.same(first[1], draws(40)[1])
    fails("a seed", gpu.seed, 0.5)
    fails("a seed", gpu.seed)
  end)
end)
