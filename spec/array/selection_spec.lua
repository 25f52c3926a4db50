local fails = require("spec.support.fails")
local gpu = require("gpu")
local host = require("spec.support.host")
local reference = require("spec.support.reference")

local INF, NAN = math.huge, 0 / 0

local function tables(...)
  local all = { ... }
  for i, array in ipairs(all) do
    all[i] = array:totable()
  end
  return all
end

local function put(array, key, value)
  array[key] = value
end

describe("a mask", function()
  local function matrix()
    return gpu.array({ { 1, 8, 3 }, { 9, 5, 7 } }, "int32")
  end

  it("selects elements or rows, in row-major order", function()
    local m = matrix()
    assert.same({ 8, 9, 7 }, m[m:gt(5)]:totable())
    assert.same({ 9, 8, 7 }, m:transpose()[m:transpose():gt(5)]:totable())
    assert.same({ { 9, 5, 7 } }, m[gpu.array({ false, true })]:totable())
    assert.same({ 0 }, m[m:gt(9)].shape)
    assert.same({ { 1, 2, 2 }, { 2, 1, 3 } }, tables(m:gt(5):nonzero()))
    assert.same({ { 2, 4 } }, tables(gpu.array({ 0, NAN, -0.0, 2 }, "float32"):nonzero()))
    assert.same({ {}, {} }, tables(gpu.zeros({ 2, 0 }):nonzero()))
  end)

  it("takes one value for all, or one for each, also through a view", function()
    local m = matrix()
    m[m:gt(7)] = 0
    assert.same({ { 1, 0, 3 }, { 0, 5, 7 } }, m:totable())
    m:transpose()[m:transpose():eq(0)] = { 10, 20 }
    assert.same({ { 1, 20, 3 }, { 10, 5, 7 } }, m:totable())
    m[gpu.array({ true, false })] = m[2]
    assert.same({ { 10, 5, 7 }, { 10, 5, 7 } }, m:totable())
    local mask = m:lt(6)
    m[mask] = m[mask] * 3
    assert.same({ { 10, 15, 7 }, { 10, 15, 7 } }, m:totable())
  end)

  it("is refused where it does not fit, at the script's line", function()
    local m = matrix()
    local message = fails("got {3} for an array of {2, 3}", put, m, m[1]:gt(0), 1)
    assert.matches("^spec/array/selection_spec.lua:%d+:", message)
    fails("picks 3 places, and the values have shape {2}", put, m, m:gt(5), { 1, 2 })
    fails("cannot hold 0.5", put, m, m:gt(5), 0.5)
    fails("cannot hold nil", put, m, m:gt(5), nil)
    assert.same(matrix():totable(), m:totable())
  end)
end)

describe("a:topk", function()
  it("gives the best values of each line and their positions, the first of equals first", function()
    local m = gpu.array({ { 3, 9, 3, 1 }, { 4, 2, NAN, 4 } }, "float32")
    local values, positions = m:topk(3)
    reference.assert_list({ 9, 3, 3, NAN, 4, 4 }, values, "values")
    assert.same({ { 2, 1, 3 }, { 3, 1, 4 } }, positions:totable())
    assert.same({ { { 3, 2, 3, 1 } }, { { 1, 2, 1, 1 } } }, tables(m:topk(1, { dim = 1, largest = false })))
    assert.same({ { {}, {} }, { {}, {} } }, tables(m:topk(0)))
    fails("a k from 0 to 2, the size of dimension 1, got 3", m.topk, m, 3, 1)
  end)

  it("finds the same in a long row, without sorting all of it #backends", function()
    local row, order = {}, {}
    for i = 1, 20011 do
      row[i], order[i] = i * 7919 % 5003, i
    end
    row[20011], row[20010], row[77] = 9000, -1, NAN
    local array = gpu.array(row, "float32")
    row[77] = INF
    for _, largest in ipairs({ true, false }) do
      table.sort(order, function(a, b)
        return row[a] == row[b] and a < b or row[a] ~= row[b] and (row[a] > row[b]) == largest
      end)
      assert.same({ host.unpack(order, 1, 10) }, select(2, array:topk(10, { largest = largest })):totable())
    end
    host.collect()
    -- The positions alone of a whole sort would take twice this room.
    gpu.device():limit(gpu.stats().bytes_live + 4 * #row)
    local has_room, message = pcall(array.topk, array, 10)
    gpu.device():limit(math.huge)
    assert(has_room, message)
  end)
end)

describe("a:searchsorted", function()
  it("gives the position at which a value would go", function()
    local sorted, values = gpu.array({ 1, 3, 3, INF, NAN }, "float32"), { { 0, 3, 4 }, { 1, INF, NAN } }
    assert.same({ { 1, 2, 4 }, { 1, 4, 5 } }, sorted:searchsorted(values):totable())
    assert.same({ { 1, 4, 4 }, { 2, 5, 6 } }, sorted:searchsorted(values, { side = "right" }):totable())
    assert.same({ 2, 1 }, { sorted:searchsorted(2), gpu.zeros(0):searchsorted(5) })
  end)

  it("searches each row for its own values", function()
    local rows = gpu.array({ { 1, 2, 3 }, { 10, 20, 30 } }, "int32")
    assert.same({ { 3, 4 }, { 1, 2 } }, rows:searchsorted({ { 2.5, 15 }, { 2.5, 15 } }):totable())
    fails("needs a row of values for each, got {1}", rows.searchsorted, rows, 2)
  end)
end)

describe("a:unique", function()
  it("gives each value once, in order, with one NaN", function()
    local a = gpu.array({ { 5, NAN, 2 }, { 5, 5, NAN } }, "float32")
    local values, inverse, counts = a:unique({ return_inverse = true, return_counts = true })
    reference.assert_list({ 2, 5, NAN }, values, "values")
    assert.same({ { { 2, 3, 1 }, { 2, 2, 3 } }, { 1, 3, 2 } }, tables(inverse, counts))
    assert.same({ {}, {} }, tables(gpu.zeros(0, "float32"):unique({ return_counts = true })))
  end)
end)
