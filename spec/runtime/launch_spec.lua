-- The four ways of running a function: what it is given, and what comes back.
local counts = require("spec.support.counts")
local fails = require("spec.support.fails")
local gpu = require("gpu")
local host = require("spec.support.host")

local math = math
local WHOLE = host.is_jit and "float64" or "int64"

local function square(v)
  return v * v
end

local function subtract(a, b)
  return a - b
end

describe("gpu.run_on_gpu #backends", function()
  it("gives a table for a table and an array for an array, and changes neither", function()
    local matrix, array = { { 1, 2 }, { 3, 4 } }, gpu.array({ { { 1, 2 } }, { { 3, 4 } } }, "int64")
    assert.same({ { 1, 4 }, { 9, 16 } }, gpu.run_on_gpu(matrix, square))
    assert.same({ { { 1, 4 } }, { { 9, 16 } } }, gpu.run_on_gpu(array, square):totable())
    assert.same({ { 1, 2 }, { 3, 4 } }, matrix)
    assert.same({ { { 1, 2 } }, { { 3, 4 } } }, array:totable())
    assert.equal("9", tostring(gpu.run_on_gpu({ 3 }, square)[1]))
  end)

  it("passes the position, or the value and the position, by the number of parameters", function()
    local function tens_and_units(x, y)
      return 10 * x + y
    end
    assert.same({ { 11, 12, 13 }, { 21, 22, 23 } }, gpu.run_on_gpu({ { 7, 7, 7 }, { 7, 7, 7 } }, tens_and_units))
    assert.same({ 71, 82 }, gpu.run_on_gpu({ 7, 8 }, tens_and_units))
  end)

  it("gives a table for each result", function()
    local values, places, large = gpu.run_on_gpu({ { 5, 6 }, { 7, 8 } }, function(v, x, y)
      return v / 2, 10 * x + y, v > 6
    end)
    assert.same({ { 2.5, 3 }, { 3.5, 4 } }, values)
    assert.same({ { 11, 12 }, { 21, 22 } }, places)
    assert.same({ { false, false }, { true, true } }, large)
  end)

  it("shows the forms for any other number of parameters", function()
    local function four(a, b, c, d)
      return a + b + c + d
    end
    fails("over 1 dimension it must be fn(value) or fn(value, x)", gpu.run_on_gpu, { 1 }, four)
    fails("over 2 dimensions it must be fn(value), fn(x, y) or fn(value, x, y)", gpu.run_on_gpu, { { 1 } }, four)
    fails("has 2 parameters; over 3 dimensions", gpu.run_on_gpu, { { { 1 } } }, subtract)
  end)

  it("takes an empty table for a matrix of as many dimensions as the function needs", function()
    local function sum(v, x, y, z)
      return v + x + y + z
    end
    assert.same({}, gpu.run_on_gpu({}, square))
    assert.same({}, gpu.run_on_gpu({}, sum))
    assert.same({ {}, {} }, gpu.run_on_gpu({ {}, {} }, sum))
    fails("has 4 parameters", gpu.run_on_gpu, gpu.zeros(0), sum)
  end)

  it("refuses what is no matrix, at the caller's line", function()
    fails("the matrix must be a table or an array, got 3", gpu.run_on_gpu, 3, square)
    fails("the matrix must be a table or an array", gpu.run_on_gpu, square, { 1 })
    fails("[2]", gpu.run_on_gpu, { { 1, 2 }, { 3 } }, square)
    fails("[2][1]", gpu.run_on_gpu, { { 1 }, { "2" } }, square)
    fails("script:2: gpu.run_on_gpu needs a function", host.evaluate, "\nrequire('gpu').run_on_gpu({ 1 })", "script")
  end)
end)

describe("gpu.map #backends", function()
  it("broadcasts views, tables, numbers and booleans together #schedules", function()
    local width = 19
    local backwards = gpu.range(1, 2 * width, 1, "int32")[{ { -1, 1, -2 } }]
    local planes = gpu.array({ { { 0.5 } }, { { 0.25 } } }, "float32")
    local function combine(plane, row, column, number, flag)
      return flag and plane + row - column * number or 0
    end
    local expected = {}
    for i, plane in ipairs({ 0.5, 0.25 }) do
      expected[i] = { {}, {}, {} }
      for j = 1, 3 do
        for k = 1, width do
          expected[i][j][k] = combine(plane, 100 * j, 2 * (width + 1 - k), 3, true)
        end
      end
    end
    assert.same(expected, gpu.map(combine, planes, { { 100 }, { 200 }, { 300 } }, backwards, 3, true):totable())
  end)

  it("gives arrays for tables, and is a method too", function()
    assert.same({ 1, 4 }, gpu.map(square, { 1, 2 }):totable())
    assert.same({ 9 }, gpu.array({ 3 }, "int64"):map(square):totable())
  end)

  it("gives both shapes when they do not broadcast", function()
    fails("shapes {8} and {3} do not broadcast", gpu.map, subtract, gpu.zeros(8), gpu.zeros(3))
    fails("shapes {2, 3} and {2} do not broadcast", gpu.map, subtract, gpu.zeros({ 2, 3 }), { 1, 2 })
  end)

  it("tells empty options from an empty operand", function()
    assert.same({ 4 }, gpu.map(square, { 2 }, {}):totable())
    assert.same({ 4 }, gpu.map(square, { 2 }, nil):totable())
    assert.same({ 0, 3 }, gpu.map(square, gpu.zeros({ 0, 3 }), {}).shape)
    assert.same({ 0 }, gpu.map(square, {}).shape)
    assert.same({ 0 }, gpu.map(subtract, 1, {}).shape)
    assert.same({ 0 }, gpu.map(subtract, {}, {}).shape)
  end)

  it("refuses operands that are missing, freed, of other types or too many", function()
    local freed, many = gpu.zeros(1), {}
    freed:free()
    for index = 1, 33 do
      many[index] = { index }
    end
    fails("needs an array or a table", gpu.map, square)
    fails("needs an array or a table", gpu.map, subtract, 1, 2)
    fails("got the string '2'", gpu.map, subtract, { 1 }, "2")
    fails("got nil", gpu.map, subtract, nil, { 1 })
    fails("freed", gpu.map, square, freed)
    fails("at most 32 operands", gpu.map, square, host.unpack(many))
  end)
end)

describe("gpu.generate and gpu.each #backends", function()
  it("give the indices, and an array of the default dtype for each result", function()
    local whole, half, same = gpu.generate({ 2, 1, 2.0 }, function(i, j, k)
      return 100 * i + 10 * j + k, k / 2, i == k
    end)
    assert.same({ WHOLE, gpu.default_dtype(), "bool" }, { whole.dtype, half.dtype, same.dtype })
    assert.same({ { { 111, 112 } }, { { 211, 212 } } }, whole:totable())
    assert.same({ { { 0.5, 1 } }, { { 0.5, 1 } } }, half:totable())
    assert.same({ { { true, false } }, { { false, true } } }, same:totable())
  end)

  it("run each element once, writing through captured views #schedules", function()
    local target = gpu.ones({ 21, 3 }, "int32")
    local flipped = target:transpose()
    local function add_place(i, j)
      local row = flipped[i]
      row[j] = row[j] + 100 * i + j
    end
    assert.equal(0, select("#", gpu.each({ 2, 21 }, add_place)))
    for j, row in ipairs(target:totable()) do
      assert.same({ 101 + j, 201 + j, 1 }, row)
    end
  end)

  it("refuse bad shapes", function()
    for _, run in ipairs({ gpu.generate, gpu.each }) do
      for _, shape in ipairs({ -1, 1.5, "3", {}, { 2, -1 }, { 1, 1, 1, 1, 1, 1, 1, 1, 1 }, { 2 ^ 40, 2 ^ 40 } }) do
        fails("shape", run, shape, square)
      end
    end
  end)
end)

describe("an empty launch #backends", function()
  it("gives empty results of the right shape and dtype, and runs nothing", function()
    local launches = counts.launches(function()
      local product, less = gpu.map(function(a, b)
        return a * b, a < b
      end, gpu.zeros({ 3, 1, 0 }, "float32"), gpu.empty({ 2, 1 }, "int8"))
      assert.same({ { 3, 2, 0 }, "float32", "bool" }, { product.shape, product.dtype, less.dtype })
      assert.same({ 0, 5 }, gpu.generate({ 0, 5 }, subtract).shape)
      assert.same({ {}, {} }, gpu.run_on_gpu(gpu.zeros({ 2, 0 }), subtract):totable())
      gpu.each(0, square)
    end)
    assert.equal(0, launches)
  end)
end)

describe("the function #backends", function()
  it("may be a string, which is built once", function()
    local text = "function(v) return math.max(v, 2) end"
    assert.same({ 2, 3 }, gpu.run_on_gpu({ 1, 3 }, text))
    assert.equal(0, counts.builds(gpu.run_on_gpu, { 5 }, text))
  end)

  it("may be a math function", function()
    assert.same({ 2, 1.5 }, gpu.run_on_gpu({ 4, 2.25 }, math.sqrt))
    assert.same({ 2, 1.5 }, gpu.run_on_gpu({ 4, 2.25 }, "math.sqrt"))
    assert.same({ 4, 2 }, gpu.run_on_gpu({ 4, 2.25 }, math.floor))
  end)

  it("may be nothing else", function()
    fails("not a function expression", gpu.map, "v * 2 +", { 1 })
    fails("not a function expression", gpu.map, "v * 2", { 1 })
    fails("not a function expression", gpu.map, "42", { 1 })
    fails("needs a function", gpu.map, setmetatable({}, { __call = square }), { 1 })
    fails("C function", gpu.map, os.time, { 1 })
  end)
end)
