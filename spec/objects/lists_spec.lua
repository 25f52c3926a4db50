local counts = require("spec.support.counts")
local fails = require("spec.support.fails")
local gpu = require("gpu")
local host = require("spec.support.host")

local math = math

local function on_host(height, width, fn)
  local rows = {}
  for i = 1, height do
    rows[i] = {}
    for j = 1, width do
      rows[i][j] = fn(i, j)
    end
  end
  return rows
end

describe("a returned list #schedules #large", function()
  local function pixel(i, j)
    if (i + j) % 5 == 0 then
      return { 0, 0, 0, 255 }
    end
    return { i, j % 256, i * j % 256, 255 }
  end

  it("becomes a last dimension", function()
    for _, width in ipairs({ 1, 67, 300 }) do
      local picture = gpu.generate({ 5, width }, pixel, { dtype = "uint8" })
      assert.same({ 5, width, 4 }, picture.shape)
      assert.same(on_host(5, width, pixel), picture:totable())
    end
  end)

  it("may have had an element inserted at a place from data, and its last removed", function()
    local source = "function(i) local t = {7, 8} table.insert(t, i, 0) table.remove(t) return t end"
    assert.same({ { 0, 7 }, { 7, 0 }, { 7, 8 } }, gpu.run_on_gpu({ 1, 2, 3 }, source))
  end)

  it("may be filled by ipairs over a row, which otherwise needs no build for another length", function()
    local m = gpu.array({ { 1, 2, 3 }, { 4, 5, 6 } }, "int32")
    local ipairs = ipairs
    local function doubled(i)
      local list = {}
      for j, v in ipairs(m[i]) do
        list[j] = 2 * v
      end
      return list
    end
    assert.same({ { 2, 4, 6 }, { 8, 10, 12 } }, gpu.generate(2, doubled):totable())
    local function total(i)
      local sum = 0
      for _, v in ipairs(m[i]) do
        sum = sum + v
      end
      return sum
    end
    m = gpu.ones({ 2, 20 }, "int32")
    gpu.generate(2, total)
    m = gpu.ones({ 2, 21 }, "int32")
    assert.equal(0, counts.builds(gpu.generate, 2, total))
  end)

  it("may be nested, and stand beside other results", function()
    local function jacobian(x)
      return x + 1, { { x, 2 * x, 0.5 }, { -x, 1, x * x } }, { x > 1, false }
    end
    local plain, matrices, flags = gpu.run_on_gpu({ { 0.5, 1.5 }, { 2.5, 4.0 } }, jacobian)
    assert.same({ { 1.5, 2.5 }, { 3.5, 5.0 } }, plain)
    assert.same({ { 2.5, 5.0, 0.5 }, { -2.5, 1, 6.25 } }, matrices[2][1])
    assert.same({ { { false, false }, { true, false } }, { { true, false }, { true, false } } }, flags)
  end)

  it("may be a captured list, or a row of an array", function()
    local palette, colours = { { 1, 2, 3 }, { 4, 5, 6 } }, gpu.array({ { 7, 8, 9 }, { 10, 11, 12 } })
    local function colour(k)
      return k <= 2 and palette[k] or colours[k - 2]
    end
    assert.same({ { 4, 5, 6 }, { 10, 11, 12 }, { 1, 2, 3 } }, gpu.run_on_gpu({ 2, 4, 1 }, colour))
    palette, colours = { { 1, 2 }, { 4, 5 } }, gpu.array({ { 7, 8 }, { 10, 11 } })
    assert.same({ { 4, 5 }, { 10, 11 }, { 1, 2 } }, gpu.run_on_gpu({ 2, 4, 1 }, colour))
    fails("return a nil value", gpu.run_on_gpu, { 5 }, colour)
  end)

  it("goes to an out, which may be a view or overlap an operand", function()
    local canvas = gpu.zeros({ 5, 70, 6 }, "uint8")
    local window = canvas[{ {}, { 2, 68 }, { 2, 5 } }]
    gpu.generate({ 5, 67 }, pixel, { out = window })
    assert.same(on_host(5, 67, pixel), window:totable())
    assert.equal(window:sum(), canvas:sum())

    local points = gpu.array({ { 1, 2 }, { 3, 4 }, { 5, 6 } })
    local function turn(x, y)
      return { -y, x }
    end
    gpu.map(turn, points[{ {}, 1 }], points[{ {}, 2 }], { out = points })
    assert.same({ { -2, 1 }, { -4, 3 }, { -6, 5 } }, points:totable())
  end)

  it("comes from an expression, and with the option lazy", function()
    local function both(v)
      return { v, -v }
    end
    assert.same({ { 2, -2 }, { 4, -4 } }, (gpu.array({ 1, 2 }) * 2):map(both):totable())
    assert.same({ { 2, -2 }, { 4, -4 } }, (gpu.array({ 1, 2 }):map(both, { lazy = true }) * 2):totable())
  end)
end)

describe("a returned list is wrong if", function()
  local function run(source, options)
    return gpu.generate(3, host.evaluate("return function(i) " .. source .. " end"), options):totable()
  end

  it("its length or its kind depends on the path", function()
    fails("attempt to return a nil value ('result[3]')", run, "return i > 1 and {1, 2} or {1, 2, 3}")
    fails("a table on some paths and a number on others", run, "return i > 1 and {1, 2} or 5")
    fails("attempt to return a boolean value", run, "return i > 1 and {1, 2}")
    fails("cannot hold itself", run, "local t = {1}; t[2] = t; return t")
    fails("no value that an array could hold", run, "return {}")
  end)

  it("the out has another shape", function()
    fails("and then 2", run, "return {i, i}", { out = gpu.zeros({ 3, 4 }) })
    fails("and then 2", run, "return {i, i}", { out = gpu.zeros(3) })
    fails("the shape of the launch alone", run, "return i", { out = gpu.zeros({ 3, 2 }) })
    local fn = host.evaluate("return function(i) return {i, i} end")
    gpu.generate(3, fn, { out = gpu.zeros({ 3, 2 }) })
    fails("and then 2", gpu.generate, 3, fn, { out = gpu.zeros({ 3, 1 }) })
  end)

  it("a number does not fit the dtype", function()
    fails("value 300 does not fit in uint8", run, "return {1, i * 100}", { dtype = "uint8" })
  end)
end)

describe("a store of a whole row #schedules", function()
  local function agrees(shape, source)
    local results = {}
    for run = 1, 2 do
      local a, b = gpu.zeros(shape), gpu.generate(shape, "function(i, j, k) return i * 100 + j * 10 + (k or 0) end")
      local fn = host.evaluate("local a, b, list = ...; return function(i) " .. source .. " end", "case", a, b, {
        { 1, 2, 3 },
        { 4, 5, 6 },
      })
      if run == 1 then
        gpu.each(shape[1], fn)
      else
        for i = 1, shape[1] do
          fn(i)
        end
      end
      results[run] = a:totable()
    end
    assert.same(results[2], results[1])
  end

  it("copies a list, another row or a number, as on the host", function()
    agrees({ 19, 3 }, "a[i] = {i, i / 2, -1}; local row = a[i]; a[i] = {row[3], row[1], row[2]}")
    agrees({ 19, 3 }, "a[i] = i % 3 == 0 and b[20 - i] or i % 3 == 1 and list[i % 2 + 1] or 7")
    agrees({ 5, 2, 3 }, "a[i] = b[6 - i]; if i > 3 then a[i] = {{1, 2, i}, list[2]} end; a[i][1] = a[i][2]")
  end)

  it("checks the length, and what the row holds", function()
    local a, b = gpu.zeros({ 2, 3 }, "int32"), gpu.zeros({ 2, 4 })
    local function run(source)
      gpu.each(2, host.evaluate("local a, b = ...; return function(i) " .. source .. " end", "case", a:clone(), b))
      gpu.sync()
    end
    fails("a list of 2 does not have the length of a row of 'a'", run, "a[i] = {1, 2}")
    fails("a list of 4 does not have the length of a row of 'a'", run, "a[i] = b[i]")
    fails("value 0.5 does not fit in int32", run, "a[i] = {1, 2, 0.5}")
    fails("race on 'a'", run, "a[i] = a[3 - i]")
  end)

  it("is refused between views that overlap", function()
    local a = gpu.range(1, 4):reshape({ 1, 4 })
    local function shift(to, from)
      gpu.each(1, function(i)
        to[i] = from[i]
      end)
    end
    shift(a[{ {}, { 2, 4 } }], gpu.ones({ 1, 3 }, a.dtype))
    fails("two views that overlap", shift, a[{ {}, { 2, 4 } }], a[{ {}, { 1, 3 } }])
    assert.equal(4, math.floor(a:sum()))
  end)
end)
