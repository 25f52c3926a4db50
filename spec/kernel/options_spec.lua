-- The options of a launch, and the rules for the kernel's float type.
local counts = require("spec.support.counts")
local fails = require("spec.support.fails")
local gpu = require("gpu")

local function third(v)
  return v / 3
end

local function swap(a, b)
  return b, a
end

local function sequence(count, rule)
  local list = {}
  for index = 1, count do
    list[index] = rule(index)
  end
  return list
end

describe("the option 'dtype'", function()
  it("serves all results, or lists one for each", function()
    local first, second = gpu.map(swap, {}, {}, { dtype = "uint8" })
    assert.same({ "uint8", "uint8" }, { first.dtype, second.dtype })
    first, second = gpu.map(swap, {}, {}, { dtype = { "int16", "float32" } })
    assert.same({ "int16", "float32" }, { first.dtype, second.dtype })
  end)

  it("must agree with the function and with 'out'", function()
    local out = gpu.zeros(1, "int32")
    fails("returns 2 values, but the option 'out' or 'dtype' lists 1", gpu.map, swap, { 1 }, 2, { dtype = { "int8" } })
    fails("returns 1 value, but", gpu.map, third, { 1 }, { dtype = { "int8", "int8" } })
    fails("'dtype' is int8, but 'out' holds int32", gpu.map, third, { 1 }, { dtype = "int8", out = out })
    fails("different numbers of results", gpu.map, swap, { 1 }, 2, { dtype = { "int32" }, out = { out, out } })
  end)
end)

describe("the option 'out'", function()
  it("is written and returned, also for a table", function()
    local matrix = gpu.zeros({ 2, 2 })
    local row = matrix[2]
    assert.equal(row, gpu.run_on_gpu({ 1.5, 6 }, third, { out = row }))
    assert.same({ { 0, 0 }, { 0.5, 2 } }, matrix:totable())
  end)

  it("may be the operands themselves, which needs no temporary #schedules", function()
    local a, b = gpu.range(1, 37, 1, "int32"), gpu.range(101, 137, 1, "int32")
    local old_a, old_b = a:totable(), b:totable()
    assert.equal(1, counts.launches(gpu.map, swap, a, b, { out = { a, b } }))
    assert.same({ old_b, old_a }, { a:totable(), b:totable() })
  end)

  it("may overlap an operand in any other way", function()
    local a = gpu.range(3, 3000, 3)
    gpu.map(third, a[{ { 1, -2 } }], { out = a[{ { 2, -1 } }] })
    assert.same(
      sequence(1000, function(index)
        return index == 1 and 3 or index - 1
      end),
      a:totable()
    )
  end)

  it("may overlap a captured array", function()
    local a = gpu.range(1, 1000)
    local function mirrored(i)
      return a[#a + 1 - i]
    end
    assert.equal(a, gpu.generate(1000, mirrored, { out = a }))
    assert.same(gpu.range(1000, 1, -1):totable(), a:totable())
  end)

  it("must be live arrays of the result's shape, one for each result", function()
    local out, freed = gpu.zeros(2), gpu.zeros(2)
    freed:free()
    fails("the result has shape {3}, but 'out' has {2}", gpu.map, third, { 1, 2, 3 }, { out = out })
    fails("the result has shape {1}, but 'out' has {2}", gpu.run_on_gpu, { 1 }, third, { out = out })
    fails("the result has shape {2, 1}, but 'out' has {2}", gpu.generate, { 2, 1 }, third, { out = out })
    fails("returns 2 values", gpu.map, swap, out, out, { out = out })
    fails("must be an array, or a list of arrays, got 0", gpu.map, third, out, { out = { 0, 0 } })
    fails("one for each result", gpu.map, third, out, { out = {} })
    fails("freed", gpu.map, third, out, { out = freed })
  end)
end)

describe("a float result's dtype", function()
  after_each(function()
    gpu.default_dtype("float64")
  end)

  local function float_type(...)
    return gpu.map(third, ...).dtype
  end

  it("is that of the data it comes from, else the default #doubles", function()
    local narrow, wide, bytes = gpu.empty(0, "float32"), gpu.empty(0, "float64"), gpu.empty(0, "uint8")
    assert.equal("float32", float_type(narrow))
    assert.equal("float64", float_type(bytes, narrow))
    assert.equal("float32", float_type(narrow, wide))
    assert.equal("float32", gpu.map(math.max, bytes, narrow, { 0.1 }, 0.1).dtype)
    assert.equal("float64", gpu.map(math.max, narrow, wide).dtype)
    assert.equal("float64", float_type(bytes))
    gpu.default_dtype("float32")
    assert.equal("float32", float_type(bytes))
    assert.equal("float32", float_type({}))
    assert.equal("float64", float_type(wide))
  end)

  it("follows a captured array from call to call #doubles", function()
    local weights
    local function weigh(v)
      return v * weights[1] / 3
    end
    for _, dtype in ipairs({ "float32", "float64", "float32" }) do
      weights = gpu.empty(1, dtype)
      assert.equal(dtype, gpu.map(weigh, gpu.empty(0, "int32")).dtype)
    end
  end)

  it("has no say in the arithmetic, and follows the option 'float' #doubles", function()
    local function nudge(v)
      return (v + 1e-10) - v
    end
    assert.same({ gpu.float32(nudge(1)) }, gpu.map(nudge, { 1 }, { dtype = "float32" }):totable())
    assert.same({ 0 }, gpu.map(nudge, { 1 }, { float = "float32" }):totable())
    assert.same({ nudge(1) }, gpu.map(nudge, gpu.ones(1, "float32"), { float = "float64" }):totable())
    assert.equal("float64", float_type(gpu.empty(0, "float32"), { float = "float64" }))
    assert.equal("float32", float_type(gpu.empty(0, "float64"), { float = "float32" }))
  end)
end)

describe("the other options", function()
  it("keep the answer, and a read that is tested for nil", function()
    local a = gpu.array({ 1, 2, 4 })
    local function with_next(v, i)
      return v + (a[i + 1] or 100)
    end
    local options = { unchecked = true, fast = true, name = "with next", device = gpu.device().id }
    assert.same({ 3, 6, 104 }, gpu.run_on_gpu(a, with_next, options):totable())
  end)

  it("are refused if unknown, or of the wrong type", function()
    local function refused(text, options)
      fails(text, gpu.map, third, { 1 }, options)
      fails(text, gpu.run_on_gpu, { 1 }, third, options)
      fails(text, gpu.generate, 1, third, options)
    end
    refused("unknown option 'dytpe'", { dytpe = "int8" })
    refused("unknown option 'target'", { target = "cuda" })
    refused("unknown dtype", { dtype = "double" })
    refused("dtype", { dtype = {} })
    refused("'float' must be", { float = "int32" })
    refused("'fast' must be true or false, got 1", { fast = 1 })
    refused("'unchecked' must be true or false", { unchecked = "yes" })
    refused("'name' must be a string", { name = 1 })
    refused("'out' must be an array", { out = false })
    refused("no __index", setmetatable({}, { __index = { dtype = "int8" } }))
    refused("opencl:99", { device = "opencl:99" })
    fails("unknown option 1 for gpu.generate", gpu.generate, 1, third, { "float32" })
    fails("the options of gpu.generate must be a table", gpu.generate, 1, third, "float32")
    fails("unknown option 'dtype' for gpu.each", gpu.each, 1, third, { dtype = "int8" })
    fails("unknown option 'out' for gpu.each", gpu.each, 1, third, { out = gpu.zeros(1) })
  end)
end)
