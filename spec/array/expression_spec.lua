local counts = require("spec.support.counts")
local fails = require("spec.support.fails")
local gpu = require("gpu")
local host = require("spec.support.host")
local random = require("spec.support.random")
local reference = require("spec.support.reference")

local NAN = 0 / 0
local floor = math.floor

-- The metamethod, since LuaJIT cannot spell all the operators.
local function operator(name, a, b)
  return getmetatable(gpu.empty(0))[name](a, b)
end

-- Several expressions from one kernel, which saves building one for each.
local function together(...)
  local names = {}
  for i = 1, select("#", ...) do
    names[i] = "v" .. i
  end
  local list = table.concat(names, ", ")
  local results = { gpu.map(("function(%s) return %s end"):format(list, list), ...) }
  for i, result in ipairs(results) do
    results[i] = result:totable()
  end
  return results
end

describe("array expressions #schedules", function()
  it("do Lua's arithmetic on floats", function()
    local x, y = { -7.5, 7.5, 2.5, -0.5 }, { 2, -2, 0.5, 4 }
    local a, b = gpu.array(x), gpu.array(y)
    local expected = { {}, {}, {}, {}, {}, {}, {} }
    for i = 1, 4 do
      local u, v = x[i], y[i]
      for k, value in ipairs({ u + v, u - v, u * v, u / v, u % v, floor(u / v), -(u ^ 2) }) do
        expected[k][i] = value
      end
    end
    assert.same(expected, together(a + b, a - b, a * b, a / b, a % b, operator("__idiv", a, b), -(a ^ 2)))
    assert.same(
      { { -8, 7, 2, -1 }, { -7, 8, 3, 0 }, { -8, 8, 2, 0 }, { 7.5, 7.5, 2.5, 0.5 }, { -1, 3, 2.5, -0.5 } },
      together(a:floor(), a:ceil(), a:round(), a:abs(), a:clamp(-1, 3))
    )
  end)

  it("do Lua 5.4's arithmetic on integers", function()
    local a, b = gpu.array({ -7, 7, -128 }, "int8"), gpu.array({ 2, 3, 255 }, "uint8")
    assert.same(
      {
        { -14, 21, -32640 },
        { 1, 1, 127 },
        { -4, 2, -1 },
        { 7, 7, 128 },
        { 0, 3, 128 },
        { -28, 56, 0 },
        { 6, -8, 127 },
      },
      together(
        a * b,
        a % b,
        operator("__idiv", a, b),
        a:abs(),
        operator("__band", a, b),
        operator("__shl", a, b),
        operator("__bnot", a)
      )
    )
  end)

  it("compare, choose, and propagate NaN", function()
    local a, b = gpu.array({ 1, 2, 3, NAN }, "float32"), gpu.array({ 2, 2, 0, 2 }, "int32")
    local yes, no = true, false
    assert.same(
      {
        { yes, no, no, no },
        { yes, yes, no, no },
        { no, no, yes, no },
        { no, yes, yes, no },
        { no, yes, no, no },
        { yes, no, yes, yes },
        { yes, yes, no, yes },
        { no, no, yes, no },
        { 5, 5, 0, 5 },
        { yes, yes, yes, no },
        { yes, yes, yes, no },
      },
      together(
        a:lt(b),
        a:le(b),
        a:gt(b),
        a:ge(b),
        a:eq(b),
        a:ne(b),
        a:logical_and(b),
        b:logical_not():logical_or(false),
        gpu.where(b, 5, b),
        a:minimum(b):le(2),
        b:maximum(a):ge(2)
      )
    )
  end)

  it("apply math functions #doubles", function()
    local a, names = gpu.array({ 0.25, 1.5 }), { "sqrt", "exp", "log", "sin", "cos", "tan" }
    local got = together(a:sqrt(), a:exp(), a:log(), a:sin(), a:cos(), a:tan(), a:tanh(), a ^ 0.3, 2 ^ a)
    for i, x in ipairs({ 0.25, 1.5 }) do
      for k, name in ipairs(names) do
        assert.near(math[name](x), got[k][i], 1e-12)
      end
      assert.near(1 - 2 / (math.exp(2 * x) + 1), got[7][i], 1e-12)
      assert.near(x ^ 0.3, got[8][i], 1e-12)
      assert.near(2 ^ x, got[9][i], 1e-12)
    end
  end)

  it("round each float32 step, as storing it would", function()
    local generator = random.new(5)
    local function noise()
      return gpu.array(
        reference.nest({ 203 }, function()
          return generator:fraction()
        end),
        "float32"
      )
    end
    local a, b, c, wide = noise(), noise(), noise(), gpu.ones(203)
    local x, y, z, expected = a:totable(), b:totable(), c:totable(), {}
    for i = 1, 203 do
      expected[i] = gpu.float32(gpu.float32(x[i] * y[i]) - z[i])
    end
    reference.assert_list(expected, a * b - c, "alone")
    reference.assert_list(expected, (a * b - c) * wide, "beside float64")
  end)

  it("round a power and a lazy function before what they are fused into adds to them", function()
    gpu.seed(3)
    local a, add = gpu.rand(203, "float32"), "function(x, y) return x - 0.3, y - 0.3 end"
    local function parts()
      return a ^ 2, a:map("function(v) return v * 0.7 end", { lazy = true })
    end
    local square, scaled = parts()
    local stored, fused = { gpu.map(add, square:eval(), scaled:eval()) }, { gpu.map(add, parts()) }
    reference.assert_list(stored[1]:totable(), fused[1], "power")
    reference.assert_list(stored[2]:totable(), fused[2], "function")
  end)

  it("broadcast views, tables and indices", function()
    local m = gpu.range(1, 6):reshape({ 2, 3 }):transpose()
    local tens = gpu.generate({ 3, 1 }, "function(i) return 10 * i end", { lazy = true })
    assert.same({ { 111, 214 }, { 122, 225 }, { 133, 236 } }, (m + { 100, 200 } + tens):totable())
  end)

  it("read all of an overlapping source before writing", function()
    local m = gpu.range(1, 90000, 1, "float32"):reshape({ 300, 300 })
    m:assign(m + m:transpose())
    local rows = m:totable()
    for i = 1, 300, 13 do
      for j = 1, 300 do
        assert.equal(301 * (i + j) - 600, rows[i][j])
      end
    end
  end)
end)

describe("an expression's dtype #hosts", function()
  it("follows the table on both hosts, with no launch #doubles", function()
    local bytes, shorts, flags = gpu.empty(2, "uint8"), gpu.empty(2, "int16"), gpu.empty(2, "bool")
    local single, double = gpu.empty(2, "float32"), gpu.empty(2, "float64")
    assert.equal(
      0,
      counts.launches(function()
        for dtype, expressions in pairs({
          float32 = {
            single * 0.5,
            single + bytes,
            single + { 0.1, 0.2 },
            single:floor(),
            gpu.where(double, single, 0),
            gpu.where(double, single, { 0.1, 0.2 }),
          },
          float64 = {
            single + double,
            bytes * 0.5,
            bytes / 2,
            bytes ^ 2,
            bytes:sqrt(),
            gpu.where(flags, 0.5, 0),
            gpu.where(single, { 0.1, 0.2 }, 0),
          },
          int64 = {
            bytes + bytes,
            bytes * 2,
            -bytes,
            flags + flags,
            bytes:minimum(shorts),
            bytes:maximum(256),
            gpu.where(flags, 1, 0),
          },
          uint8 = { bytes:floor(), bytes:clamp(0, 255), bytes:minimum(bytes), gpu.where(single, bytes, 0) },
          bool = { single:lt(1), bytes:logical_not(), flags:maximum(flags), gpu.where(flags, true, flags) },
        }) do
          for i, expression in ipairs(expressions) do
            assert.same(
              { dtype, { 2 }, 2, 2, i },
              { expression.dtype, expression.shape, #expression, expression.count, i }
            )
          end
        end
      end)
    )
  end)
end)

describe("integers in an expression #hosts", function()
  it("compare exactly with a float, whatever the default dtype", function()
    local default = gpu.default_dtype()
    finally(function()
      gpu.default_dtype(default)
    end)
    gpu.default_dtype("float32")
    local values = { -1, 0, 1, 16777216, 16777217, 16777218 }
    local a = gpu.array(values, "int32")
    for _, x in ipairs({ 16777217.0, 16777216.5, 0.99999999, -1e-60, 1e300, -1e300, NAN }) do
      local expected = { {}, {}, {}, {}, {}, {} }
      for i, v in ipairs(values) do
        for k, holds in ipairs({ v < x, v <= x, v > x, v >= x, v == x, v ~= x }) do
          expected[k][i] = holds
        end
      end
      assert.same(expected, together(a:lt(x), a:le(x), a:gt(x), a:ge(x), a:eq(x), a:ne(x)), x)
    end
  end)

  it("keep all 64 bits on the way to astype, on both hosts", function()
    local product = gpu.full(1, 2 ^ 40 + 1, "int64") * (1048576 + 1)
    assert.equal(1048577, product:astype("int32")[1])
  end)
end)

describe("a pending array", function()
  local writes = {
    fill = function(a)
      a:fill(0)
    end,
    element = function(a)
      a[1] = 0
    end,
    view = function(a)
      a[{ { 1, 3, 2 } }] = 0
    end,
    table = function(a)
      a:assign({ 0, 0, 0 })
    end,
    buffer = function(a)
      a:buffer():write(("\0"):rep(8))
    end,
    out = function(a)
      a:map("function(v) return v - 1 end", { out = a })
    end,
    kernel = function(a)
      gpu.each(1, function(i)
        a[i] = a[i + 1] - 2
      end)
    end,
    ["program #x86"] = function(a)
      local body = " void zero(%s float *a) { a[0] = a[1] = 0; }"
      local sources =
        { opencl = "__kernel" .. body:format("__global"), cuda = 'extern "C" __global__' .. body:format("") }
      gpu.program(sources):kernel("zero", { "float32[]" }):launch({ grid = 1, block = 1 }, (a:buffer()))
    end,
  }
  for name, write in pairs(writes) do
    it("is not changed by a later write: " .. name, function()
      local a, control = gpu.array({ 1, 2, 3 }), gpu.array({ 1, 2, 3 })
      local b = a * 10
      write(a)
      write(control)
      assert.same({ 10, 20, 30 }, b:totable())
      assert.same(control:totable(), a:totable())
      assert.equal(0, a[1])
    end)
  end

  it("outlives what it reads, and is then an array like any other", function()
    local a = gpu.array({ 1, 2, 3 })
    local b = a * 10
    local c = b * 10
    a:free()
    b[1] = 5
    assert.same({ { 5, 20, 30 }, { 100, 200, 300 } }, { b:totable(), c:totable() })
    local d = b * 10
    local e = d * 10
    d:free()
    fails("has been freed", d.totable, d)
    assert.same({ 500, 2000, 3000 }, e:totable())
  end)

  it("serves wherever an array does", function()
    local a = gpu.array({ 1, 2, 3 })
    local captured, out = a * 10, a * 10
    gpu.generate(3, function(i)
      return captured[4 - i]
    end, { out = out })
    assert.same({ 30, 20, 10 }, out:totable())
    assert.same({ 10, 20, 30, 1, 2, 3 }, gpu.concat({ a * 10, a }):totable())
    assert.same({ 10, 20, 30 }, gpu.array(a * 10):totable())
    assert.matches("{10%.0, 20%.0, 30%.0}", (tostring(a * 10):gsub("(%d0)([,}])", "%1.0%2")))
    assert.equal(1, counts.launches(gpu.bench, function()
      return a * 10
    end, { runs = 1 }) / 3)
  end)

  it("fuses into map and assign", function()
    local a, bytes = gpu.array({ 1, 2, 3 }, "float32"), gpu.zeros(3, "uint8")
    assert.equal(
      2,
      counts.launches(function()
        local mapped = gpu.map("function(x, k, y) return k * x + y end", a * a, 0.5, a)
        assert.same({ "float32", { 1.5, 4, 7.5 } }, { mapped.dtype, mapped:totable() })
        assert.same({ 50, 100, 150 }, bytes:assign(a * 50):totable())
      end)
    )
    bytes:assign(a * 100)
    fails("does not fit in uint8 at element [3]", gpu.sync)
  end)

  it("is assigned to an array of fewer dimensions, as a stored one is", function()
    local row, target = gpu.array({ { 1, 2, 3 } }), gpu.zeros({ 3, 2 })
    target[{ {}, 1 }] = row * 2
    target[{ {}, 2 }] = gpu.array({ { { 7, 8, 9 } } }, "uint8")
    assert.same({ { 2, 7 }, { 4, 8 }, { 6, 9 } }, target:totable())
  end)

  it("tells graphs apart that differ only in which array they read", function()
    local p, q = gpu.full(2, 2), gpu.full(2, 7)
    assert.same({ 18, 63 }, { ((p + q) * p)[1], ((p + q) * q)[1] })
  end)

  it("is stored at its second use", function()
    local a = gpu.ones(10, "float32")
    local b = a + a
    assert.same({ 1, 2, 1 }, { counts.launches(b.sum, b), counts.launches(b.sum, b), counts.launches(b.sum, b) })
  end)

  it("adds two sums of 400 arrays", function()
    local function sum_of_ones()
      local sum = gpu.ones(3, "float32")
      for _ = 2, 400 do
        sum = sum + gpu.ones(3, "float32")
      end
      return sum
    end
    assert.same({ 800, 800, 800 }, (sum_of_ones() + sum_of_ones()):totable())
  end)

  it("accumulates in a loop with bounded memory and few compiles", function()
    local x = gpu.ones(64, "float32")
    local total = gpu.zeros(64, "float32")
    assert.is_true(counts.builds(function()
      for _ = 1, 10000 do
        total = total + x
      end
      assert.equal(10000, total[64])
    end) <= 2)
    host.collect()
    assert.is_true(gpu.stats().bytes_live <= 4 * 256)
  end)

  it("does not cost a copy of a matrix for each row that is updated", function()
    finally(function()
      collectgarbage("restart")
    end)
    collectgarbage("stop")
    local m = gpu.ones({ 32, 512 }, "float32")
    local live = gpu.stats().bytes_live
    for i = 2, 12 do
      m[i] = m[i] + m[i - 1]
    end
    assert.is_true(gpu.stats().bytes_live - live < 2 * 4 * m.count)
    assert.same({ 1, 2, 12, 1 }, { m[1][1], m[2][1], m[12][512], m[13][1] })
  end)

  it("does not hoard the arrays of a loop, nor block a write near the limit #heavy", function()
    local device, count = gpu.device(), 2 ^ 22
    finally(function()
      device:limit(math.huge)
    end)
    local w = gpu.zeros(count, "float32")
    for _, arrays in ipairs({ 4, 5, 10, 17 }) do
      device:limit(arrays * 4 * count)
      for _ = 1, 10 do
        w = w - 0.5 * gpu.ones(count, "float32")
      end
    end
    assert.equal(-20, w[count])
    device:limit(6 * count)
    assert.equal(-40 * count, (w + w):sum())
    assert.equal(0, w:fill(0)[1])
  end)

  it("is spoiled if what it reads was", function()
    local a = gpu.array({ 1, 0 }, "int32")
    local before = a + 1
    a:assign(7 % a)
    local after = a + 1
    fails("array expression: attempt to perform 'n%0' at element [2]", gpu.sync)
    a:fill(1)
    assert.same({ 2, 1 }, before:totable())
    fails("spoiled", after.totable, after)
  end)

  it("refuses bad operands at once", function()
    local a = gpu.ones(8)
    fails("shapes {8} and {3} do not broadcast together", operator, "__add", a, gpu.ones(3))
    fails("takes arrays, tables, numbers and booleans, got nil", operator, "__mul", a, nil)
    fails("got the string '2'", operator, "__mul", a, "2")
    fails("a bitwise operator needs integers", operator, "__bor", a, 1)
    fails("no integer representation", operator, "__bor", a:gt(0), 0.5)
    fails("cannot index an array with an array of numbers; see a:gather", operator, "__index", a, a + 1)
    fails("compare elements with a:lt(b)", operator, "__lt", a, a)
    fails("a:clamp takes 2 arguments, got 1", a.clamp, a, 1)
    fails("needs an array or a table", gpu.where, true, 1, 2)
    assert.same({ 0, 8 }, (gpu.ones({ 0, 1 }) + a):eval().shape)
  end)
end)

describe("the option lazy", function()
  it("fixes captured values at the call", function()
    local build = host.evaluate(
      [[
      local gpu = ...
      local k, config, list, array = 1, {step = 10}, {[0] = 100, 200}, gpu.full(2, 1e4)
      local points = {{x = 1000}, {x = 2000}}
      local function helper(i) return points[i].x + #points end
      OFFSET = 0.5
      local function fn(i) return k + config.step + list[i - 1] + helper(i) + array[i] + OFFSET end
      local lazy = gpu.generate(2, fn, {lazy = true})
      k, config.step, list[1], points[1].x, points[3], helper, OFFSET = 0, 0, 0, 0, {x = 0}, math.abs, nil
      array:fill(0)
      return lazy
    ]],
      "case",
      gpu
    )
    assert.same({ 11113.5, 12213.5 }, build:totable())
  end)

  it("draws the numbers that the plain call draws", function()
    local draw = "function(v) return v + math.random(), math.random(1000) end"
    local a = gpu.zeros({ 3, 5 })
    gpu.seed(7)
    local x, n = a:map(draw)
    gpu.seed(7)
    local lazy_x, lazy_n = a:map(draw, { lazy = true })
    gpu.rand(1)
    assert.equal(n.dtype, lazy_n.dtype)
    assert.same({ x:totable(), n:totable() }, together(lazy_x, lazy_n))
  end)

  it("keeps each function's float type and checks #doubles", function()
    local third = gpu.ones(2, "float32"):map("function(v) return v / 3 end", { lazy = true })
    assert.equal(gpu.float32(1 / 3) + 0.1, gpu.map("function(v) return v + 0.1 end", third, { float = "float64" })[1])
    local broken =
      gpu.generate(2, host.evaluate("local t = {1} return function(i) return t[i] + 1 end", "mine"), { lazy = true })
    broken:map(math.abs, { unchecked = true })
    fails("mine:1: index 2 out of range 1..1", gpu.sync)
  end)

  it("wraps an unchecked result into its dtype, as storing it would", function()
    local options = { lazy = true, unchecked = true, dtype = "uint8" }
    assert.same({ 101, 201, 45 }, (gpu.generate(3, "function(i) return 100 * i end", options) + 1):totable())
  end)

  it("refuses a function that writes, at the call", function()
    local a = gpu.zeros(2)
    fails("writes nothing, and this one writes to a", gpu.generate, 2, function(i)
      a[i] = 1
      return i
    end, { lazy = true })
    fails("this one prints", a.map, a, "function(v) print(v) return v end", { lazy = true })
    fails("'lazy' and 'out' exclude each other", a.map, a, math.abs, { lazy = true, out = a })
    fails("unknown option 'lazy'", gpu.each, 2, math.abs, { lazy = true })
    fails("a string", a.map, a, "function(v) return 'v' end", { lazy = true })
  end)

  it("stores none of 10^9 values, however often they are used #heavy", function()
    gpu.device():trim()
    local residues = gpu.generate(1e9, "function(i) return i % 4 end", { lazy = true, dtype = "uint8" })
    assert.same({ 1.5e9, 1.5e9 }, { residues:sum(), residues:sum() })
    assert.is_true(gpu.stats().bytes_live + gpu.stats().bytes_idle < 1e7)
  end)
end)
