-- Solutions and factorizations, held in plain Lua against the equations that define them.
local gpu = require("gpu")
local products = require("spec.support.algorithms.products")
local random = require("spec.support.random")

local multiply = products.multiply

local factors = {}

local TOLERANCES = { float32 = 2e-4, float64 = 1e-11 }

local function generate(rows, columns, fn)
  local matrix = {}
  for i = 1, rows do
    matrix[i] = {}
    for j = 1, columns do
      matrix[i][j] = fn(i, j)
    end
  end
  return matrix
end

factors.generate = generate

-- Its elements are from -1 to 1, and exact in float32.
function factors.noise(rows, columns, seed)
  local generator = random.new(seed or 1)
  return generate(rows, columns, function()
    return generator:integer(-1024, 1024) / 1024
  end)
end

-- Well conditioned, with its large elements off the diagonal, and so of no use without pivoting.
function factors.regular(n, seed)
  local noise = factors.noise(n, n, seed)
  return generate(n, n, function(i, j)
    return j == i % n + 1 and 2 + n or i == j and 0 or noise[i][j]
  end)
end

function factors.transposed(a)
  return generate(#a[1], #a, function(i, j)
    return a[j][i]
  end)
end

local transposed = factors.transposed

local function diagonal(values, rows, columns)
  return generate(rows, columns, function(i, j)
    return i == j and (values and values[i] or 1) or 0
  end)
end

-- Of numbers, or of nested tables.
function factors.expect(expected, actual, dtype, what)
  if type(expected) == "table" then
    assert(type(actual) == "table" and #actual == #expected, (what or "the result") .. " has the wrong shape")
    for index = 1, #expected do
      factors.expect(expected[index], actual[index], dtype, what)
    end
  elseif actual ~= actual or math.abs(actual - expected) > TOLERANCES[dtype] * (1 + math.abs(expected)) then
    error(("%s has %.17g for %.17g"):format(what or "the result", actual, expected))
  end
end

local expect = factors.expect

local function expect_orthonormal(q, rows, columns, dtype, what)
  assert(#q == rows and #q[1] == columns, what .. " has the wrong shape")
  expect(diagonal(nil, columns, columns), multiply(transposed(q), q), dtype, what)
end

local function expect_upper(r, what)
  for i = 2, #r do
    for j = 1, math.min(i - 1, #r[i]) do
      assert(r[i][j] == 0, what .. " is no triangle")
    end
  end
end

local function list(count, make)
  local items = {}
  for index = 1, count do
    items[index] = make(index)
  end
  return items
end

local function noises(m, n)
  return list(2, function(seed)
    return factors.noise(m, n, seed)
  end)
end

local function tables_of(dtype, ...)
  local tables = { ... }
  for index, array in ipairs(tables) do
    assert(array.dtype == dtype, "the dtype is " .. array.dtype)
    tables[index] = array:totable()
  end
  return (table.unpack or unpack)(tables)
end

-- Each of these checks a stack, by default of two matrices.

function factors.check_solve(dtype, n, sides, count)
  local a = list(count or 2, function(seed)
    return factors.regular(n, seed)
  end)
  local x = list(#a, function(seed)
    return factors.noise(n, sides, seed + 7)
  end)
  local b = list(#a, function(index)
    return multiply(a[index], x[index])
  end)
  expect(x, tables_of(dtype, gpu.solve(gpu.array(a, dtype), gpu.array(b, dtype))), dtype, "x")
end

function factors.check_cholesky(dtype, n)
  local roots = list(2, function(seed)
    local noise = factors.noise(n, n, seed)
    return generate(n, n, function(i, j)
      return i == j and 2 + noise[i][j] or i > j and noise[i][j] / 4 or 0
    end)
  end)
  local a = list(2, function(index)
    return multiply(roots[index], transposed(roots[index]))
  end)
  expect(roots, tables_of(dtype, gpu.cholesky(gpu.array(a, dtype))), dtype, "L")
  local upper = gpu.cholesky(gpu.array(a[2], dtype), { upper = true }):totable()
  expect(transposed(roots[2]), upper, dtype, "U")
  expect_upper(upper, "U")
end

function factors.check_qr(dtype, m, n)
  local a = noises(m, n)
  for mode, inner in pairs({ reduced = math.min(m, n), complete = m }) do
    local q, r = tables_of(dtype, gpu.qr(gpu.array(a, dtype), mode == "complete" and { mode = mode } or nil))
    for index = 1, 2 do
      expect_orthonormal(q[index], m, inner, dtype, "Q")
      expect_upper(r[index], "R")
      expect(a[index], multiply(q[index], r[index]), dtype, "Q R")
    end
    if mode == "reduced" then
      expect({ r }, { tables_of(dtype, gpu.qr(gpu.array(a, dtype), { mode = "r" })) }, dtype, "R alone")
    end
  end
end

function factors.check_svd(dtype, m, n, is_full)
  local a, k = noises(m, n), math.min(m, n)
  local u, s, vh = tables_of(dtype, gpu.svd(gpu.array(a, dtype), is_full and { full_matrices = true } or nil))
  for index = 1, 2 do
    local rows, columns = is_full and m or k, is_full and n or k
    expect_orthonormal(u[index], m, rows, dtype, "U")
    expect_orthonormal(transposed(vh[index]), n, columns, dtype, "V")
    expect(a[index], multiply(multiply(u[index], diagonal(s[index], rows, columns)), vh[index]), dtype, "U S V'")
    for i = 1, k do
      assert(s[index][i] >= (s[index][i + 1] or 0), "the singular values do not fall")
    end
  end
  expect({ s }, { tables_of(dtype, gpu.svd(gpu.array(a, dtype), { compute_uv = false })) }, dtype, "S alone")
end

function factors.check_eigh(dtype, n)
  local a = list(2, function(seed)
    local noise = factors.noise(n, n, seed)
    return generate(n, n, function(i, j)
      return noise[i][j] + noise[j][i]
    end)
  end)
  local w, v = tables_of(dtype, gpu.eigh(gpu.array(a, dtype)))
  for index = 1, 2 do
    expect_orthonormal(v[index], n, n, dtype, "V")
    expect(multiply(v[index], diagonal(w[index], n, n)), multiply(a[index], v[index]), dtype, "A V")
    for i = 2, n do
      assert(w[index][i] >= w[index][i - 1], "the eigenvalues do not rise")
    end
  end
  expect({ w }, { tables_of(dtype, gpu.eigh(gpu.array(a, dtype), { eigvals_only = true })) }, dtype, "W alone")
end

function factors.check_all(dtype)
  factors.check_solve(dtype, 19, 2)
  for _, n in ipairs({ 1, 6 }) do
    factors.check_cholesky(dtype, n)
    factors.check_eigh(dtype, n)
  end
  for _, size in ipairs({ { 7, 3 }, { 3, 7 }, { 4, 4 }, { 1, 3 }, { 3, 1 } }) do
    factors.check_qr(dtype, size[1], size[2])
    factors.check_svd(dtype, size[1], size[2])
    factors.check_svd(dtype, size[1], size[2], true)
  end
end

-- A product of n x (n - 1) and (n - 1) x n, which only rounding makes regular.
function factors.singular(n, seed)
  local left = factors.noise(n, n - 1, seed)
  left[1][1] = 1 / 3
  return multiply(left, factors.noise(n - 1, n, seed + 1000))
end

-- The libraries' routines that `action` runs, as one text.
function factors.routines_of(...)
  local names = {}
  for name in products.kernels_of(...):gmatch("%w+ %(%a+%)") do
    names[#names + 1] = name ~= names[#names] and name or nil
  end
  return table.concat(names, ", ")
end

return factors
