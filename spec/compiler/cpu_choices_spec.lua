-- The form that the CPU schedule chooses changes no result, so only the IR shows it. The profile tells users of the
-- slow ones.
local gpu = require("gpu")
local passes = require("spec.support.passes")

local array = passes.array
local WIDE = { is_cpu = true, has_vectors = true, has_barriers = false, float_lanes = 16, most_lanes = 64 }

-- Gives the listings from the choice of form on.
local function chosen(fn, options, shape, target)
  local listings = {}
  for _, step in ipairs(passes.list(fn, options, shape, target or passes.CPU)) do
    listings = step.pass == "choose_form" and {} or listings
    listings[#listings + 1] = step.listing
  end
  return table.concat(listings)
end

describe("the CPU schedule #nodevice", function()
  it("puts vectors along a loop that scales a row by its sum, but keeps the order of doubles unless fast", function()
    local function along(dtype, options)
      local from, to = array({ 500, 1000 }, dtype), array({ 500, 1000 }, dtype)
      local listing = chosen(function(i)
        local sum = 0
        for k = 1, #from[i] do
          sum = sum + from[i][k]
        end
        for k = 1, #from[i] do
          to[i][k] = from[i][k] / sum
        end
        return sum
      end, options, 500)
      return select(2, listing:gsub("remark vectors along the loop", ""))
    end
    assert.same({ 2, 2, 0 }, { along("float32", {}), along("float64", { fast = true }), along("float64", {}) })
  end)

  it("transposes blocks of rows that are summed in order", function()
    local rows = array({ 500, 1000 }, "float64")
    local function row_sum(i)
      local sum = 0
      for k = 1, #rows[i] do
        sum = sum + rows[i][k]
      end
      return sum
    end
    assert.matches("remark transposed blocks", chosen(row_sum, {}, 500))
  end)

  it("loads and stores the columns of short rows whole", function()
    local from, to = array({ 1000, 3 }, "float32"), array({ 1000, 2 }, "float32")
    local listing = chosen(function(i)
      to[i][1], to[i][2] = from[i][1] / from[i][3], from[i][2] / from[i][3]
      return 0
    end, {}, 1000)
    assert.matches("load_strided from[^\n]* 3:i64", listing)
    assert.matches("store_strided to[^\n]* 2:i64", listing)
    listing = chosen(function(i)
      for column = 1, 3 do
        from[i][column] = from[i][column] / 2
      end
      return 0
    end, {}, 1000)
    assert.matches("store_strided from%S* %S+ %S+ %S+ %S+ 3:i64", listing)
  end)

  it("takes more lanes for bytes than for floats", function()
    local function brighter(a, b)
      return a > b and a - b or b - a
    end
    assert.matches("lanes=64", chosen(brighter, { args = { "uint8", "uint8" }, dtype = "uint8" }, 100000, WIDE))
    assert.matches("lanes=16", chosen(brighter, { args = { "float32", "float32" } }, 100000, WIDE))
  end)

  it("takes a second vector through a math function, in a large launch", function()
    assert.matches("lanes=32", chosen(math.exp, { args = { "float32" } }, 100000, WIDE))
    assert.not_matches("lanes=32", chosen(math.exp, { args = { "float32" } }, 1000, WIDE))
  end)

  it("keeps vectors across elements that each search a window of bytes", function()
    local left, right, radius = array({ 600, 600 }, "uint8"), array({ 600, 600 }, "uint8"), 3
    local abs, huge = math.abs, math.huge
    local listing = chosen(function(i, j)
      local least = huge
      for shift = 0, 20 do
        local cost = 0
        for y = i - radius, i + radius do
          for x = j - radius, j + radius do
            cost = cost + abs(left[y][x] - right[y][x - shift])
          end
        end
        least = cost < least and cost or least
      end
      return least
    end, { float = "float32" }, { 600, 600 }, WIDE)
    assert.matches("v = load left", listing)
    assert.not_matches("remark vectors along the loop", listing)
  end)

  it("goes over a transposition in tiles, and over a copy in rows", function()
    local a = array({ 1000, 1000 }, "float32")
    local function transposed(i, j)
      return a[j][i]
    end
    local function copied(i, j)
      return a[i][j]
    end
    assert.matches("tile_width=128", chosen(transposed, {}, { 1000, 1000 }))
    assert.matches("tile_width=0", chosen(copied, {}, { 1000, 1000 }))
  end)

  it("gives a work item its own histogram, unless the launch is small", function()
    local keys, counts = array(100000, "int32"), array(256, "int32")
    local function count(i)
      counts[keys[i]] = counts[keys[i]] + 1
      return 0
    end
    assert.matches("array counts@3 int64", chosen(count, {}, 100000))
    assert.not_matches("counts@3", chosen(count, {}, 100))
  end)
end)

if gpu.device().kind == "cpu" then
  describe("the profile of a kernel on a CPU #backends", function()
    local atomic_add, exp, log, sin = gpu.atomic_add, math.exp, math.log, math.sin

    -- `define` gets an array of indices and one of floats. Gives the note, and the line on which the kernel starts.
    local function note_on(define)
      local fn = define(gpu.ones({ 1000 }, "int32"), gpu.ones({ 1000 }, "float32"))
      local kernels = gpu.profile(function()
        gpu.generate({ 1000 }, fn, { name = "noted" })
      end).kernels
      assert.equal("noted", kernels[1].name)
      return kernels[1].note, kernels[1].line
    end

    it("names the line that keeps it scalar", function()
      local note, line = note_on(function(links, values)
        return function(i)
          return atomic_add(values, links[i], 1)
        end
      end)
      assert.matches(("one at a time, since at line %d it updates a cell atomically"):format(line + 1), note)
    end)

    it("names the line that gathers", function()
      local note, line = note_on(function(links, values)
        return function(i)
          local x = sin(exp(values[i]))
          return x * log(values[links[i]])
        end
      end)
      assert.matches(("At line %d it gathers"):format(line + 2), note)
    end)

    it("names the line of an atomic in vector code #x86", function()
      local note, line = note_on(function(links, values)
        return function(i)
          return sin(exp(sin(exp(i / 1000)))) + atomic_add(values, links[i], log(i))
        end
      end)
      assert.matches(("At line %d it updates cells atomically"):format(line + 1), note)
    end)

    it("has no note on whole vectors", function()
      assert.is_nil((note_on(function(_, values)
        return function(i)
          return values[i] * values[1001 - i]
        end
      end)))
    end)
  end)
end
