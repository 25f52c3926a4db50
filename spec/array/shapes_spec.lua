local counts = require("spec.support.counts")
local fails = require("spec.support.fails")
local gpu = require("gpu")
local reference = require("spec.support.reference")

local function counting(shape, dtype)
  return gpu.array(
    reference.nest(shape, function(position)
      return position
    end),
    dtype or "int32"
  )
end

describe("views of another shape", function()
  it("permute the dimensions, which may count from the end", function()
    local a = counting({ 2, 3, 4 })
    local view = a:permute({ -1, 1, 2 })
    assert.same({ 4, 2, 3 }, view.shape)
    assert.equal(a[2][1][3], view[3][2][1])
    view[4][1][2] = 100
    assert.equal(100, a[1][2][4])
    assert.same({ 2, 4, 3 }, a:transpose(-1, -2).shape)
    fails("needs all 3 dimensions of the array, got 2", a.permute, a, { 2, 1 })
    fails("names dimension 3 twice", a.permute, a, { 3, 1, -1 })
    fails("dimension -4 out of range -3..-1", a.permute, a, { 1, 2, -4 })
    fails("dimension 0 out of range 1..3", a.permute, a, { 0, 1, 2 })
    fails("a:permute({first, second, ...})", a.permute, a, 3, 1, 2)
  end)

  it("work out a size of -1", function()
    local a, none = counting({ 2, 6 }), gpu.zeros({ 0, 3 })
    assert.same({ { 12 }, { 3, 2, 2 }, { 3, 0 } }, {
      a:reshape(-1).shape,
      a:reshape({ 3, -1, 2 }).shape,
      none:reshape({ 3, -1 }).shape,
    })
    fails("cannot reshape {2, 6} to {5, -1}", a.reshape, a, { 5, -1 })
    fails("cannot reshape {2, 6} to {0, -1}", a.reshape, a, { 0, -1 })
    fails("only one size", a.reshape, a, { -1, -1 })
    fails("got -2", a.reshape, a, { -2, 6 })
    fails("-1 could be any size", none.reshape, none, { 0, -1 })
  end)

  it("add and drop sizes of 1", function()
    local a = counting({ 1, 3, 1, 2 })
    assert.same(
      { { 3, 2 }, { 1, 3, 2 }, { 3, 2 } },
      { a:squeeze().shape, a:squeeze(-2).shape, a:squeeze({ 1, 3 }).shape }
    )
    assert.same({ 1 }, counting({ 1, 1 }):squeeze().shape)
    local m = counting({ 2, 3 }):transpose()
    assert.same({ { 1, 3, 2 }, { 3, 1, 2 } }, { m:unsqueeze(1).shape, m:unsqueeze(-2).shape })
    m:unsqueeze(-1)[3][1][1] = 30
    assert.same({ { 1, 4 }, { 2, 5 }, { 30, 6 } }, m:unsqueeze(3):squeeze():totable())
    fails("cannot drop dimension 2 of {1, 3, 1, 2}", a.squeeze, a, 2)
    fails("dimension 4 out of range 1..3", m.unsqueeze, m, 4)
    fails("8 dimensions", a.unsqueeze, a:reshape({ 1, 1, 1, 1, 1, 1, 1, 6 }), 1)
  end)

  it("reach the diagonals of a stack", function()
    local a = counting({ 2, 2, 3 })
    assert.same({ { 1, 5 }, { 7, 11 } }, a:diagonal():totable())
    assert.same({ { 3 }, { 4 }, {}, {} }, {
      a[1]:diagonal(2):totable(),
      a[1]:diagonal(-1):totable(),
      a[1]:diagonal(3):totable(),
      a[1]:diagonal(-2 ^ 63):totable(),
    })
    a[2]:diagonal(1)[2] = 0
    assert.same({ { 7, 8, 9 }, { 10, 11, 0 } }, a[2]:totable())
  end)

  it("launch nothing", function()
    local a = counting({ 4, 6 })
    local launches = counts.launches(function()
      a:reshape({ -1, 2, 3 }):permute({ 2, 1, 3 }):unsqueeze(1):squeeze():diagonal():broadcast_to({ 5, 2, 3 })
    end)
    assert.equal(0, launches)
  end)
end)

describe("a:broadcast_to", function()
  it("takes no memory where it is fused", function()
    local row, live = counting({ 3 }), gpu.stats().bytes_live
    local stretched = row:broadcast_to({ 5000, 3 })
    assert.equal(30000, stretched:sum())
    assert.is_true(gpu.stats().bytes_live < live + 5000)
    fails("cannot broadcast shape {3} to shape {3, 2}", row.broadcast_to, row, { 3, 2 })
    fails("cannot broadcast shape {1, 3} to shape {3}", row.broadcast_to, row:unsqueeze(1), 3)
  end)

  it("gives each element a place of its own when it is written", function()
    local row = counting({ 3 })
    local stretched = row:broadcast_to({ 2, 3 })
    stretched[1][2], row[3] = 20, 30
    assert.same({ { 1, 20, 3 }, { 1, 2, 3 } }, stretched:totable())
    assert.same({ 1, 2, 30 }, row:totable())
    assert.same({ { true }, { true } }, gpu.array({ true }):broadcast_to({ 2, 1 }):totable())
  end)
end)

describe("a negative dimension", function()
  it("counts from the end wherever one is taken", function()
    local m = gpu.array({ { 3, 1, 2 }, { 0, 5, 4 } }, "int32")
    assert.same({ { 6, 9 }, { 3, 6, 6 } }, { m:sum(-1):totable(), m:sum({ dim = -2 }):totable() })
    assert.same({ { 3, 4, 6 }, { 0, 5, 9 } }, m:cumsum(-1):totable())
    assert.same({ { 2, 6 }, { 2, 3, 2 } }, { gpu.concat({ m, m }, -1).shape, gpu.stack({ m, m }, -1).shape })
    assert.same({ { 0, 1, 2 }, { 3, 5, 4 } }, m:sort(-2):totable())
    assert.same({ 5, 0 }, gpu.rfft(gpu.zeros({ 8, 0 }), { dims = -2 }).shape)
    fails("dimension -3 out of range -2..-1", m.sum, m, -3)
    fails("dimension -4 out of range -3..-1", gpu.stack, { m }, -4)
  end)
end)

describe("a reduction along several dimensions", function()
  local SHAPE = { 3, 2, 4 }
  local function sample(position)
    return position * 7 % 11 - 4
  end

  -- The elements of each result along dimensions 1 and 3, in row-major order.
  local function expect(fn)
    local nest, results = reference.nest(SHAPE, sample), {}
    for j = 1, SHAPE[2] do
      results[j] = fn(reference.flatten({ nest[1][j], nest[2][j], nest[3][j] }))
    end
    return results
  end

  local function folded(fn, init)
    return expect(function(line)
      return (select(2, reference.scan(line, fn, init)))
    end)
  end

  local function add(a, b)
    return a + b
  end

  it("combines all the elements that differ only in those", function()
    local a, along = gpu.array(reference.nest(SHAPE, sample), "int32"), { dim = { -1, 1 } }
    assert.same(folded(add, 0), a:sum(along):totable())
    assert.same(folded(math.max, -100), a:max(along):totable())
    assert.same({ 1, 2, 1 }, a:sum({ dim = { 1, 3 }, keepdim = true }).shape)
    assert.same({ a:sum() }, a:sum({ dim = { 1, 2, 3 } }):totable())
    local means = a:transpose(2, 3):mean({ dim = { 1, 2 } }):totable()
    for j, sum in ipairs(folded(add, 0)) do
      assert.near(sum / 12, means[j], 1e-6)
    end
  end)

  it("takes them in row-major order", function()
    local a, along = gpu.array(reference.nest(SHAPE, sample), "int32"), { dim = { 3, 1 } }
    local function mix(total, value)
      return (3 * total + value) % 1009
    end
    assert.same(folded(mix, 1), a:reduce(mix, 1, along):totable())
    local first_least = expect(function(line)
      local best = 1
      for i = 2, #line do
        best = line[i] < line[best] and i or best
      end
      return best
    end)
    assert.same(first_least, a:argmin(along):totable())
  end)

  it("knows empty arrays and wrong lists", function()
    local none = gpu.zeros({ 2, 3, 0 })
    assert.same({ 0, 0, 0 }, none:sum({ dim = { 1, 3 } }):totable())
    assert.same({ 0 }, none:max({ dim = { 1, 2 } }).shape)
    fails("needs at least one element", none.max, none, { dim = { 1, 3 } })
    fails("dimension 3 is named twice", none.sum, none, { dim = { 3, -1 } })
    fails("must not be empty", none.sum, none, { dim = {} })
    fails("give several as {dim = {1, 2}}", none.sum, none, { 1, 2 })
    fails("a dimension must be an integer, got a table", none.cumsum, none, { dim = { 1, 2 } })
  end)
end)
