local counts = require("spec.support.counts")
local gpu = require("gpu")

describe("a lazy array that a function captures", function()
  it("is computed once, when a kernel that reads it is launched", function()
    local doubled = gpu.array({ 1, 2, 3 }) * 2
    local function read(i)
      return doubled[i] + 1
    end
    assert.equal(2, counts.launches(gpu.generate, 3, read))
    assert.equal(1, counts.launches(gpu.generate, 3, read))
    assert.same({ 3, 5, 7 }, gpu.generate(3, read):totable())
  end)

  it("is not computed by translating, and gives the source that it gives afterwards", function()
    local doubled, options = gpu.array({ 1, 2, 3 }) * 2, { args = { "int32" } }
    local function read(i)
      return doubled[i]
    end
    assert.equal(0, counts.launches(gpu.translate, read, options))
    local source = gpu.translate(read, options)
    assert.equal(1, counts.launches(doubled.eval, doubled))
    assert.equal(source, (gpu.translate(read, options)))
  end)

  it("may be written by the kernel, and leaves its operand as it was", function()
    local operand = gpu.array({ 1, 2, 3 })
    local doubled = operand * 2
    gpu.each(3, function(i)
      doubled[i] = doubled[i] + i
    end)
    assert.same({ 3, 6, 9 }, doubled:totable())
    assert.same({ 1, 2, 3 }, operand:totable())
  end)
end)

describe("a lazy function #hosts", function()
  local pairs = pairs

  -- Gives how many launches the call itself made.
  local function keeps_values(kernel, change)
    local expected, result = { kernel(1), kernel(2), kernel(3) }, nil
    local launches = counts.launches(function()
      result = gpu.generate(3, kernel, { lazy = true })
    end)
    change()
    assert.are_not.same(expected, { kernel(1), kernel(2), kernel(3) })
    assert.same(expected, result:totable())
    return launches
  end

  it("copies optional fields, tags, ragged rows, far keys and a class", function()
    local Unit = { hp = 7 }
    Unit.__index = Unit
    local units = { { kind = "a", hp = 1, path = { 1, 2 } }, { kind = "b" }, { kind = "a", path = { 3 } } }
    local far, first = { [2] = 5, [3000000] = 6 }, 1
    for _, unit in ipairs(units) do
      setmetatable(unit, Unit)
    end
    local function kernel(i)
      local unit = units[i]
      local last = unit.path and unit.path[#unit.path] or units[first].hp
      return unit.hp + (unit.kind == "a" and 10 or 20) + 100 * last + 1000 * (far[i] or 0)
    end
    local launches = keeps_values(kernel, function()
      Unit.hp, units[1].kind, units[1].path[3], units[2].path, far[2] = 8, "b", 9, { 4 }, nil
    end)
    assert.equal(0, launches)
  end)

  it("runs at once where a copy would not behave the same", function()
    local fns, weights = { math.abs, math.floor, math.abs }, { a = 1, b = 2 }
    local function choose(i)
      return fns[i](-i)
    end
    local function add(i)
      for _, weight in pairs(weights) do
        i = 2 * i + weight
      end
      return i
    end
    local rows, halves = { { 1, 2, 3 }, { 4 }, { 5 } }, { [0.5] = 1 }
    -- stylua: ignore start
    assert.equal(1, keeps_values(function(i) return rows[i][1] + rows[1][i] end, function() rows[1][2] = 7 end))
    assert.equal(1, keeps_values(function(i) return i + halves[0.5] end, function() halves[0.5] = 2 end))
    assert.equal(1, keeps_values(choose, function() fns[1] = math.floor end))
    assert.equal(1, keeps_values(add, function() weights.c = 3 end))
    -- stylua: ignore end
  end)
end)
