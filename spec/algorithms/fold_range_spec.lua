-- Folds whose regrouping would change more than their rounding.
local child = require("spec.support.child")
local counts = require("spec.support.counts")
local fails = require("spec.support.fails")
local gpu = require("gpu")
local host = require("spec.support.host")
local list = require("spec.support.list")
local reference = require("spec.support.reference")

local NAN, HUGE = 0 / 0, math.huge
local min, max = math.min, math.max

local function add(s, v)
  return s + v
end

local function multiply(s, v)
  return s * v
end

local function comparable(values)
  return list(#values, function(i)
    return values[i] ~= values[i] and "nan" or values[i]
  end)
end

local function assert_values(expected, actual, label)
  assert.same(comparable(expected), comparable(actual), label)
end

local function total_of(values, fn, init)
  return (select(2, reference.scan(values, fn, init)))
end

-- `count` times `usual`, but for runs of 16 of each of the `unusual`, from the position `first` on.
local function line_of(count, usual, first, unusual)
  return list(count, function(i)
    return i >= first and unusual[math.floor((i - first) / 16) + 1] or usual
  end)
end

local function is_in_order(work)
  for _, kernel in ipairs(gpu.profile(work).kernels) do
    if kernel.note and kernel.note:find("in order") then
      return true
    end
  end
  return false
end

local BIG = 2 ^ 1023
local SUMS = {
  { BIG, -BIG },
  { -BIG / 16, BIG / 16, BIG / 16, -BIG / 16 },
  { -BIG, HUGE },
  { -HUGE },
  { HUGE, -HUGE },
  { -BIG, 0, NAN },
  { NAN, 0, BIG },
}
local PRODUCTS = {
  { 2 ^ 100, 2 ^ -100 },
  { 2 ^ -100, 2 ^ 100 },
  { 2 ^ 60, 2 ^ -60, 2 ^ -60, 2 ^ 60 },
  { 0, 2 ^ 1000 },
  { -2 ^ 1000, 0 },
}

-- Calls `check` with lines that take one chunk, and with those that take several.
local function each_line(cases, usual, check)
  for index, unusual in ipairs(cases) do
    for _, place in ipairs({ { 70, 3 }, { 9000, 4070 } }) do
      check(line_of(place[1], usual, place[2], unusual), ("case %d of %d"):format(index, place[1]))
    end
  end
end

describe("a fold near the ends of the floats #schedules #costly", function()
  for _, kind in ipairs({ { "sum", add, 0.0, SUMS }, { "prod", multiply, 1.0, PRODUCTS } }) do
    local method, fn, neutral, cases = host.unpack(kind)
    it(("gives Lua's %s as a value #doubles"):format(method), function()
      each_line(cases, neutral, function(values, label)
        local a, expected = gpu.array(values, "float64"), total_of(values, fn, neutral)
        assert_values({ expected, expected }, { a[method](a), a:reduce(fn, neutral) }, label)
      end)
    end)

    it(("gives Lua's %s along a dimension #doubles"):format(method), function()
      each_line(cases, neutral, function(values, label)
        local rows = gpu.array({ line_of(#values, neutral, 1, { 2 }), values }, "float64")
        local columns = rows:transpose():clone()
        local expected = { method == "sum" and 32 or 65536, total_of(values, fn, neutral) }
        assert_values(expected, rows[method](rows, 2):totable(), label)
        assert_values(expected, columns[method](columns, 1):totable(), label)
        assert_values(expected, columns:reduce(fn, neutral, 1):totable(), label)
      end)
    end)

    it(("gives each of Lua's steps to a %s #doubles"):format(method), function()
      each_line(cases, neutral, function(values, label)
        local columns = gpu.array({ values, values }, "float64"):transpose():clone()
        for _, exclusive in ipairs({ false, true }) do
          local expected = reference.scan(values, fn, neutral, exclusive)
          local steps = gpu.array(values, "float64"):scan(fn, neutral, { exclusive = exclusive })
          assert_values(expected, steps:totable(), label)
          steps = columns:scan(fn, neutral, { dim = 1, exclusive = exclusive })
          assert_values(expected, steps:transpose()[2]:totable(), label)
        end
      end)
    end)
  end

  it("multiplies factors that cancel in order, though not in every order", function()
    -- Each lane of a vector gets only the large factors, or only the small ones.
    local values = list(9000, function(i)
      return i == 8999 and 3 or i == 9000 and -1 or i % 2 == 1 and 2 ^ 20 or 2 ^ -20
    end)
    local a, rows = gpu.array(values, "float32"), gpu.array({ values, values }, "float32")
    assert.is_false(is_in_order(function()
      assert.same({ -3, { -3, -3 } }, { a:prod(), rows:prod(2):totable() })
    end))
  end)

  it("gives 0 for a product that starts with 0", function()
    assert.equal(0, gpu.range(0, 3000, 1, "float32"):prod())
    assert.same({ 0 }, gpu.range(0, 3000, 1, "float32"):prod({ keepdim = true }):totable())
  end)

  it("adds float32 numbers as Lua's doubles would #doubles", function()
    local values = line_of(5000, 0, 100, { 2 ^ 127, -2 ^ 127 })
    local a = gpu.array(values, "float32")
    assert.same({ 0, 0, 0 }, { a:sum(), a:sum(1)[1], a:cumsum()[5000] })
  end)

  it("counts what it starts from #doubles", function()
    local values = line_of(64, 0, 1, { BIG / 256, -BIG / 256 })
    local a, init = gpu.array(values, "float64"), BIG * 1.99
    assert.same({ HUGE, HUGE }, { a:reduce(add, init), a:reduce(add, init, 1)[1] })
  end)
end)

describe("a sum that is not finite", function()
  it("stays parallel unless a finite element is huge", function()
    assert.is_false(is_in_order(function()
      assert.equal(-HUGE, gpu.array(line_of(5000, 1, 9, { -HUGE }), "float32"):sum())
      assert_values({ NAN }, { gpu.array(line_of(5000, 1, 9, { NAN }), "float32"):sum() })
    end))
  end)

  it("costs other sums no launch", function()
    local m = gpu.ones({ 4, 100 }, "float32")
    for _, method in ipairs({ "sum", "prod", "cumsum" }) do
      assert.equal(
        1,
        counts.launches(function()
          m[method](m, 2)
        end)
      )
    end
  end)
end)

describe("gpu.block_reduce and gpu.block_scan near the ends of the floats #schedules #costly #doubles", function()
  for name, kind in pairs({ add = { add, 0.0, SUMS }, multiply = { multiply, 1.0, PRODUCTS } }) do
    local fn, neutral, cases = host.unpack(kind)
    it(name .. " as Lua does", function()
      local kernel = gpu.kernel(function(a, steps, totals)
        local t = gpu.thread_id()
        steps[t], totals[t] = gpu.block_scan(a[t], fn), gpu.block_reduce(a[t] or 1, fn)
      end)
      for index, unusual in ipairs(cases) do
        local values = line_of(100, neutral, 17, unusual)
        local steps, totals = gpu.zeros(100, "float64"), gpu.zeros(100, "float64")
        kernel:launch({ grid = 1, block = 100 }, gpu.array(values, "float64"), steps, totals)
        local expected, total = reference.scan(values, fn, neutral)
        assert_values(expected, steps:totable(), index)
        assert_values({ total, total }, { totals[1], totals[100] }, index)
      end
    end)
  end
end)

describe("a total that is an integer on some paths #emulator #hosts", function()
  local function count(s, v)
    return v > 0 and s + 1 or s + v
  end

  it("keeps its digits as a value #doubles", function()
    assert.equal(16777219, gpu.ones(3, "float32"):reduce(count, 16777216))
    local tripled = gpu.ones(20, "float32"):reduce(function(s, v)
      return v > 0 and s * 3 or s * v
    end, 1)
    assert.equal(3486784401, tripled)
  end)

  it("is an error where an array cannot hold it", function()
    local ones = gpu.ones({ 3, 2 }, "float32")
    assert.same({ 16777215, 16777215 }, ones:reduce(count, 16777212, 1):totable())
    fails("16777219 does not fit in float32", function()
      return ones:reduce(count, 16777216, 1):totable()
    end)
    fails("16777217 does not fit in float32", function()
      return ones:scan(count, 16777216):totable()
    end)
  end)

  it("stays parallel if only floats are added to it", function()
    assert.is_false(is_in_order(function()
      local steps = gpu.full(100, 2 ^ 24, "float32"):scan(function(s, v)
        return s + max(v, 0)
      end, 0)
      assert.same({ "float32", 100 * 2 ^ 24 }, { steps.dtype, steps[100] })
    end))
  end)

  if not host.is_jit then
    it("is an error where a double cannot hold it #doubles", function()
      local ones, past = gpu.ones(3, "float64"), math.tointeger(2 ^ 53) + 1
      fails("9007199254740995 does not fit in float64", ones.reduce, ones, count, past - 1)
      fails("9007199254740993 does not fit in float64", ones.reduce, ones, math.max, past)
      assert.equal(1, ones:reduce(math.min, math.maxinteger))
    end)

    it("is the least or greatest integer, from an infinity #doubles", function()
      local id = math.tointeger(2 ^ 60) + 1
      local ids = gpu.array({ id + 2, id, id + 4 }, "int64")
      assert.same({ id, id + 4 }, { ids:reduce(math.min, HUGE), ids:reduce(math.max, -HUGE) })
      local steps = ids:scan(function(s, v)
        return v < s and v or s
      end, HUGE)
      assert.same({ id + 2, id, id }, steps:totable())
      assert.equal(HUGE, gpu.zeros(0, "int64"):reduce(math.min, HUGE))
      assert.same({ HUGE, 1 }, gpu.ones(2, "int64"):scan(math.min, HUGE, { exclusive = true }):totable())
      fails("give an integer as 'init'", ids.reduce, ids, function(s, v)
        return v > 0 and min(s, v) or s
      end, HUGE)
    end)
  end
end)

describe("a fold on a device without doubles", function()
  it("refuses to start from a number that float32 would change", function()
    local source = [[
      local gpu = require "gpu"
      local ones = gpu.ones(3, "float32")
      for _, init in ipairs({ 1e50, 16777217, 1e-50, -16777217.5 }) do
        for _, method in ipairs({ "reduce", "scan" }) do
          local _, message = pcall(ones[method], ones, math.max, init)
          assert(message:find("which float32 does not hold"), message)
        end
      end
      assert(ones:reduce(math.min, math.huge) == 1)
      assert(gpu.ones(3, "int32"):reduce(function(s, v) return s + v end, 16777217) == 16777220)
      print(pcall(ones.reduce, ones, function(s, v) return v > 0 and s + 1 or s + v end, 16777216))
    ]]
    local output = child.output(child.run(source, { env = { LUA_GPU_FLOAT64 = "off" } }))
    assert.matches("16777219 does not fit in float32", output)
  end)
end)
