local fails = require("spec.support.fails")
local gpu = require("gpu")
local host = require("spec.support.host")
local list = require("spec.support.list")

local NAN = 0 / 0

local NUMBERS = list(5000, function(i)
  return i * 7919 % 101 - 50
end)
local WEIGHTS = list(101, function(i)
  return i * 31 % 17 + 0.5
end)

local function function_of(body)
  return host.evaluate("local w, bit = ... return function(s, v) " .. body .. " end", "case", WEIGHTS, host.globals.bit)
end

local function running(values, fn, init)
  local totals, total = {}, init
  for i, value in ipairs(values) do
    total = fn(total, value)
    totals[i] = total
  end
  return totals
end

local function is_in_order(report)
  for _, kernel in ipairs(report.kernels) do
    if kernel.note and kernel.note:find("in order") then
      return true
    end
  end
  return false
end

local function without_nans(values)
  return list(#values, function(i)
    return values[i] ~= values[i] and "nan" or values[i]
  end)
end

describe("a:reduce and a:scan give a left fold #doubles", function()
  local OR = host.is_jit and "return bit.bor(s, v * v)" or "return s | v * v"
  for _, case in ipairs({
    { "return s - v * v", 7, "float64", true },
    { "if v > 0 then return s + 1 end return s", 0, "float32", true },
    { "return v < s and v or s", math.huge, "int32", true },
    { "return math.max(s, math.abs(v) + 0.5)", 0, "float32", true },
    { "return s or v == 50", false, "int8", true },
    { "return s and v < 50", true, "float64", true },
    { OR, 0, "int32", true },
    { "return math.abs(v) > math.abs(s) and v or s", 0, "float64", true },
    { "return w[v + 51] > w[s + 51] and v or s", 0, "int16", true },
    { "return s ~= 0 and s or v", 0, "int32", true },
    { "for _ = 1, 2 do v = v + 1 end return s + v", 0, "int32", true },
    { "for _ = 1, 2 do v = v + 1 end return s", 100, "int32", false },
    { "return s", 3, "float32", false },
    { "return v - s", 1, "int32", false },
    { "return (s * 31 + v) % 1000003", 7, "int64", false },
    { "return v < 0 and 0 or s + v", 0, "float32", false },
    { "return math.max(0, s + v)", 0, "float64", false },
    { "assert(s < 1e9) return s + v", 0, "int32", false },
  }) do
    local tags = case[1] == OR and "#emulator #hosts" or "#emulator"
    it(("%s: %s %s"):format(case[4] and "in parallel" or "in order", case[1], tags), function()
      local fn, array = function_of(case[1]), gpu.array(NUMBERS, case[3])
      local expected = running(NUMBERS, fn, case[2])
      local report = gpu.profile(function()
        assert.equal(expected[#expected], array:reduce(fn, case[2]))
      end)
      assert.equal(not case[4], is_in_order(report))
      assert.same(expected, array:scan(fn, case[2]):totable())
    end)
  end

  it("along a dimension, and exclusively #schedules", function()
    local m, horner = gpu.array({ { 1, 2, 3 }, { 4, 5, 6 } }, "int32"), function_of("return s * 10 + v")
    assert.same({ 123, 456 }, m:reduce(horner, 0, 2):totable())
    assert.same({ { 7, 7, 7 }, { 71, 72, 73 } }, m:scan(horner, 7, { dim = 1, exclusive = true }):totable())
  end)

  it("among NaNs #emulator", function()
    local values = list(3000, function(i)
      return i % 1000 == 1 and NAN or NUMBERS[i]
    end)
    for _, body in ipairs({ "return v > s and v or s", "return s > v and s or v", "return -v < -s and v or s" }) do
      local expected = running(values, function_of(body), -100)
      assert.same(without_nans(expected), without_nans(gpu.array(values):scan(function_of(body), -100):totable()))
    end
  end)

  it("of booleans, which are 0 and 1 only to a function that needs numbers #emulator", function()
    local flags = gpu.array({ true, false, true })
    assert.equal(2, flags:reduce(function_of("return v and s + 1 or s"), 0))
    assert.equal(2, flags:reduce(function_of("return s + v"), 0))
  end)

  it("of a product beyond 64 bits, as the host has it #emulator", function()
    local product, factors = function_of("return s * v"), list(30, function()
      return 8
    end)
    assert.equal(running(factors, product, 1)[30], gpu.array(factors, "int32"):reduce(product, 1))
  end)

  it("where parts of a product overflow, a cast rounds each step, or integers may wrap #emulator", function()
    for _, case in ipairs({
      { "return s * v", gpu.range(0, 3000, 1, "float64"), 1 },
      { "return s / v", gpu.full(400, 10, "float64"), 1e300 },
      { "return gpu.float32(s + v)", gpu.ones(100, "float64"), 2 ^ 24 },
      { "return v > 100 and s * 0.5 or s * v", gpu.full(22, 8, "int32"), 1 },
    }) do
      local fn = host.evaluate("local gpu = ... return function(s, v) " .. case[1] .. " end", "case", gpu)
      local expected = running(case[2]:totable(), fn, case[3])
      assert.equal(expected[#expected], case[2]:reduce(fn, case[3]))
      assert.same(expected, case[2]:scan(fn, case[3]):totable())
    end
  end)

  it("in parallel on the user's word #emulator", function()
    local fn, array = function_of("return (s + v) % 7"), gpu.array(NUMBERS, "int32")
    local report = gpu.profile(function()
      assert.equal(running(NUMBERS, fn, 3)[#NUMBERS], array:reduce(fn, 3, { associative = true }))
    end)
    assert.is_false(is_in_order(report))
  end)

  it("and refuse totals that are sometimes booleans", function()
    local array = gpu.ones(3)
    fails("must be all numbers, or all booleans", array.reduce, array, function_of("return v > s and v"), 0)
  end)
end)

describe("gpu.block_reduce and gpu.block_scan", function()
  local function launch(body, options)
    local values = gpu.array(NUMBERS, "float32")[{ { 1, 70 } }]
    local source = "local gpu = ... return function(a, n) local t = gpu.thread_id() local mine = a[t]\n"
      .. ("local total = gpu.block_scan(mine, function(s, v) %s end) gpu.barrier() a[t] = total end"):format(body)
    local report = gpu.profile(function()
      gpu.kernel(host.evaluate(source, "case", gpu), options):launch({ grid = 1, block = 70 }, values, 2)
    end)
    return values:totable(), is_in_order(report)
  end

  for body, in_order in pairs({
    ["return s + v"] = false,
    ["return s - v * v"] = false,
    ["return v > s and v or s"] = false,
    ["return v - s"] = true,
    ["return (2 * s + v) % 101"] = true,
  }) do
    it("give a left fold for " .. body .. " #emulator", function()
      local expected = running({ host.unpack(NUMBERS, 2, 70) }, function_of(body), NUMBERS[1])
      table.insert(expected, 1, NUMBERS[1])
      assert.same({ expected, in_order }, { launch(body) })
    end)
  end

  it("regroup on the user's word, and take the kernel's arguments #emulator", function()
    assert.is_false(select(2, launch("return (s + v) % n", { associative = true })))
  end)

  it("refuse a function that has effects, or reads a thread's own variables", function()
    for body, text in pairs({
      ["return s + v * t"] = "reads a thread's own variable",
      ["return mine"] = "reads a thread's own variable",
      ["return s + v + gpu.thread_id()"] = "reads a thread's own variable",
      ["a[1] = s return v"] = "cannot print, write to an array",
      ["print(s) return v"] = "cannot print, write to an array",
    }) do
      assert.matches("^case:2: ", fails(text, launch, body))
    end
  end)
end)

describe("a statistic #doubles", function()
  local function assert_close(expected, actual, tolerance)
    assert.near(expected, actual, (tolerance or 3e-7) * math.abs(expected))
  end

  it("is right along a dimension, wherever the result fits #emulator", function()
    for dtype, scale in pairs({ float32 = 2 ^ 125, float64 = 2 ^ 1021 }) do
      local m = gpu.array({ { 3 * scale, 4 * scale }, { 3 / scale, 4 / scale }, { 1e7, 1e7 + 1 }, { 0.1, 0.1 } }, dtype)
      local norms, means, deviations = m:norm(2):totable(), m:mean(2):totable(), m:std(2):totable()
      assert.same({ 5 * scale, 5 / scale }, { norms[1], norms[2] })
      assert.same({ 3.5 * scale, 3.5 / scale }, { means[1], means[2] })
      assert.same({ scale / 2, 0.5 / scale, 0.5, 0 }, deviations)
      assert.equal(dtype, m:std(1).dtype)
    end
  end)

  it("of large integers sees their differences #emulator", function()
    local ids = gpu.array({ 2 ^ 60, 2 ^ 60, 2 ^ 60, 2 ^ 60 }, "int64") + gpu.array({ 0, 1, 1, 0 }, "int64")
    assert.equal(0.5, ids:std())
  end)

  it("adds float32 numbers as closely as pairwise summation #heavy #long", function()
    for _, value in ipairs({ 0.1, 0.7, 101325.3 }) do
      local m = gpu.full({ 2000, 3000 }, value, "float32")
      assert_close(6e6 * gpu.float32(value), m:sum())
      assert_close(2000 * gpu.float32(value), m:sum(1)[1])
      assert_close(gpu.float32(value), m:mean())
    end
  end)
end)
