-- Sorting, gathering and scattering along a dimension, and scattering extremes.
local fails = require("spec.support.fails")
local gpu = require("gpu")
local reference = require("spec.support.reference")

local NAN = 0 / 0

describe("sorting along a dimension #backends", function()
  it("agrees with table.sort, and with gathering by argsort", function()
    local shape = { 3, 5, 4 }
    local nest = reference.nest(shape, function(position)
      return position * 29 % 13
    end)
    local a = gpu.array(nest, "int32")
    for dim = 1, 3 do
      local expected = reference.along(reference.flatten(nest), shape, dim, function(line)
        table.sort(line, function(x, y)
          return x > y
        end)
        return line
      end)
      local how = { dim = dim - 4, descending = true }
      assert.same(shape, a:sort(how).shape)
      reference.assert_list(expected, a:sort(how), "sort")
      reference.assert_list(expected, a:gather(a:argsort(how), dim), "gather")
    end
  end)
end)

describe("a:gather along a dimension", function()
  it("broadcasts the other dimensions", function()
    local m = gpu.array({ { 1, 2, 3 }, { 4, 5, 6 } }, "int32")
    assert.same({ { 3 }, { 4 } }, m:gather({ { 3 }, { 1 } }, -1):totable())
    assert.same({ { 3, 3, 1 }, { 6, 6, 4 } }, m:gather({ { 3, 3, 1 } }, { dim = 2 }):totable())
    assert.same({ { 2 }, { 3 } }, m[{ { 1, 1 } }]:gather({ { 2 }, { 3 } }, 2):totable())
    assert.same({ 2, 0 }, m:gather(gpu.zeros({ 2, 0 }), 2).shape)
  end)

  it("refuses wrong shapes and indices", function()
    local m = gpu.zeros({ 2, 3 }, "int32")
    fails("along dimension 2 of {2, 3} needs indices of the same rank", m.gather, m, { 1, 2 }, 2)
    fails("whose other sizes broadcast, got {3, 1}", m.gather, m, { { 1 }, { 1 }, { 1 } }, 2)
    fails("index 4 out of range 1..3 (dimension 2)", m.gather, m, { { 4 } }, 2)
    fails("dimension 2 of the array is empty", m.gather, gpu.zeros({ 2, 0 }), gpu.ones({ 2, 1 }), 2)
    m:gather(gpu.array({ { 1 }, { 0 } }, "int64"), 2)
    fails("index 0 out of range 1..3 (dimension 2)", gpu.sync)
  end)
end)

describe("a:scatter #schedules #costly", function()
  it("keeps the least or the greatest, or a NaN", function()
    local at, values = { 1, 2, 1, 3, 3, 4 }, { 7, 2, 9, NAN, 8, 1 }
    local function start()
      return gpu.array({ 5, 5, 5, NAN, 5 }, "float32")
    end
    reference.assert_list({ 9, 5, NAN, NAN, 5 }, start():scatter(at, values, "max"), "max")
    reference.assert_list({ 5, 2, NAN, NAN, 5 }, start():scatter(at, values, { reduce = "min" }), "min")
  end)

  it("keeps the extremes of rows of bytes, among many values", function()
    local at, values, expected = {}, {}, { { 0, 0 }, { 0, 0 }, { 0, 0 } }
    for i = 1, 200 do
      at[i], values[i] = i % 3 + 1, { i * 7 % 199, i * 31 % 251 }
      expected[at[i]] = { math.max(expected[at[i]][1], values[i][1]), math.max(expected[at[i]][2], values[i][2]) }
    end
    assert.same(expected, gpu.zeros({ 3, 2 }, "uint8"):scatter(at, values, "max"):totable())
  end)
end)

describe("a:scatter along a dimension", function()
  it("writes where a:gather reads, also through a view", function()
    local m = gpu.zeros({ 2, 3 }, "int32")
    assert.same({ { 0, 0, 1 }, { 1, 0, 0 } }, m:scatter({ { 3 }, { 1 } }, 1, 2):totable())
    m:transpose():scatter({ { 2, 1 }, { 2, 3 } }, { { 10, 20 }, { 30, 40 } }, { dim = 1, reduce = "add" })
    assert.same({ { 0, 40, 1 }, { 21, 0, 40 } }, m:totable())
    fails("cannot write to shape {1, 3}", m.scatter, m[{ { 1, 1 } }], { { 1 }, { 1 } }, 0, 2)
    m:scatter(gpu.array({ { 1 }, { 4 } }, "int32"), 1, 2)
    fails("index 4 out of range 1..3 (dimension 2)", gpu.sync)
    fails("cannot take the extremes in an array of bool", m.scatter, gpu.zeros(1, "bool"), { 1 }, true, "max")
  end)
end)
