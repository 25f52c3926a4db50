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

-- Nested tables of that shape, and a view with the same elements. `order` lists its dimensions as they lie in memory,
-- from the slowest; a negative one runs backwards. It has a margin that would spoil any sum.
function products.stack(shape, dtype, order, seed)
  local generator = random.new(seed or 1)
  local function fill(dimension)
    local values = {}
    for index = 1, shape[dimension] do
      values[index] = dimension < #shape and fill(dimension + 1) or generator:integer(-9, 9)
    end
    return values
  end
  local values = fill(1)
  if not order then
    return values, gpu.array(values, dtype)
  end
  local stored, ranges, places = {}, {}, {}
  for place, signed in ipairs(order) do
    local size = shape[math.abs(signed)]
    stored[place], ranges[place], places[place] = size + 1, signed > 0 and { 2, size + 1 } or { size, 1, -1 }, signed
  end
  local view = gpu.full(stored, dtype:find("float") and 0 / 0 or 99, dtype)[ranges]
  for place = 1, #places do
    while math.abs(places[place]) ~= place do
      local other = math.abs(places[place])
      view, places[place], places[other] = view:transpose(place, other), places[other], places[place]
    end
  end
  view:assign(values)
  return values, view
end

-- NumPy's matmul, on nested tables of those ranks.
local function multiply_stacks(a, a_rank, b, b_rank)
  local result = {}
  if a_rank > 2 or b_rank > 2 then
    local has_a, has_b = a_rank >= b_rank, b_rank >= a_rank
    for index = 1, math.max(has_a and #a or 1, has_b and #b or 1) do
      local left, right = has_a and (a[index] or a[1]) or a, has_b and (b[index] or b[1]) or b
      result[index] = multiply_stacks(left, has_a and a_rank - 1 or a_rank, right, has_b and b_rank - 1 or b_rank)
    end
  elseif a_rank == 1 then
    result = products.multiply({ a }, b)[1]
  elseif b_rank == 1 then
    for row, values in ipairs(a) do
      result[row] = 0
      for step, value in ipairs(values) do
        result[row] = result[row] + value * b[step]
      end
    end
  else
    result = products.multiply(a, b)
  end
  return result
end

local function is_same(a, b)
  if type(a) ~= "table" or type(b) ~= "table" then
    return a == b
  end
  for index = 1, math.max(#a, #b) do
    if not is_same(a[index], b[index]) then
      return false
    end
  end
  return true
end

-- Checks a product of two shapes, laid out in those orders. Gives the names of its kernels, and how many ran.
function products.check_stacks(dtype, a_shape, b_shape, a_order, b_order)
  local a, left = products.stack(a_shape, dtype, a_order, 1)
  local b, right = products.stack(b_shape, dtype, b_order, 2)
  local result, names
  local launches = counts.launches(function()
    names = products.kernels_of(function()
      result = left:matmul(right)
    end)
  end)
  local what = ("%s {%s} by {%s}"):format(dtype, table.concat(a_shape, ", "), table.concat(b_shape, ", "))
  assert(is_same(multiply_stacks(a, #a_shape, b, #b_shape), result:totable()), what .. " is wrong")
  result:fill(dtype:find("float") and 0 / 0 or 99)
  result:free()
  return names, launches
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
    -- These are read in place. The others need a copy, or are beyond one stride.
    for _, case in ipairs({
      { { 3, 5, 7 }, { 3, 7, 2 } },
      { { 3, 5, 7 }, { 3, 7, 2 }, { 2, 1, 3 }, { 3, 1, 2 } },
      { { 5, 7 }, { 2, 3, 7, 2 } },
      { { 3, 5, 7 }, { 7, 2 }, { 1, 3, 2 } },
    }) do
      local names, launches = products.check_stacks(dtype, case[1], case[2], case[3], case[4])
      assert(names == label and launches == 1, names)
    end
    assert(products.check_stacks(dtype, { 3, 5, 7 }, { 3, 7, 2 }, { -1, 2, 3 }, { 2, 3, 1 }):find(label, 1, true))
    assert(products.check_stacks(dtype, { 2, 3, 5, 7 }, { 2, 3, 7, 2 }, { 1, 3, 2, 4 }):find(label, 1, true))
  end
  products.check("float16", 5, 7, 3, products.BOTH_WAYS)
  assert(products.check_stacks("bfloat16", { 3, 5, 7 }, { 3, 7, 2 }):find(label, 1, true))
  assert(products.check_stacks("float32", { 2, 1, 5, 7 }, { 3, 7, 2 }) == "matmul")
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
