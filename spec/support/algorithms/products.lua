-- Matrix products held against plain Lua. The elements are small whole numbers, so every order of adding is exact.
local counts = require("spec.support.counts")
local doubles = require("spec.support.doubles")
local fails = require("spec.support.fails")
local gpu = require("gpu")
local random = require("spec.support.random")

local products = {}

function products.matrix(rows, columns, seed)
  local generator, matrix = random.new(seed or 1), {}
  for row = 1, rows do
    matrix[row] = {}
    for column = 1, columns do
      matrix[row][column] = generator:integer(-9, 9)
    end
  end
  return matrix
end

function products.multiply(a, b)
  local result = {}
  for row, left in ipairs(a) do
    result[row] = {}
    for column = 1, #b[1] do
      local sum = 0
      for step = 1, #b do
        sum = sum + left[step] * b[step][column]
      end
      result[row][column] = sum
    end
  end
  return result
end

-- The transposition, margin and steps of a view. The first four need no copy for any library.
products.LAYOUTS = {
  { name = "plain" },
  { name = "transposed", transposes = true },
  { name = "inset", margin = 3 },
  { name = "inset and transposed", margin = 1, transposes = true },
  { name = "stepped", steps = { 2, 3 } },
  { name = "reversed", steps = { -1, -1 }, margin = 2 },
  { name = "upside down", steps = { -1, 1 } },
}

products.BOTH_WAYS = { products.LAYOUTS[1], products.LAYOUTS[2] }

-- The matrix as a view of that layout. What lies between its elements would spoil any sum.
function products.lay_out(matrix, dtype, layout)
  local rows, columns = #matrix, #matrix[1]
  local sizes = layout.transposes and { columns, rows } or { rows, columns }
  local margin, steps, shape, ranges = layout.margin or 0, layout.steps or { 1, 1 }, {}, {}
  for dimension, size in ipairs(sizes) do
    local step = steps[dimension]
    local low, high = margin + 1, margin + 1 + (size - 1) * math.abs(step)
    shape[dimension], ranges[dimension] = high + margin, step > 0 and { low, high, step } or { high, low, step }
  end
  local view = gpu.full(shape, dtype:find("float") and 0 / 0 or 99, dtype)[ranges]
  view = layout.transposes and view:transpose() or view
  view:assign(matrix)
  return view
end

function products.expect(expected, actual, what)
  assert(#actual == #expected and actual.shape[2] == #expected[1], what .. ": the shape is wrong")
  for row, values in ipairs(actual:totable()) do
    for column, value in ipairs(values) do
      if value ~= expected[row][column] then
        error(("%s: [%d][%d] is %s, not %s"):format(what, row, column, value, expected[row][column]), 2)
      end
    end
  end
end

-- Checks one size, for each pair of the layouts.
function products.check(dtype, rows, depth, columns, layouts)
  local a, b = products.matrix(rows, depth, 1), products.matrix(depth, columns, 2)
  local expected = products.multiply(a, b)
  layouts = layouts or { products.LAYOUTS[1] }
  for _, first in ipairs(layouts) do
    local left = products.lay_out(a, dtype, first)
    for _, second in ipairs(layouts) do
      local result = left:matmul(products.lay_out(b, dtype, second))
      local what = ("%s %d x %d x %d, %s by %s"):format(dtype, rows, depth, columns, first.name, second.name)
      products.expect(expected, result, what)
      -- The next result is likely to get this memory.
      result:fill(dtype:find("float") and 0 / 0 or 99)
      result:free()
    end
  end
end

-- The sorted names of the kernels that `action` runs, as one text.
function products.kernels_of(action, ...)
  local arguments, names = { ... }, {}
  local report = gpu.profile(function()
    action((table.unpack or unpack)(arguments))
  end)
  for index, row in ipairs(report.kernels) do
    names[index] = row.name
  end
  table.sort(names)
  return table.concat(names, ", ")
end

-- What holds of every library, once LUA_GPU_BLAS has named it. `label` is its name in a profile.
function products.check_library(label)
  for _, dtype in ipairs(doubles.usable({ "float32", "float64" })) do
    products.check(dtype, 5, 7, 3, products.LAYOUTS)
    products.check(dtype, 3, 1, 4, products.LAYOUTS)
    products.check(dtype, 18, 33, 41, products.BOTH_WAYS)
    local square = products.matrix(6, 6)
    for index, layout in ipairs(products.LAYOUTS) do
      local a = products.lay_out(square, dtype, layout)
      local launches = counts.launches(function()
        products.expect(products.multiply(square, square), a:matmul(a), "a square")
      end)
      assert(launches == (index <= 4 and 1 or 3), layout.name .. " took " .. launches .. " launches")
    end
    local a = gpu.array(square, dtype)
    assert(products.kernels_of(a.matmul, a, a) == label, products.kernels_of(a.matmul, a, a))
  end
end

-- A product behind a failed kernel is spoiled, whether or not a wait has found the failure yet. One that reads
-- a spoiled array is refused.
function products.check_failure()
  local function checked(v)
    assert(v >= 0, "negative")
    return v
  end
  local good = gpu.array({ { 1, 2 }, { 3, 4 } }, "float32")
  for _, waits in ipairs({ false, true }) do
    local earlier = good:matmul(good)
    local failed = gpu.array({ { 1, 2 }, { 3, -4 } }, "float32"):map(checked)
    if waits then
      gpu.frombytes(("\0"):rep(300000), 300000, "uint8"):free()
    end
    local later = { failed:matmul(good), good:matmul(good) }
    fails("negative", gpu.sync)
    for _, array in ipairs(later) do
      fails("spoiled", array.totable, array)
    end
    fails("spoiled", good.matmul, good, failed)
    fails("spoiled", good.matmul, failed, good)
    products.expect({ { 7, 10 }, { 15, 22 } }, earlier, "before the failure")
    products.expect({ { 7, 10 }, { 15, 22 } }, good:matmul(good), "after it")
  end
end

return products
