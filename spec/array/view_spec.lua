local gpu = require("gpu")
local fails = require("spec.support.fails")

local function counting(shape, dtype)
  local count = 1
  for _, size in ipairs(shape) do
    count = count * size
  end
  return gpu.range(1, count, 1, dtype):reshape(shape)
end

local function at(array, key)
  return array[key]
end

local function put(array, key, value)
  array[key] = value
end

describe("indexing #backends", function()
  it("gives nil outside the array", function()
    local m = counting({ 2, 3 })
    assert.same({ 6, 6, 4 }, { m[2][3], m[{ -1, -1 }], m[2.0][1] })
    for _, key in ipairs({ 0, -1, 3, 1.5, 0 / 0, math.huge, { 3, 1 }, { 1, 4 }, { 0 }, { -3 }, "nothing" }) do
      assert.is_nil(m[key])
    end
  end)

  it("takes inclusive ranges, with steps and from the end", function()
    local v = counting({ 6 })
    assert.same({ 2, 3, 4 }, v[{ { 2, 4 } }]:totable())
    assert.same({ 1, 3, 5 }, v[{ { 1, -1, 2 } }]:totable())
    assert.same({ 6, 2 }, v[{ { -1, 1, -4 } }]:totable())
    assert.same({ 2 }, v[{ { 2, 6, 2 ^ 62 } }]:totable())
    assert.same({ {}, {} }, { v[{ { 7, 6 } }]:totable(), v[{ { 1, 0 } }]:totable() })
    assert.same({ { 2, 5 }, { 8, 11 } }, counting({ 2, 2, 3 })[{ {}, {}, 2 }]:totable())
  end)

  it("refuses bad keys", function()
    local m = counting({ 2, 3 })
    fails("range {1, 4} out of range 1..3 (dimension 2)", at, m, { {}, { 1, 4 } })
    fails("range {0, 1} out of range", at, m, { { 0, 1 } })
    fails("must not be zero", at, m, { { 1, 2, 0 } })
    fails("{lo, hi}", at, m, { { 1 } })
    fails("at most 2 numbers or ranges", at, m, { 1, 1, 1 })
    fails("must be an integer, got 1.5", at, m, { 1.5 })
    fails("cannot index an array with true", at, m, true)
    fails("index 3 out of range 1..2", put, m, 3, 0)
    fails("index 4 out of range 1..3 (dimension 2)", put, m, { 1, 4 }, 0)
    fails("cannot set the field 'shape'", put, m, "shape", {})
    fails("cannot hold the string '1'", put, m[1], 1, "1")
    fails("cannot hold nil", put, m[1], 1, nil)
  end)
end)

describe("views #backends", function()
  it("share their array's memory, and clones do not", function()
    local m = counting({ 2, 3 })
    local clone = m:clone()
    m:transpose()[3][1] = 30
    m:reshape({ 3, 2 })[2][2] = 40
    assert.same({ { 1, 2, 30 }, { 40, 5, 6 } }, m:totable())
    assert.same({ { 1, 2, 3 }, { 4, 5, 6 } }, clone:totable())
  end)

  it("transpose all dimensions, or two", function()
    local a = counting({ 2, 3, 4 })
    assert.same({ { 4, 3, 2 }, { 3, 2, 4 } }, { a:transpose().shape, a:transpose(1, 2).shape })
    assert.equal(a[{ 2, 1, 3 }], a:transpose()[{ 3, 1, 2 }])
    fails("dimension 4 out of range 1..3", a.transpose, a, 1, 4)
  end)

  it("are reshaped in place where strides allow, and copied where not", function()
    local m = counting({ 4, 6 })
    m[{ {}, { 1, 6, 2 } }]:reshape({ 2, 6 })[2][1] = -1
    assert.equal(-1, m[3][1])
    local copy = m:transpose():reshape(24)
    copy[1] = -2
    assert.same({ 1, 7 }, { m[1][1], copy[2] })
    fails("cannot reshape {4, 6} to {5}", m.reshape, m, 5)
  end)
end)

describe("assignment #backends", function()
  it("takes numbers, tables and arrays, and broadcasts", function()
    local m = gpu.zeros({ 3, 3 }, "int16")
    m[1] = 1
    m[{ { 2, 3 } }] = { 4, 5, 6 }
    m[{ {}, 2 }] = gpu.array({ 7, 8, 9 }, "int16")
    assert.same({ { 1, 7, 1 }, { 4, 8, 6 }, { 4, 9, 6 } }, m:totable())
    assert.same({ { 1, 1, 1 }, { 2, 2, 2 }, { 3, 3, 3 } }, m:assign({ { 1 }, { 2 }, { 3 } }):totable())
  end)

  it("changes nothing when it fails", function()
    local v = counting({ 3 }, "uint8")
    fails("cannot assign shape {2} to shape {3}", v.assign, v, { 1, 2 })
    fails("cannot assign shape {3, 1} to shape {3}", v.assign, v, gpu.zeros({ 3, 1 }, "uint8"))
    fails("300 at [3]", v.assign, v, { 9, 9, 300 })
    fails("cannot hold -1", v.fill, v, -1)
    fails("needs a number or a boolean", v.fill, v, { 1 })
    fails("convert it with a:astype", v.assign, v, gpu.zeros(3, "bool"))
    assert.same({ 1, 2, 3 }, v:totable())
  end)

  it("is safe when source and target overlap", function()
    local v = counting({ 5 })
    v[{ { 2, 5 } }] = v[{ { 1, 4 } }]
    assert.same({ 1, 1, 2, 3, 4 }, v:totable())
    assert.same({ 4, 3, 2, 1, 1 }, v:assign(v[{ { -1, 1, -1 } }]):totable())
    local m = counting({ 200, 200 }, "int32")
    local expected = m:transpose():tobytes()
    assert.equal(expected, m:assign(m:transpose()):tobytes())
  end)
end)

-- The model of a view is its shape and the list of the positions, row by row, that it has in its array.
describe("random views #backends", function()
  local seed = 1
  local function pick(low, high)
    seed = seed * 16807 % 2147483647
    return low + seed % (high - low + 1)
  end

  local function positions(axes)
    local list = { 1 }
    for _, offsets in ipairs(axes) do
      local longer = {}
      for _, position in ipairs(list) do
        for _, offset in ipairs(offsets) do
          longer[#longer + 1] = position + offset
        end
      end
      list = longer
    end
    return list
  end

  local function random_view(array)
    local shape, index, axes, stride = array.shape, {}, {}, array.count
    for dimension, size in ipairs(shape) do
      stride = math.floor(stride / size)
      local first, last = pick(1, math.ceil(size / 3)), size + 1 - pick(1, math.ceil(size / 3))
      index[dimension] = pick(1, 3) == 1 and { last, first, -pick(1, 2) } or { first, last, pick(1, 2) }
      axes[dimension] = {}
      for position = index[dimension][1], index[dimension][2], index[dimension][3] do
        table.insert(axes[dimension], (position - 1) * stride)
      end
    end
    local one, other = pick(1, #shape), pick(1, #shape)
    axes[one], axes[other] = axes[other], axes[one]
    return array[index]:transpose(one, other), positions(axes)
  end

  local function flat(array)
    return table.concat(array:reshape(array.count):totable(), " ")
  end

  local SHAPES = { { 50 }, { 9, 8 }, { 3, 70, 5 }, { 4, 3, 1, 6 }, { 2, 3, 2, 2, 3, 2, 2, 3 }, { 130, 190 } }

  for _, dtype in ipairs({ "uint8", "int16", "int32", "int64" }) do
    it("are read, copied and filled as the model says, in " .. dtype, function()
      for round = 0, 3 * #SHAPES - 1 do
        local shape = SHAPES[round % #SHAPES + 1]
        local values, copied, filled, expected = {}, {}, {}, {}
        for i = 1, gpu.empty(shape).count do
          values[i], copied[i], filled[i] = pick(1, 250), 0, 0
        end
        local saved_seed = seed
        local view, places = random_view(gpu.array(values, dtype):reshape(shape))
        for i, place in ipairs(places) do
          expected[i], copied[place], filled[place] = values[place], values[place], 251
        end
        assert.equal(table.concat(expected, " "), flat(view))
        assert.equal(gpu.array(expected, dtype):tobytes(), view:tobytes())

        seed = saved_seed
        local target = gpu.zeros(shape, dtype)
        local same_view = random_view(target)
        same_view:assign(view:clone())
        assert.equal(table.concat(copied, " "), flat(target))
        same_view:fill(251)
        assert.equal(table.concat(filled, " "), flat(target))
      end
    end)
  end
end)
