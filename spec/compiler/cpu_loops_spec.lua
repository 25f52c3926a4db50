-- Elements that take a row each, and elements that accumulate. Each is held against the same function in plain Lua.
local fails = require("spec.support.fails")
local gpu = require("gpu")
local grids = require("spec.support.compiler.grids")
local reference = require("spec.support.reference")

local assert_agrees, assert_same_effect, noise = grids.assert_agrees, grids.assert_same_effect, grids.noise
local max, min, private = math.max, math.min, gpu.private

describe("a loop along an element's own row #schedules", function()
  local function statistics(rows)
    return function(i)
      local row, sum, least, most, count = rows[i], 0, 1000, -1, 0
      for k = 1, #row do
        sum, least = sum + row[k], min(least, row[k])
        if row[k] > most then
          most = row[k]
        end
        if row[k] > 500 then
          count = count + 1
        end
      end
      return sum, least, most, count
    end
  end

  it("gives its sums and extremes for any length", function()
    for _, dtype in ipairs({ "int32", "float32" }) do
      for _, shape in ipairs({ { 19, 300 }, { 3, 257 }, { 35, 17 }, { 19, 1 } }) do
        local rows = noise(shape, 999)
        assert_agrees({ shape[1] }, statistics, rows, gpu.array(rows, dtype))
      end
    end
  end)

  it("adds doubles in Lua's order #doubles", function()
    local rows = reference.nest({ 37, 203 }, function(position)
      return (-1) ^ position * 10 ^ (position % 23) / 7
    end)
    assert_agrees({ 37 }, function(a)
      return function(i)
        local sum = 0
        for k = 1, #a[i] do
          sum = sum + a[i][k]
        end
        return sum
      end
    end, rows, gpu.array(rows, "float64"))
  end)

  it("stores to its row, with and without a value that runs along it", function()
    local function ones()
      return gpu.ones({ 21, 203 }, "int32")
    end
    assert_same_effect({ 21 }, function(data)
      local from, scaled, running = data.from, data.scaled, data.running
      return function(i)
        for k = 2, 200 do
          scaled[i][k] = from[i][k] * i + scaled[i][k]
        end
        for k = 2, 203 do
          running[i][k] = running[i][k - 1] + from[i][k]
        end
      end
    end, { from = gpu.array(noise({ 21, 203 }, 99), "int32"), scaled = ones(), running = ones() })
  end)

  it("updates a private array once, where a later sum leaves 32 bits", function()
    local rows = noise({ 8, 256 }, 99)
    rows[3][40] = 2000000000
    assert_agrees({ 8 }, function(a)
      return function(i)
        local visits, count = private(256, "int32"), 0
        for k = 1, 256 do
          visits[k] = visits[k] + 1
          if a[i][k] + a[3][k] > 100 then
            count = count + 1
          end
        end
        return visits[37 + i], count
      end
    end, rows, gpu.array(rows, "int32"))
  end)

  it("takes a range that may be empty, and names the element whose range is too long", function()
    local function define(data)
      local starts, values = data.starts, data.values
      return function(i)
        local sum = 0
        for k = starts[i], starts[i + 1] - 1 do
          sum = sum + values[k]
        end
        return sum
      end
    end
    local tables = { starts = { 1, 1, 2, 18, 18, 51, 400, 417, 901 }, values = noise({ 900 }, 999) }
    local arrays = { starts = gpu.array(tables.starts, "int32"), values = gpu.array(tables.values, "int32") }
    assert_agrees({ 8 }, define, tables, arrays)
    arrays.starts[9] = 902
    gpu.generate({ 8 }, define(arrays))
    fails("at element [8]", gpu.sync)
  end)
end)

describe("a large launch of elements that loop #schedules", function()
  it("is right at the end of each row, with a result or in place", function()
    local function steps(n)
      local count = 0
      while n > 1 do
        n, count = n % 3 == 0 and n - 5 or n - 2, count + 1
      end
      return count
    end
    local starts = noise({ 63, 269 }, 20)
    assert_agrees({ 63, 269 }, function(a)
      return function(i, j)
        return steps(a[i][j])
      end
    end, starts, gpu.array(starts, "uint8"), { float = "float32" })
    assert_same_effect({ 63, 268 }, function(data)
      local a = data.a
      return function(i, j)
        a[i][j] = a[i][j] + steps(a[i][j])
      end
    end, { a = gpu.array(starts, "int32") }, { float = "float32" })
  end)
end)

describe("many accumulations into a small array #schedules", function()
  local function tally(data)
    local keys, counts, sums, least, most = data.keys, data.counts, data.sums, data.least, data.most
    return function(i)
      local key = keys[i] + 1
      counts[key] = counts[key] + 1
      sums[key][2] = sums[key][2] + i % 7
      least[key] = min(least[key], i)
      if i % 3 == 0 then
        most[1] = max(most[1], key)
      end
    end
  end

  it("add to what was there, and leave the cells between those of a view", function()
    for _, bins in ipairs({ 5, 1500 }) do
      local wide = gpu.ones({ bins, 2 }, "int32")
      assert_same_effect({ 6001 }, tally, {
        keys = gpu.array(noise({ 6001 }, bins - 1), "int32"),
        counts = wide[{ {}, 2 }],
        sums = gpu.ones({ bins, 3 }, "float32"),
        least = gpu.full({ bins }, 3000, "int32"),
        most = gpu.zeros({ 1 }, "int32"),
      })
      assert.equal(bins, wide[{ {}, 1 }]:sum())
    end
  end)

  -- Only the native device has copies this large, and a simulated one would take minutes.
  if gpu.device().backend == "native" then
    it("may fill the most memory that copies get", function()
      local cells = 524288
      local counts = gpu.zeros({ cells }, "int32")
      gpu.each({ 3 * cells }, function(i)
        counts[i % cells + 1] = counts[i % cells + 1] + 1
      end)
      assert.same({ 3, 3 }, { counts:min(), counts:max() })
    end)
  end

  it("fail where a total does not fit, and not where it just does", function()
    local function count_to(total)
      local counts = gpu.zeros({ 2 }, "uint16")
      gpu.each({ total }, function()
        counts[2] = counts[2] + 1
      end)
      return counts[2]
    end
    assert.equal(65535, count_to(65535))
    fails("uint16", count_to, 65536)
  end)

  it("name the element whose bin is missing", function()
    local keys, counts = gpu.ones({ 5000 }, "int32"), gpu.zeros({ 4 }, "int32")
    keys[4321] = 5
    gpu.each({ 5000 }, function(i)
      counts[keys[i]] = counts[keys[i]] + 1
    end)
    fails("at element [4321]", gpu.sync)
  end)
end)
