-- What the CPU schedule decides ahead of a row, and the arithmetic that is narrowed for it. Each is held against the
-- same function in plain Lua.
local doubles = require("spec.support.doubles")
local fails = require("spec.support.fails")
local gpu = require("gpu")
local grids = require("spec.support.compiler.grids")
local host = require("spec.support.host")
local reference = require("spec.support.reference")

local ceil, floor, ipairs, max, min = math.ceil, math.floor, ipairs, math.max, math.min
local assert_agrees, noise = grids.assert_agrees, grids.noise

describe("a comparison that picks out a border #schedules #large", function()
  it("keeps its answer on both sides, wherever a captured border moves to", function()
    local function define(n)
      return function(i, j)
        local low = (j == 1 and 1 or 0) + (j < 3 and 2 or 0) + (j <= 2 and 4 or 0) + (1 < j and 8 or 0)
        local high = (j == n and 1 or 0) + (j < n and 2 or 0) + (j <= n - 1 and 4 or 0) + (n <= j + 1 and 8 or 0)
        return low + (4 <= j and 16 or 0), high + (n - 2 < j and 16 or 0) + (i == n and 32 or 0)
      end
    end
    for _, case in ipairs({ { 70, 70 }, { 70, 35 }, { 70, 2 }, { 70, -5 }, { 40, 1000 }, { 17, 17 }, { 3, 3 } }) do
      assert_agrees({ 3, case[1] }, define, case[2], case[2])
    end
  end)
end)

describe("a picture's channels #schedules #large", function()
  local function filters(image)
    local height, width = #image, #image[1]
    return function(i, j, c)
      local line, sum = image[i], 0
      for step = -2, 2 do
        sum = sum + image[max(i - 1, 1)][min(max(j + step, 1), width)][c]
      end
      local inner = (j == 1 or j == width or i == height) and 0 or line[j - 1][c] - 2 * image[i + 1][1 + j][c]
      return sum, inner, (line[j + 3] and line[j + 3][c] or -1) + (line[j][c + 1] or j) + line[width + 1 - j][1] * c
    end
  end

  it("are right with clamps, borders, mirrors and other channels, in views too", function()
    for _, shape in ipairs({ { 3, 45, 3 }, { 2, 16, 3 }, { 4, 5, 3 }, { 1, 700, 3 }, { 3, 21, 4 } }) do
      local image = noise(shape, 255)
      assert_agrees(shape, filters, image, gpu.array(image, "uint8"))
    end
    local colours = gpu.array(noise({ 3, 45, 4 }, 255), "uint8")[{ {}, {}, { 2, 4 } }]
    assert_agrees({ 3, 45, 3 }, filters, colours:totable(), colours)
  end)

  it("take a gain each, into a view too", function()
    local points, wide = noise({ 100, 2 }, 99), gpu.zeros({ 100, 3 }, "float32")
    local function scaled(out)
      return gpu.map(function(value, gain)
        return value * gain
      end, gpu.array(points, "float32"), gpu.array({ 2, 5 }, "float32"), { out = out })
    end
    local expected = {}
    for index, point in ipairs(points) do
      expected[index] = { 2 * point[1], 5 * point[2] }
    end
    assert.same(expected, scaled(gpu.zeros({ 100, 2 }, "float32")):totable())
    local view = scaled(wide[{ {}, { 1, 2 } }])
    assert.same({ expected, 0 }, { view:totable(), wide[{ {}, 3 }]:max() })
  end)

  it("are each visited once, and a failure names its own", function()
    local visits, marks = gpu.zeros({ 2, 40, 3 }, "int32"), gpu.zeros({ 2, 40, 3 }, "int32")
    local visit = host.evaluate(
      [[local visits, marks = ...
      return function(i, j, c)
        visits[i][j][c] = visits[i][j][c] + 1
        assert(marks[i][j][c] == 0, "marked")
      end]],
      "case",
      visits,
      marks
    )
    gpu.each(visits.shape, visit)
    assert.same({ 1, 1 }, { visits:min(), visits:max() })
    marks[{ 2, 23, 2 }] = 1
    gpu.each(visits.shape, visit)
    fails("marked at element [2][23][2]", gpu.sync)
  end)
end)

describe("math.floor of a whole number over a constant #schedules", function()
  for _, float in ipairs({ "float32", "float64" }) do
    it("rounds down, and may be an index, in " .. doubles.tagged(float), function()
      local values = reference.flatten({ -32768, -17, -16, -1, 0, 15, 16, 32767, noise({ 40 }, 32767) })
      assert_agrees({ #values }, function(a)
        return function(i)
          return floor(a[i] / 16), floor((100 * a[i] + 3) / 7), a[floor(i / 3) + 1], floor(a[i] / 2.5)
        end
      end, values, gpu.array(values, "int16"), { float = float })
    end)
  end
end)

describe("a quotient of whole numbers that is rounded #schedules", function()
  it("is exact under float32, also past 2^24 and by a variable", function()
    local values = reference.flatten({ 2 ^ 24 + 3, 2 ^ 31 - 1, -2 ^ 31, -2 ^ 25 - 1, 0, noise({ 40 }, 2 ^ 30) })
    for _, divisor in ipairs({ 7, -3 }) do
      assert_agrees({ #values }, function(a)
        return function(i)
          return floor(a[i] / 2), ceil(a[i] / 3), floor(a[i] / divisor), floor(a[i] / (i + 1))
        end
      end, values, gpu.array(values, "int32"), { float = "float32", dtype = "int32" })
    end
  end)
end)

describe("a table lookup #schedules #large", function()
  it("is right at the floor of a position that is negative, -0 or huge", function()
    local entries = noise({ 16 }, 999)
    for _, dtype in ipairs(doubles.usable({ "float32", "float64" })) do
      for _, odd in ipairs({ 2.5, -1 / math.huge, 2 ^ 23, -2 ^ 23 - 2, 2 ^ 40 + 2 ^ 20 }) do
        local places = reference.nest({ 70 }, function(i)
          return i == 21 and odd or 0.75 * i - 9
        end)
        assert_agrees(
          { 70 },
          function(data)
            return function(i)
              local cell = floor(data.places[i])
              return data.entries[cell % 16 + 1], data.entries[cell] or -1, 1 / cell < 0 and 1 or 0
            end
          end,
          { places = places, entries = entries },
          { places = gpu.array(places, dtype), entries = gpu.array(entries, dtype) }
        )
      end
    end
  end)

  it("is right where neighbours share one entry, two or more", function()
    local entries = noise({ 200 }, 999)
    for _, dtype in ipairs(doubles.usable({ "int32", "float64" })) do
      local array = gpu.array(entries, dtype)
      for _, cell in ipairs({ 1, 5, 11, 64 }) do
        assert_agrees({ 150 }, function(a)
          return function(i)
            return a[floor(i / cell) + 1] + (a[i % 2 * cell + 140] or 0)
          end
        end, entries, array)
      end
    end
  end)

  it("visits each element once where a few floors are huge, at the ends of a row too", function()
    local visits, entries = gpu.zeros({ 2, 100 }, "int32"), gpu.array({ 1, 10 }, "int32")
    local huge = { [1] = true, [40] = true, [41] = true, [64] = true, [100] = true, [101] = true, [185] = true }
    local places = gpu.array(
      reference.nest({ 2, 100 }, function(position)
        return huge[position] and 2 ^ 40 or 1.5
      end),
      "float32"
    )
    gpu.each(visits.shape, function(i, j)
      visits[i][j] = visits[i][j] + entries[floor(places[i][j]) % 2 + 1]
    end)
    local expected = reference.nest({ 200 }, function(position)
      return huge[position] and 1 or 10
    end)
    reference.assert_list(expected, visits, "visits")
  end)
end)

describe("lookups that follow from one or two keys #schedules", function()
  local function define(data)
    local keys, order, bytes, grid = data.keys, data.order, data.bytes, data.grid
    return function(i)
      local key = keys[i]
      local near = order[key] + order[1]
      local chain = bytes[near + 1] + 256 * (bytes[order[key + 1] - 20] or -1) + 65536 * order[near + 1]
      if i % 7 < 3 then
        return chain, -1
      end
      local other = keys[floor(i / 5) + 1]
      return chain, grid[key][other] + 2 * grid[key + 1][other] + 3 * grid[key][other + 1] + 4 * grid[other][key]
    end
  end

  local function tables_and_arrays(key_at)
    local tables = { order = noise({ 81 }, 40), bytes = noise({ 81 }, 255), grid = noise({ 31, 31 }, 999) }
    tables.keys = reference.nest({ 150 }, key_at)
    local arrays = {}
    for name, dtype in pairs({ keys = "int32", order = "int32", bytes = "uint8", grid = "float32" }) do
      arrays[name] = gpu.array(tables[name], dtype)
    end
    return tables, arrays
  end

  it("are right for runs of any length, and where only some elements make them", function()
    for _, run in ipairs({ 1, 2, 5, 16, 1000 }) do
      for _, period in ipairs({ 2, 15, 30 }) do
        assert_agrees(
          { 150 },
          define,
          tables_and_arrays(function(i)
            return floor(i / run) * 7 % period + 1
          end)
        )
      end
    end
  end)

  it("name the element that fails, and pass over one that would", function()
    local function with_key(place, key)
      return tables_and_arrays(function(i)
        return i == place and key or 3
      end)
    end
    assert_agrees({ 150 }, define, with_key(70, 31))
    for _, case in ipairs({ { 73, 31 }, { 70, 81 }, { 48, -2 ^ 31 } }) do
      gpu.generate({ 150 }, define((select(2, with_key(case[1], case[2])))))
      fails(("at element [%d]"):format(case[1]), gpu.sync)
    end
  end)
end)

describe("arithmetic on bytes #schedules", function()
  it("is right up to the ends of 16 bits, and just past them", function()
    local ends = { 0, 255, 1, 254, 128, 127 }
    local tables = { {}, {}, {} }
    for i = 1, 216 do
      for which, list in ipairs(tables) do
        list[i] = ends[floor((i - 1) / 6 ^ (which - 1)) % 6 + 1] - (which == 3 and 128 or 0)
      end
    end
    assert_agrees({ 216 }, function(data)
      local first, second, third = data[1], data[2], data[3]
      return function(i)
        local a, b, signed = first[i], second[i], third[i]
        local top, bottom = a * b + 2 * a, signed * (b + 1)
        local either = a > b and a - b or signed * 3
        return top, top + 1, bottom, bottom - 1, floor((a - 2 * b) / 4) * 100, either * 80, max(a - b, signed) * a
      end
    end, tables, { gpu.array(tables[1], "uint8"), gpu.array(tables[2], "uint8"), gpu.array(tables[3], "int8") })
  end)
end)

describe("a sum of two elements of int32 arrays #schedules", function()
  local ENDS = { -2 ^ 31, -2 ^ 30 - 1, -1, 0, 1, 2 ^ 30, 2 ^ 31 - 1 }

  it("is compared whole, whichever way it leaves 32 bits", function()
    local tables = { a = noise({ 49 * 20 }, 999), b = noise({ 49 * 20 }, 500) }
    for pair = 0, 48 do
      tables.a[20 * pair + 1], tables.b[20 * pair + 1] = ENDS[pair % 7 + 1], ENDS[floor(pair / 7) + 1]
    end
    assert_agrees({ 49 * 20 }, function(data)
      local a, b = data.a, data.b
      return function(i)
        return a[i] + b[i] < 700 and 1 or 0, max(-5, min(a[i] - b[i], 2000))
      end
    end, tables, { a = gpu.array(tables.a, "int32"), b = gpu.array(tables.b, "int32") }, { dtype = "int32" })
  end)

  it("fails where it is stored and does not fit", function()
    local a = gpu.ones({ 100 }, "int32")
    a[37] = 2 ^ 30
    gpu.map(function(x, y)
      return x + y
    end, a, a, { dtype = "int32" })
    fails("at element [37]", gpu.sync)
  end)
end)

describe("a hash whose variable changes its sign on the way #schedules #hosts #doubles", function()
  it("is right where only its low bits are used, and where its whole value is", function()
    local mix = host.is_jit and "bit.bxor(bit.lshift(%s, 7), %s + 40503)" or "((%s << 7) ~ (%s + 40503)) - 0x80000000"
    local define = host.evaluate(([[
      return function(a)
        return function(i)
          local low, whole, sum = a[i], a[i], 0
          for _ = 1, 12 do
            low, whole, sum = %s, %s, sum + whole %% 7
          end
          return low %% 0x100000000, whole %% 1000003, sum
        end
      end]]):format(mix:format("low", "low"), mix:format("whole", "whole")))
    local keys = reference.flatten({ 0, 4294967295, 2147483648, noise({ 60 }, 2147483647) })
    assert_agrees({ #keys }, define, keys, gpu.array(keys, "uint32"))
  end)
end)

describe("a small loop over neighbours #schedules", function()
  it("follows a captured table of offsets as its values and its length change", function()
    local image = noise({ 5, 70 }, 255)
    local array, offsets = gpu.array(image, "uint8"), { { 0, 1 }, { 1, 0 }, { -1, -1 } }
    local function define(a)
      return function(i, j)
        local sum = 0
        for _, offset in ipairs(offsets) do
          sum = 3 * sum + (a[i + offset[1]] and a[i + offset[1]][j + offset[2]] or 0)
        end
        return sum
      end
    end
    for _, change in ipairs({ { 1, { 0, 1 } }, { 2, { 2, -9 } }, { 4, { 0, 40000 } }, { 4, nil } }) do
      offsets[change[1]] = change[2]
      assert_agrees({ 5, 70 }, define, image, array)
    end
  end)

  it("keeps its order, its early exits and the values that it swaps", function()
    local function define(image)
      local width = #image[1]
      return function(i, j)
        local sum, this, that = 0, 1, 2
        for down = 1, 0, -1 do
          for across = -1, 1 do
            sum = 2 * sum + (image[i + down] and image[i + down][(j + across - 1) % width + 1] or 0)
            this, that = that + across, this
          end
        end
        local found = 0
        for step = 1, 4 do
          if (image[i][j + step] or 255) > 170 then
            found = step
            break
          end
        end
        return floor(sum / 9), 10 * this + that, found
      end
    end
    for _, shape in ipairs({ { 3, 70 }, { 2, 5 } }) do
      local image = noise(shape, 255)
      assert_agrees(shape, define, image, gpu.array(image, "uint8"))
    end
  end)
end)

if gpu.device().kind == "cpu" then
  describe("a stencil whose result is stored past the cache #long #backends", function()
    it("is right at both ends of rows that start anywhere in a cache line #doubles", function()
      local height, width = 4100, 1027
      local line = noise({ width }, 999)
      local function define(data)
        return function(i, j)
          return (j == 1 or j == width) and -i or data[j - 1] - data[j] + data[j + 1] + i
        end
      end
      local result = gpu.generate({ height, width }, define(gpu.array(line, "float64")), { dtype = "float64" })
      for i = 1, height, 129 do
        local expected = reference.nest({ width }, function(j)
          return define(line)(i, j)
        end)
        reference.assert_list(expected, result[i], "row " .. i)
      end
    end)
  end)
end
