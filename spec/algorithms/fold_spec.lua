local counts = require("spec.support.counts")
local fails = require("spec.support.fails")
local gpu = require("gpu")
local oclgrind = require("spec.support.oclgrind")
local random = require("spec.support.random")
local reference = require("spec.support.reference")

local NAN = 0 / 0

-- Around each size of a warp, a block or a chunk, in both forms.
local LENGTHS = { 1, 2, 5, 6, 15, 16, 17, 31, 33, 63, 64, 65, 223, 224, 225, 255, 256, 257, 511, 512, 513, 1025 }
for _, border in ipairs({ 1792, 2048, 4096, 16384 }) do
  for length = border - 1, border + 1 do
    LENGTHS[#LENGTHS + 1] = length
  end
end
LENGTHS = oclgrind.or_least(LENGTHS, { 1, 33, 257, 4097 })

local function add(a, b)
  return a + b
end

-- Composes maps x -> m x + c modulo 101, each packed as 101 m + c. It is associative, and does not commute.
local floor = math.floor
local function compose(f, g)
  local m, n = floor(f / 101), floor(g / 101)
  return m * n % 101 * 101 + (f % 101 * n + g % 101) % 101
end

local function first_extreme(line, sign)
  local best = 1
  for i, value in ipairs(line) do
    best = sign * value > sign * line[best] and i or best
  end
  return best
end

local function make(shape, dtype, low, high)
  local generator = random.new(shape[1] + #shape)
  local nest = reference.nest(shape, function()
    return generator:integer(low, high)
  end)
  return gpu.array(nest, dtype), reference.flatten(nest)
end

describe("reductions and scans #schedules", function()
  it("of a vector agree with plain Lua around every block boundary", function()
    for _, length in ipairs(LENGTHS) do
      local a, values = make({ length }, "float32", -99, 99)
      local sums, sum = reference.scan(values, add, 0)
      assert.equal(sum, a:sum(), length)
      assert.equal(values[first_extreme(values, -1)], a:min(), length)
      assert.equal(first_extreme(values, 1), a:argmax(), length)
      reference.assert_list(sums, a:cumsum(), length)
      reference.assert_list(reference.scan(values, add, 0, true), a:cumsum({ exclusive = true }), length)
    end
  end)

  it("keep the order of a function that does not commute, and apply init once", function()
    for _, length in ipairs(LENGTHS) do
      local a, values = make({ length }, "int64", 101, 101 * 101 - 1)
      local steps, total = reference.scan(values, compose, 333)
      assert.equal(total, a:reduce(compose, 333), length)
      reference.assert_list(steps, a:scan(compose, 333), length)
      reference.assert_list(
        reference.scan(values, compose, 333, true),
        a:scan(compose, 333, { exclusive = true }),
        length
      )
    end
  end)

  it("agree with plain Lua along each dimension", function()
    local shapes = { { 3, 4, 5 }, { 2, 2, 63 }, { 2, 2, 64 }, { 2, 2, 225 }, { 2, oclgrind.or_least(2, 1), 4097 } }
    for _, length in ipairs(oclgrind.or_least({ 31, 32, 33, 64, 65, 257, 1025 }, { 33, 257 })) do
      shapes[#shapes + 1] = { 2, length, length < 100 and 19 or 3 }
    end
    for _, shape in ipairs(shapes) do
      local a, values = make(shape, "float32", -9, 9)
      for dimension = 2, 3 do
        local function check(result, of_line)
          local label = table.concat(shape, "x") .. " along " .. dimension
          reference.assert_list(reference.along(values, shape, dimension, of_line), result, label)
        end
        check(a:sum(dimension), function(line)
          return { (select(2, reference.scan(line, add, 0))) }
        end)
        check(a:argmin(dimension), function(line)
          return { first_extreme(line, -1) }
        end)
        check(a:cumsum({ dim = dimension, exclusive = true }), function(line)
          return (reference.scan(line, add, 0, true))
        end)
      end
    end
  end)

  it("agree with plain Lua in the packs and tiles of a large array", function()
    for _, case in ipairs({ { { 2750, 3 }, 2 }, { { 131, 64 }, 1 }, { { 2, 4112 }, 2 } }) do
      local shape, dimension = case[1], case[2]
      local a, values = make(shape, "uint8", 0, 255)
      local steps = reference.along(values, shape, dimension, function(line)
        return (reference.scan(line, add, 0))
      end)
      local sums = reference.along(values, shape, dimension, function(line)
        return { (select(2, reference.scan(line, add, 0))) }
      end)
      reference.assert_list(steps, a:cumsum(dimension), "cumsum")
      reference.assert_list(sums, a:transpose():sum(3 - dimension), "sum")
    end
  end)

  it("take a function down columns", function()
    local a, values = make({ 300, 3 }, "int64", 101, 101 * 101 - 1)
    local expected = reference.along(values, { 300, 3 }, 1, function(line)
      return (reference.scan(line, compose, 333))
    end)
    reference.assert_list(expected, a:scan(compose, 333, 1), "scan")
    assert.same({ expected[898], expected[899], expected[900] }, a:reduce(compose, 333, 1):totable())
  end)

  it("read a strided view in row-major order", function()
    for _, shape in ipairs({ { 7, 9 }, { 600, 5 } }) do
      local view = make(shape, "float32", -99, 99):transpose()[{ { -1, 1, -1 }, { 1, -1, 2 } }]
      local values = reference.flatten(view:totable())
      assert.equal(first_extreme(values, 1), view:argmax())
      reference.assert_list(reference.scan(values, add, 0), view:cumsum(), "cumsum")
    end
  end)

  it("give a position that float32 could not hold #long #heavy #backends", function()
    local a = gpu.zeros(2 ^ 24 + 5, "float32")
    a[2 ^ 24 + 1], a[2 ^ 24 + 3] = 1, -1
    assert.same({ "16777217", "16777219" }, { tostring(a:argmax()), tostring(a:argmin()) })
  end)

  it("give the first of equal extremes, and propagate NaN", function()
    assert.equal(1, gpu.full(5000, 7, "float32"):argmax())
    assert.equal(1, gpu.full(5000, -math.huge, "float32"):argmax())
    for _, values in ipairs({ { NAN, 2, 9 }, { 2, NAN, 9 }, { 2, 9, NAN } }) do
      local least, greatest = gpu.array(values, "float32"):min(), gpu.array(values, "float32"):max()
      assert.is_true(least ~= least and greatest ~= greatest)
    end
    local a = gpu.zeros(20000, "float32")
    a[3], a[17000], a[19000] = 5, NAN, NAN
    assert.equal(17000, a:argmax())
    assert.same(
      { { 2, 1 }, { 1, 2 } },
      gpu.array({ { { 1, NAN }, { NAN, NAN } }, { { 1, 1 }, { 1, 0 } } }, "float32"):argmin(2):totable()
    )
  end)
end)

describe("a reduction", function()
  it("has the dtype that Lua's rules give", function()
    local bytes = gpu.ones({ 600, 2 }, "uint8")
    local sums = bytes:sum(1)
    assert.same({ "int64", { 600, 600 } }, { sums.dtype, sums:totable() })
    assert.equal("uint8", bytes:max(1).dtype)
    assert.equal(gpu.default_dtype(), bytes:mean(1).dtype)
    assert.same({ 1, 1 }, bytes:mean(1):totable())
    assert.equal("float32", gpu.ones({ 2, 2 }, "float32"):mean(1).dtype)
  end)

  it("adds int64 exactly on both hosts", function()
    local large = gpu.full({ 2, 2 }, 2 ^ 53, "int64") + gpu.array({ { 1, 1 }, { 0, 0 } }, "int64")
    assert.same({ 1, 1 }, (large:eval():sum(1) - math.floor(2 ^ 54)):totable())
  end)

  it("gives each statistic", function()
    local a = gpu.array({ { 2, 4, 4, 4 }, { 5, 5, 7, 9 } }, "float32")
    assert.same({ 40, 201600, 5, 2, 232 }, { a:sum(), a:prod(), a:mean(), a:std(), a:dot(a) })
    assert.near(math.sqrt(232), a:norm(), 1e-5)
    assert.same({ 1.5, 0.5, 1.5, 2.5 }, a:std(1):totable())
    assert.same({ 6, 12 }, a:dot({ 1, 0, 1, 0 }, 2):totable())
    assert.same({ true, false, true }, { a:gt(8):any(), a:gt(2):all(), a:all() })
    assert.equal(4, a:gt(4):sum())
    local tall = a + 1e6
    assert.equal(2, tall:eval():std())
  end)

  it("keeps or drops the dimension", function()
    local a = gpu.ones({ 2, 3, 4 }, "float32")
    assert.same({ 2, 4 }, a:sum(2).shape)
    assert.same({ 2, 1, 4 }, a:sum({ dim = 2, keepdim = true }).shape)
    assert.same({ { { 24 } } }, a:sum({ keepdim = true }):totable())
    assert.same({ 4 }, a[1][1]:sum(1):totable())
    assert.same({ 24 }, a:cumsum().shape)
  end)

  it("of nothing gives what it starts from, or an error", function()
    local none = gpu.zeros({ 0, 2 }, "float32")
    assert.same(
      { 0, 1, 0, false, true, 7 },
      { none:sum(), none:prod(), none:norm(), none:any(), none:all(), none:reduce(add, 7) }
    )
    assert.is_true(none:mean() ~= none:mean())
    assert.same({ 0, 0 }, none:sum(1):totable())
    assert.same({ 0 }, none:max(2).shape)
    assert.same({ 0, 2 }, none:cumsum(1).shape)
    fails("a:max needs at least one element", none.max, none)
    fails("a:argmin needs at least one element", none.argmin, none, 1)
  end)

  it("takes a function that returns early, leaves the integers, or works on booleans #doubles", function()
    local a = gpu.range(1, 3000, 1, "int32")
    local function largest(x, y)
      if x > y then
        return x
      end
      return y
    end
    assert.equal(3000, a:reduce(largest, 0))
    assert.near(math.sqrt(9004500500), a:reduce("function(x, y) return math.sqrt(x * x + y * y) end", 0), 1e-6)
    assert.same(
      { true, true, false, true },
      gpu.array({ true, false, true, true }):scan("function(x, y) return x ~= y end", false):totable()
    )
  end)

  it("reports its function's failure at that line", function()
    local message = fails(
      "too large",
      gpu.ones(100).reduce,
      gpu.ones(100),
      require("spec.support.host").evaluate(
        [[
      return function(x, y)
        assert(x + y < 50, "too large")
        return x + y
      end]],
        "mine"
      ),
      0
    )
    assert.matches("^mine:2: too large$", message)
  end)

  it("refuses bad arguments", function()
    local a = gpu.ones({ 2, 3 })
    fails("dimension 3 out of range 1..2", a.sum, a, 3)
    fails("unknown option 'axis' for a:sum, which has 'dim' and 'keepdim'", a.sum, a, { axis = 1 })
    fails("a:sum takes one dimension", a.sum, a, { 1, 2 })
    fails("a dimension must be an integer, got an array", a.max, a, a)
    fails("too many arguments for a:sum", a.sum, a, 1, true)
    fails("the option 'keepdim' must be true or false", a.max, a, { keepdim = 1 })
    fails("a:reduce needs a function", a.reduce, a, 5, 0)
    fails("a:scan(fn, init) needs a number or a boolean to start from, got nil", a.scan, a, add)
    fails("needs equal shapes, got {2, 3} and {3}", a.dot, a, a[1])
    a:free()
    fails("has been freed", a.sum, a)
  end)

  it("fuses an expression into two launches, with no temporary", function()
    local a, b, c = gpu.full(50000, 0.5, "float32"), gpu.full(50000, 2, "float32"), gpu.full(50000, -1, "float32")
    gpu.device():trim()
    local live = gpu.stats().bytes_live
    assert.equal(
      2,
      counts.launches(function()
        assert.equal(50000, (a * b + c):exp():sum())
      end)
    )
    assert.is_true(gpu.stats().bytes_live + gpu.stats().bytes_idle - live < 4096)
  end)

  it("rounds alike from run to run, fused or not", function()
    local m, row = gpu.randn({ 70, 300 }, "float32"), gpu.randn(300, "float32")
    local stored = (m * row):eval()
    local expected = stored:sum()
    assert.same({ expected, expected }, { (m * row):sum(), stored:sum() })
  end)

  it("reaches both ends of more than 2^31 elements #heavy", function()
    local count = 2 ^ 31 + 77
    local a = gpu.zeros(count, "uint8")
    a[1], a[count] = 3, 9
    assert.same({ count, 12 }, { a:argmax(), a:sum() })
    a:free()
    gpu.device():trim()
  end)

  it("keeps float32 accurate over 40,000,000 elements #heavy", function()
    local a = gpu.ones(40000000, "float32")
    assert.equal(40000000, a:sum())
    assert.equal(40000000, a:cumsum()[40000000])
    assert.near(1, a:fill(0.1):sum() / 4000000, 1e-5)
  end)
end)

describe("a scan", function()
  it("runs down long columns", function()
    assert.same({ 3001, 3001, 3001 }, gpu.ones({ 3001, 3 }, "float32"):cumsum(1)[3001]:totable())
  end)

  it("applies init once", function()
    assert.equal(5010, gpu.ones(5000, "float32"):scan(add, 10)[5000])
  end)

  it("of bytes does not wrap", function()
    local sums = gpu.full(3, 200, "uint8"):cumsum()
    assert.same({ "int64", { 200, 400, 600 } }, { sums.dtype, sums:totable() })
  end)
end)
