-- Corners of the kernel language that the conformance cases and the random programs do not reach.
local fails = require("spec.support.fails")
local gpu = require("gpu")
local host = require("spec.support.host")

local function kernel(source)
  return host.evaluate(source, "case", gpu)
end

-- Long enough for vector code, with a scalar tail.
local function repeated(values)
  local list = {}
  for i = 1, 37 do
    list[i] = values[(i - 1) % #values + 1]
  end
  return list
end

local function assert_agrees(fn, inputs, options)
  local results = { gpu.run_on_gpu(inputs, fn, options) }
  for i, input in ipairs(inputs) do
    for r, expected in ipairs({ fn(input) }) do
      assert.equal(expected, results[r][i], ("result %d for %s"):format(r, tostring(input)))
    end
  end
end

describe("a float32 kernel #hosts", function()
  it("takes a remainder that lies below the divisor", function()
    local fn = kernel("return function(v) return v % 7, v % 0.1 end")
    local sevens, tenths = gpu.array(repeated({ 1e9, 3e8, 1, 0.5, -1e9 }), "float32"):map(fn)
    assert.same(repeated({ 6, 6, 1, 0.5, 1 }), sevens:totable())
    for _, rest in ipairs(tenths:totable()) do
      assert.is_true(rest >= 0 and rest <= gpu.float32(0.1))
    end
  end)

  it("raises where a for loop could never advance", function()
    local fn = kernel("return function(v)\nlocal n = 0\nfor _ = v, v + 64, 0.5 do n = n + 1 end\nreturn n end")
    assert.equal(129, gpu.array({ 1 }, "float32"):map(fn)[1])
    gpu.array({ 2 ^ 24 }, "float32"):map(fn)
    fails("case:3: the 'for' step is too small to change 16777216", gpu.sync)
  end)

  it("translates a loop whose type narrows when the outer loop is tried again #doubles", function()
    local fn = kernel([[local gpu = ...
      return function(v)
        local n, s = math.floor(gpu.float64(v)), 0.0
        for k = 1, 2 do
          for x = 0.5, n do s = s + x end
          n = k
        end
        return s
      end]])
    assert_agrees(fn, { 0.5, 3.5 }, { float = "float32" })
  end)
end)

describe("a float32 beyond 32 bits #schedules", function()
  it("is no index, and fits no narrow dtype", function()
    local keys = gpu.array(repeated({ 2, 2.5, 2 ^ 31, -2 ^ 31, 2 ^ 32, 0 / 0, -1 / 0, 0 }), "float32")
    local look_up = kernel([[
      local list, floor = { [0] = 5, 6, 7 }, math.floor
      return function(v) return list[v] or -1, v == v and v > -1e10 and list[floor(v) - 1] or -1 end]])
    local plain, shifted = keys:map(look_up)
    assert.same(repeated({ 7, -1, -1, -1, -1, -1, -1, 5 }), plain:totable())
    assert.same(repeated({ 6, 6, -1, -1, -1, -1, -1, -1 }), shifted:totable())

    local integers, fitting = gpu.zeros(37, "int32"), repeated({ -2 ^ 31, 2 ^ 31 - 128, 0 })
    assert.same(fitting, integers:assign(gpu.array(fitting, "float32")):totable())
    for _, value in ipairs({ 2 ^ 31, -2 ^ 31 - 256, 2 ^ 32, 0.5, 0 / 0 }) do
      integers:assign(gpu.array(repeated({ 1, 2, value }), "float32"))
      fails("does not fit in int32", gpu.sync)
    end
  end)
end)

describe("the option fast #backends", function()
  it("keeps division and remainders exact", function()
    local fn = kernel("return function(v) return v % 49, math.floor(v / 49) end")
    assert_agrees(fn, repeated({ 49, 98, 147, 4900, 50 }), { fast = true })
  end)
end)

describe("where paths meet #hosts", function()
  it("a value keeps what the branches have learnt of it", function()
    local fn = kernel([[
      local function get(v) if v > 2 then return v elseif v > 1 then return false end end
      return function(v)
        local x = get(v)
        if x == nil or x then
          if v > 2 then x = 1 end
          return x or 0
        end
        return 0
      end]])
    assert_agrees(fn, repeated({ 1, 2, 3 }))
  end)

  it("a huge floor may still be used as a float #doubles", function()
    local fn = kernel([[return function(v)
      local k = 0
      if v > 0 then k = math.floor(v) end
      return k * 0.5, math.min(math.floor(v), 255) * 0.5
    end]])
    assert_agrees(fn, repeated({ 1e30, -1e30, 7.5, -0.0 }))
  end)

  it("rows of one table share a variable, however they were reached", function()
    local fn, replace = kernel([[
      local m = { {1, 2}, {3, 4} }
      local holder = {m = m}
      local function row(i) return holder.m[i] end
      return function(v) return (row(v) or m[1])[2] end, function() holder.m = { {5, 6}, {7, 8} } end]])
    assert_agrees(fn, repeated({ 1, 2, 3 }))
    replace()
    assert_agrees(fn, repeated({ 1, 2, 3 }))
  end)

  it("so do rows of one array", function()
    local fn = kernel([[local gpu = ...
      local m = gpu.array({ {1, 2}, {3, 4} })
      local function row(i) return m[i] end
      return function(v) return (row(v) or m[1])[2] end]])
    assert.same({ 2, 4, 2 }, gpu.run_on_gpu({ 1, 2, 3 }, fn))
  end)
end)

describe("a result that is larger than the cache #backends", function()
  it("is right at both ends, aligned or not", function()
    local count = 2 ^ 23 + 21
    local fn = kernel("return function(i) return i % 1000 end")
    local whole = gpu.generate(count, fn, { dtype = "float32" })
    assert.same({ 1, 2, 3 }, whole[{ { 1, 3 } }]:totable())
    assert.same({ 608, 609, 629 }, { whole[2 ^ 23], whole[2 ^ 23 + 1], whole[count] })
    gpu.generate(count - 1, fn, { out = whole[{ { 2, count } }] })
    assert.same({ 1, 1, 2 }, whole[{ { 1, 3 } }]:totable())
    assert.same({ 607, 608, 628 }, { whole[2 ^ 23], whole[2 ^ 23 + 1], whole[count] })
  end)
end)

describe("error #hosts", function()
  it("blames the caller at level 2", function()
    local fn = kernel([[
      local function check(v) if v < 0 then error("negative", 2) end end
      return function(v)
        check(v)
        return v
      end]])
    fails("case:3: negative at element [2]", gpu.run_on_gpu, { 1, -1 }, fn)
  end)
end)

describe("vector code #schedules", function()
  it("names the element that fails after an earlier store, and does not repeat that store", function()
    local counts, table_of_ten = gpu.zeros(40, "int32"), gpu.zeros(10)
    local assert = host.globals.assert
    gpu.each(40, function(i)
      counts[i] = counts[i] + 1
      assert(counts[i] == 1, "stored twice")
      counts[i] = table_of_ten[i == 21 and 11 or 1]
    end)
    fails("at element [21]", gpu.sync)
  end)
end)
