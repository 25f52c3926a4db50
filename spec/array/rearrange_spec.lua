local fails = require("spec.support.fails")
local gpu = require("gpu")

local function matrix()
  return gpu.array({ { 1, 2, 3 }, { 4, 5, 6 } }, "int32")
end

describe("a:roll", function()
  it("moves elements on, and those that leave come back at the start", function()
    local m = matrix()
    assert.same({ { 6, 1, 2 }, { 3, 4, 5 } }, m:roll(1):totable())
    assert.same({ { 2, 3, 1 }, { 5, 6, 4 } }, m:roll(-7, -1):totable())
    assert.same({ { 5, 6, 4 }, { 2, 3, 1 } }, m:roll({ 1, 2 }, { 1, 2 }):totable())
    assert.same({ { 6, 4, 5 }, { 3, 1, 2 } }, m:roll(1, { dim = { 1, 2 } }):totable())
    assert.same({ 0, 2 }, gpu.zeros({ 0, 2 }):roll(3, 1).shape)
    fails("one for each of its 1 dimensions, got 2", m.roll, m, { 1, 2 }, 1)
    fails("a shift must be an integer", m.roll, m, 0.5)
  end)

  it("gives a copy even where nothing moves", function()
    local m = matrix()
    m:roll(3, 2):fill(0)
    assert.same(matrix():totable(), m:totable())
  end)
end)

describe("a:pad", function()
  it("surrounds an array with a value", function()
    assert.same({ { 0, 0, 0 }, { 0, 2, 0 }, { 0, 0, 0 } }, matrix()[{ { 1, 1 }, { 2, 2 } }]:pad(1):totable())
    assert.same({ { 9, 1, 2, 3 }, { 9, 4, 5, 6 } }, matrix():pad({ {}, { 1, 0 } }, { value = 9 }):totable())
    assert.same({ true, false, false }, gpu.array({ true }):pad({ 0, 2 }):totable())
  end)

  it("continues it by each mode, also beyond its own size", function()
    local row = matrix()[1]
    for mode, expected in pairs({
      edge = { 1, 1, 1, 1, 1, 2, 3, 3 },
      wrap = { 3, 1, 2, 3, 1, 2, 3, 1 },
      reflect = { 1, 2, 3, 2, 1, 2, 3, 2 },
      symmetric = { 3, 3, 2, 1, 1, 2, 3, 3 },
    }) do
      assert.same(expected, row:pad({ 4, 1 }, { mode = mode }):totable())
    end
    local corners = matrix():pad({ { 1, 0 }, { 0, 1 } }, { mode = "wrap" })
    assert.same({ { 4, 5, 6, 4 }, { 1, 2, 3, 1 }, { 4, 5, 6, 4 } }, corners:totable())
  end)

  it("refuses what it cannot do", function()
    local m = matrix()
    fails("{before, after} or {} for each of the 2 dimensions", m.pad, m, { 1, 2 })
    fails("must be from 0", m.pad, m, -1)
    fails("cannot hold 0.5", m.pad, m, 1, { value = 0.5 })
    fails('must be one of "constant"', m.pad, m, 1, { mode = "mirror" })
    fails('only in the mode "constant"', m.pad, m, 1, { mode = "edge", value = 1 })
    fails("dimension 1, which is empty", m.pad, gpu.zeros(0), 1, { mode = "edge" })
  end)
end)

describe("diagonals and triangles", function()
  it("go from a vector to a matrix and back", function()
    local m = matrix()
    assert.same({ { 1, 5 }, { 2, 6 } }, { m:diag():totable(), m:diag(1):totable() })
    assert.same({ { 0, 0, 0 }, { 1, 0, 0 }, { 0, 5, 0 } }, m:diag():diag(-1):totable())
    fails("a vector or a matrix", m.diag, m:unsqueeze(1))
  end)

  it("keep one side of each matrix, whatever the other holds", function()
    local m = matrix()
    assert.same({ { 1, 0, 0 }, { 4, 5, 0 } }, m:tril():totable())
    assert.same({ { 0, 2, 3 }, { 0, 0, 6 } }, m:triu(1):totable())
    assert.equal("int32", m:triu().dtype)
    assert.same({ { { 0, 0 }, { math.huge, 0 } } }, gpu.full({ 1, 2, 2 }, math.huge):tril(-1):totable())
    assert.same({ { true, false }, { true, true } }, gpu.ones({ 2, 2 }, "bool"):tril():totable())
    fails("needs a matrix", m.tril, m[1])
  end)
end)
