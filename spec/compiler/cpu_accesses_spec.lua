-- The ways in which code reaches memory, other than along a row. Each is held against the same function in plain Lua.
local doubles = require("spec.support.doubles")
local fails = require("spec.support.fails")
local gpu = require("gpu")
local grids = require("spec.support.compiler.grids")
local host = require("spec.support.host")

local assert_agrees, assert_same_effect, noise = grids.assert_agrees, grids.assert_same_effect, grids.noise
local private = gpu.private

describe("a stride of a few elements #schedules", function()
  it("is read right up to the array's last element, and backwards", function()
    for _, dtype in ipairs(doubles.usable({ "uint8", "int16", "float32", "float64" })) do
      local values = noise({ 5 * 67 }, 255)
      assert_agrees({ 67 }, function(a)
        return function(i)
          return a[2 * i] - a[3 * i - 2], a[5 * i] + a[336 - i], i % 3 == 0 and a[4 * i] or a[6 * i] or -1
        end
      end, values, gpu.array(values, dtype))
    end
  end)

  it("follows short rows whose length changes, in a view too", function()
    local function define(points)
      return function(i)
        return points[i][1] - 2 * points[i][#points[i]]
      end
    end
    for _, width in ipairs({ 3, 2, 9 }) do
      local points = noise({ 70, width }, 999)
      assert_agrees({ 70 }, define, points, gpu.array(points, "int32"))
    end
    local view = gpu.array(noise({ 70, 4 }, 999), "int32")[{ {}, { 2, 4 } }]
    assert_agrees({ 70 }, define, view:totable(), view)
  end)

  it("is written whole, in part, under a condition, and between reads of it", function()
    for _, dtype in ipairs({ "uint8", "int32" }) do
      local function filled(width)
        return gpu.array(noise({ 83, width }, 99), dtype)
      end
      assert_same_effect({ 83 }, function(data)
        local whole, part, some, reread = data.whole, data.part, data.some, data.reread
        return function(i)
          whole[i][3], whole[i][1], whole[i][2] = i, i + 1, i + 2
          part[i][1], part[i][3] = i, 2 * i
          if i % 19 ~= 0 then
            some[i][1], some[i][2] = i, 3
          end
          reread[i][1] = i
          reread[i][2] = reread[i][1] + reread[i][2]
        end
      end, { whole = filled(3), part = filled(4), some = filled(2), reread = filled(2) })
    end
  end)

  it("is updated in place, from its own cells and those that are already new", function()
    assert_same_effect({ 83 }, function(data)
      local scaled, turned = data.scaled, data.turned
      return function(i)
        for column = 1, 3 do
          scaled[i][column] = scaled[i][column] * column + 1
        end
        for column = 1, 3 do
          turned[i][column] = turned[i][column % 3 + 1] + 1
        end
      end
    end, { scaled = gpu.array(noise({ 83, 3 }, 80), "uint8"), turned = gpu.array(noise({ 83, 3 }, 99), "float32") })
  end)

  it("is written whole however long the sum that gives its start", function()
    local terms = ""
    for count = 1, 9 do
      terms = terms .. " + c" .. count
      local define = host.evaluate(([[
        local c1, c2, c3, c4, c5, c6, c7, c8, c9 = 1, 2, 3, 4, 5, 6, 7, 8, 9
        return function(data)
          local cells = data.cells
          return function(i)
            local start = (i - 1) * 2 %s
            cells[start + 1], cells[start + 2] = i, -i
          end
        end]]):format(terms))
      if count >= 6 then
        assert_same_effect({ 70 }, define, { cells = gpu.zeros({ 200 }, "int32") })
      end
    end
  end)

  it("needs no build for each value of a number that ends a loop over it", function()
    local points, limit = gpu.array(noise({ 70, 3 }, 999), "int32"), 0
    local function below_limit(i)
      local sum = 0
      for k = 1, 3 do
        if limit < points[i][k] then
          break
        end
        sum = sum + points[i][k]
      end
      return sum
    end
    gpu.generate({ 70 }, below_limit)
    local builds = gpu.stats().compiles + gpu.stats().disk_hits
    for step = 1, 9 do
      limit = step
      gpu.generate({ 70 }, below_limit)
    end
    assert.equal(builds, gpu.stats().compiles + gpu.stats().disk_hits)
  end)
end)

describe("a row that is shorter than a vector #schedules", function()
  it("is computed, and the cells beside it stay as they were", function()
    for _, width in ipairs({ 5, 13 }) do
      assert_same_effect({ 300, width }, function(data)
        local from, to = data.from, data.to
        return function(i, j)
          to[i][j + 1] = to[i][j + 1] + from[i][j] * j
        end
      end, { from = gpu.array(noise({ 300, width }, 99), "int32"), to = gpu.ones({ 300, width + 2 }, "int32") })
    end
  end)
end)

describe("crossed strides #schedules #large", function()
  it("are right at the edges of tiles", function()
    local values = noise({ 531, 70 }, 9999)
    assert_agrees({ 70, 531 }, function(a)
      return function(i, j)
        return a[j][i] + j
      end
    end, values, gpu.array(values, "int32"))
  end)

  it("name the element that fails", function()
    local a = gpu.zeros({ 600, 70 }, "int32")
    a[{ 515, 66 }] = 1
    local check =
      host.evaluate([[local a = ... return function(i, j) return (assert(a[j][i] == 0, "set")) end]], "case", a)
    gpu.generate({ 70, 600 }, check)
    fails("set at element [66][515]", gpu.sync)
  end)
end)

describe("an index that wraps around #schedules #large", function()
  it("is right for any modulus, whatever the row's length", function()
    local values = noise({ 3, 100 }, 999)
    local array = gpu.array(values, "int32")
    for _, modulus in ipairs({ 100, 64, 37, 3, 1 }) do
      assert_agrees({ 3, 100 }, function(a)
        return function(i, j)
          local row = a[i % 3 + 1]
          local near = row[(j - 2) % modulus + 1] - row[j % modulus + 1]
          return near, row[(j + 250) % modulus + 1] + row[(j - 5) % 32 + 1], (j + 1) % -modulus
        end
      end, values, array)
    end
  end)
end)

describe("a value that is the same along a row #schedules #large", function()
  it("is read afresh where the row may have written it through another view", function()
    local memory = gpu.zeros({ 1, 50 }, "int32")
    local first = memory[{ {}, { 1, 1 } }]
    gpu.each({ 1, 50 }, function(i, j)
      if j == 1 then
        memory[i][j] = 7
        memory[i][j] = first[i][1] + 1
      end
    end, { races = "allow" })
    assert.equal(8, memory[1][1])
  end)

  it("fails only where an element does read it", function()
    local gains = { 2, 3 }
    local function define(a)
      return function(i, j)
        return (i <= 2 or j > 60) and a[i] * j or 0
      end
    end
    assert_agrees({ 4, 60 }, define, gains, gpu.array(gains, "int32"))
    gpu.generate({ 3, 61 }, define(gpu.array(gains, "int32")))
    fails("at element [3][61]", gpu.sync)
  end)
end)

describe("a private array outside a cooperative kernel #schedules", function()
  it("is each element's own, and starts at zero, whatever indexes it", function()
    local values = noise({ 90 }, 999)
    assert_agrees({ 70 }, function(a)
      return function(i)
        local counts, window = private(5, "int32"), private(7, "int32")
        for k = 1, a[i] % 9 do
          local bin = a[i + k] % 5 + 1
          counts[bin] = counts[bin] + 1
        end
        for k = 1, 7 do
          local at = k
          while at > 1 and window[at - 1] > a[i + k] do
            window[at], at = window[at - 1], at - 1
          end
          window[at] = a[i + k]
        end
        return 10 * counts[1] + counts[i % 5 + 1], window[4]
      end
    end, values, gpu.array(values, "int32"))
  end)

  it("stays as it was for an element that has left the loop that made it", function()
    local values = noise({ 70 }, 11)
    assert_agrees({ 70 }, function(a)
      local function first_fit(value)
        for k = 1, 3 do
          local pair = private(2, "int32")
          pair[1], pair[2] = value + k, k
          if value < 4 * k or k == 3 then
            return pair
          end
        end
      end
      return function(i)
        local pair = first_fit(a[i])
        return 10 * pair[1] + pair[2]
      end
    end, values, gpu.array(values, "int32"))
  end)
end)
