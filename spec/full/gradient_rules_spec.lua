-- Every rule of the library's operations, in each of its forms. A gradient is held against central differences once,
-- and must then stay the same however the operands are stored, and whatever becomes of them.
local differences = require("spec.support.differences")
local gpu = require("gpu")
local reference = require("spec.support.reference")

local unpack = table.unpack or unpack
local sample, weighted = differences.sample, differences.weighted

local function each(fn, ...)
  local values = { ... }
  for index, value in ipairs(values) do
    values[index] = gpu.is_array(value) and fn(value) or value
  end
  return unpack(values)
end

local function as_view(array)
  local shape, key = array.shape, {}
  for dim = 1, #shape do
    shape[dim], key[dim] = 2 * shape[dim] + 1, { -2, 2, -2 }
  end
  return gpu.zeros(shape, array.dtype)[key]:assign(array)
end

local function copy(array)
  return array:clone()
end

local function spoil(array)
  array:fill(7):free()
end

local VARIANTS = {
  views = function(fn)
    return function(...)
      return fn(each(as_view, ...))
    end
  end,
  expressions = function(fn)
    return function(...)
      return fn(each(function(array)
        return array * 1
      end, ...))
    end
  end,
  ["overwritten arrays"] = function(fn)
    return function(...)
      local operands = { each(copy, ...) }
      local results = { fn(unpack(operands)) }
      local copies = { each(copy, unpack(results)) }
      for _, list in ipairs({ results, operands }) do
        each(function(array)
          pcall(spoil, array)
        end, unpack(list))
      end
      return unpack(copies)
    end
  end,
  ["a checkpoint"] = gpu.checkpoint,
}

local function assert_close(expected, got, tolerance, label)
  expected = gpu.is_array(expected) and reference.flatten(expected:totable()) or { expected }
  got = gpu.is_array(got) and reference.flatten(got:totable()) or { got }
  assert.equal(#expected, #got, label)
  for i, value in ipairs(expected) do
    assert.near(value, got[i], tolerance * (1 + math.abs(value)), label)
  end
end

local function gradients_of(fn, ...)
  return { select(2, gpu.grad(weighted(fn))(...)) }
end

local function to(dtype, ...)
  return each(function(array)
    return array:astype(dtype)
  end, ...)
end

-- An operand is a shape or a number.
local function case(name, fn, ...)
  local shapes = { ... }
  it(name, function()
    local operands = {}
    for index, shape in ipairs(shapes) do
      operands[index] = type(shape) == "table" and sample(shape, index) or shape
    end
    local expected = { differences.check(fn, unpack(operands)) }
    local function compare(gradients, tolerance, label)
      for index in ipairs(operands) do
        assert_close(expected[index], gradients[index], tolerance, label)
      end
    end
    for label, vary in pairs(VARIANTS) do
      local ok, gradients = pcall(gradients_of, vary(fn), unpack(operands))
      compare(ok and gradients or error(("with %s: %s"):format(label, gradients), 0), 1e-9, "with " .. label)
    end
    for index = 1, #operands > 1 and #operands or 0 do
      local alone = gradients_of(function(operand)
        local all = { each(copy, unpack(operands)) }
        all[index] = operand
        return fn(unpack(all))
      end, operands[index])
      assert_close(expected[index], alone[1], 1e-9, "with one tracked operand")
    end
    compare(gradients_of(fn, to("float32", unpack(operands))), 2e-4, "in float32")
    expected = gradients_of(fn, to("float64", to("float16", unpack(operands))))
    compare(gradients_of(fn, to("float16", unpack(operands))), 2e-2, "in float16")
  end)
end

local function method(name, ...)
  local arguments = { ... }
  return function(a)
    return a[name](a, unpack(arguments))
  end
end

local function text(value)
  if type(value) ~= "table" then
    return tostring(value)
  end
  local parts = {}
  for key, item in pairs(value) do
    parts[#parts + 1] = (type(key) == "string" and key .. " = " or "") .. text(item)
  end
  return "{" .. table.concat(parts, ", ") .. "}"
end

local function method_case(shape, name, ...)
  case(("a:%s(%s) of %s"):format(name, text({ ... }):sub(2, -2), text(shape)), method(name, ...), shape)
end

local function float_of(array)
  return array.dtype == "float64" and "float64" or "float32"
end

-- stylua: ignore start
describe("the gradient #doubles of", function()
  for name in ("sum mean prod min max norm var std logsumexp median"):gmatch("%S+") do
    method_case({ 2, 3, 2 }, name)
    method_case({ 2, 3, 2 }, name, -2)
    method_case({ 2, 3, 2 }, name, { dim = { 3, 1 } })
    method_case({ 2, 3, 2 }, name, { dim = 1, keepdim = true })
    method_case({ 3 }, name, 1)
    method_case({ 2, 3 }, name, { keepdim = true })
  end
  method_case({ 2, 3 }, "var", { dim = 2, correction = 1 })
  method_case({ 2, 3 }, "std", { correction = 1 })
  method_case({ 2, 5 }, "quantile", { 0.3, 0.9 }, 2)
  method_case({ 2, 5 }, "quantile", 0.3, { interpolation = "higher" })
  for name in ("softmax log_softmax cumsum sort"):gmatch("%S+") do
    method_case({ 2, 3 }, name)
    method_case({ 2, 3 }, name, 1)
  end
  method_case({ 2, 3 }, "cumsum", { exclusive = true })
  method_case({ 2, 3 }, "cumsum", { dim = -1, exclusive = true })
  method_case({ 3, 2 }, "sort", { dim = 1, descending = true })
  method_case({ 2, 4 }, "topk", 2)
  method_case({ 4, 2 }, "topk", 3, { dim = 1, largest = false })
  method_case({ 2, 3 }, "unique", { return_counts = true })
  method_case({ 2, 3 }, "roll", 2)
  method_case({ 2, 3 }, "roll", { 1, -1 }, { 1, 2 })
  for mode in ("constant edge reflect symmetric wrap"):gmatch("%S+") do
    method_case({ 2, 3 }, "pad", { { 1, 0 }, { 2, 4 } }, { mode = mode })
  end
  method_case({ 3 }, "diag", 1)
  for name in ("diag tril triu"):gmatch("%S+") do
    method_case({ 3, 3 }, name, -1)
  end
  case("a:pad by its value", function(a, value) return a:pad(1, { value = value }) end, { 3 }, 0.5)
  case("gpu.concat", function(a, b) return gpu.concat({ a, b, a }, 2) end, { 2, 3 }, { 2, 1 })
  case("gpu.stack", function(a, b) return gpu.stack({ a, b, a }, -1) end, { 2, 3 }, { 2, 3 })
  case("gpu.linspace", function(x, y)
    return gpu.linspace(x, y, 4, "float64"), gpu.linspace(x, y, 1, "float64")
  end, 0.5, 2.5)
  case("gpu.range", function(x, y, step) return gpu.range(x, y, step, "float64") end, 0.5, 2.5, 0.6)
  case("gpu.records", function(x, y)
    local fields = gpu.records({ { { m = x, v = { y, 1 } } }, { { m = x * y, v = { 2, x } } } }, "float64").fields
    return fields.m, fields.v[1], fields.v[2]
  end, 0.5, 2.5)

  case("a:filter", function(a)
    local mean = a:mean()
    return a:filter(function(v) return v > mean - 0.01 end), a:filter("function(v) return v end")
  end, { 2, 3 })
  for _, along in ipairs({ {}, { dim = 1 }, { dim = { 1, 2 }, keepdim = true, associative = true } }) do
    case("a:reduce with " .. text(along), function(a, k, init)
      return a:reduce(function(s, v) return v > 1 and s - k * v * v or s end, init, along)
    end, { 2, 3 }, 0.5, 2.0)
  end
  for _, along in ipairs({ {}, { dim = 1 }, { dim = -1, exclusive = true } }) do
    case("a:scan with " .. text(along), function(a, b, init)
      return a:scan(function(s, v) return v * b[2] + s end, init, along)
    end, { 2, 3 }, { 2 }, 2.0)
  end

  case("a:dot", function(a, b) return a:dot(b), a:dot(a) end, { 2, 3 }, { 2, 3 })
  case("a:dot that broadcasts", function(a, b)
    return a:dot(b, 1), b:dot(a, { dim = { 2, 3 } })
  end, { 2, 1, 3 }, { 2, 1 })
  case("a:dot with a table", function(a, x) return a:dot({ x, 2, x * x }) end, { 3 }, 0.5)

  method_case({ 3, 2 }, "gather", { { 3, 1 }, { 3, 3 } })
  method_case({ 2, 3 }, "gather", { { 3, 3 }, { 1, 2 } }, 2)
  method_case({ 2, 3 }, "gather", { { 3, 3 } }, -1)
  method_case({ 1, 3 }, "gather", { { 3, 3 }, { 1, 3 } }, { dim = 2 })
  case("a:gather whose indices change", function(a)
    local list, array = { 1, 3 }, gpu.array({ 2, 2 }, "int32")
    local first, second = a:gather(list), a:gather(array)
    list[1], array[1] = 2, 3
    return first, second, a * a
  end, { 3 })
  case("a mask", function(a) return a[a:gt(1)], a[a:sum(2):gt(1)] end, { 3, 2 })
  case("a store through a mask", function(a, b, x)
    a[gpu.array({ true, false, true })] = b
    a[gpu.array({ { true, false }, { true, false }, { false, false } })] = x
    return a
  end, { 3, 2 }, { 2, 2 }, 0.5)
  for _, reduce in ipairs({ false, "add", "min", "max" }) do
    local function scatter(label, indices, dim, ...)
      case(("a:scatter of %s by %s"):format(label, reduce or "storing"), function(a, values)
        local before = a * a
        return before, a:scatter(indices, values or a[{ { 2, 1, -1 } }], { dim = dim, reduce = reduce or nil })
      end, ...)
    end
    scatter("rows", { { 3, 1 }, { 3, 3 } }, nil, { 4, 2 }, { 2, 2, 2 })
    scatter("one row", { 3, 1, 3 }, nil, { 4, 2 }, { 2 })
    scatter("a number", { 3, 1, 3 }, nil, { 4 }, 1.01)
    scatter("its own rows", { 1, 3 }, nil, { 4, 2 })
    scatter("elements", { { 3, 1, 3 }, { 2, 2, 2 } }, 2, { 2, 4 }, { 2, 3 })
    scatter("columns", { { 3, 1, 3 } }, -1, { 2, 4 }, { 2, 1 })
    case(("a:scatter of a table by %s"):format(reduce or "storing"), function(a, x)
      return a:scatter({ 2, 2, 1 }, { x, 1.01, 2 * x }, reduce or nil)
    end, { 3 }, 0.45)
  end

  for _, shapes in ipairs({
    { { 3 }, { 3 } }, { { 3 }, { 3, 2 } }, { { 2, 3 }, { 3 } }, { { 2, 3 }, { 3, 2 } }, { { 2, 1 }, { 1, 2 } },
    { { 1, 3 }, { 3, 1 } }, { { 3 }, { 2, 3, 2 } }, { { 2, 2, 3 }, { 3 } }, { { 2, 2, 3 }, { 3, 2 } },
    { { 2, 3 }, { 2, 3, 2 } }, { { 2, 2, 3 }, { 2, 3, 2 } }, { { 2, 1, 2, 3 }, { 3, 3, 1 } },
  }) do
    case("a:matmul of " .. text(shapes), function(a, b) return a:matmul(b) end, unpack(shapes))
  end
  case("a:matmul with a table", function(a, x)
    return a:matmul({ { x, 1 }, { 2, -x } }, { tf32 = true })
  end, { 2, 2 }, 0.5)
  for _, shape in ipairs({ { 4 }, { 4, 2 } }) do
    case("a sparse product with " .. text(shape), function(x)
      local A = gpu.sparse({ 3, 4 }, { 3, 1, 1, 3 }, { 1, 4, 2, 4 }, { 2, -1, 0.5, 3 }, float_of(x))
      return A:matmul(x), A:free()
    end, shape)
  end

  for border in ("zero clamp wrap"):gmatch("%S+") do
    for _, shapes in ipairs({
      { { 5 }, { 3 } }, { { 4, 2 }, { 2 } }, { { 2 }, { 7 } }, { { 2 }, { 6 } }, { { 3, 4 }, { 3, 3 } },
      { { 3, 3, 2 }, { 2, 3 } }, { { 3, 2 }, { 1, 4 } },
    }) do
      case(("a:convolve of %s with the border %s"):format(text(shapes), border), function(a, weights)
        return a:convolve(weights, { border = border })
      end, unpack(shapes))
    end
  end
  case("products with integers", function(a)
    local whole = gpu.array({ { 1, 7, 2 }, { 200, 0, 3 } }, "uint8")
    return whole:convolve(a) / 100, a:convolve(whole) / 100, a:matmul(whole:transpose()) / 100, whole:dot(a, 1) / 100
  end, { 2, 3 })
  case("a:convolve with a table", function(a, x) return a:convolve({ x, 1, -x }) end, { 4 }, 0.5)
  for _, options in ipairs({ {}, { dims = 1 }, { dims = { -1, 1 } } }) do
    for name in ("fft ifft irfft"):gmatch("%S+") do
      local label = ("gpu.%s with %s"):format(name, text(options))
      case(label, function(re, im) return gpu[name](re, im, options) end, { 3, 4 }, { 3, 4 })
      case(label .. " and one part", function(re) return (select(-1, gpu[name](re, nil, options))) end, { 3, 4 })
    end
    case("gpu.rfft with " .. text(options), function(x) return gpu.rfft(x, options) end, { 3, 4 })
  end
  for _, length in ipairs({ 1, 2, 3, 5, 8 }) do
    case("gpu.irfft to a length of " .. length, function(re, im)
      return gpu.irfft(re, im, { length = length })
    end, { 2, 3 }, { 2, 3 })
  end

  local function precisely(like, options)
    options.tolerance = like.dtype == "float64" and 1e-14 or 1e-6
    return options
  end
  local function positive(a)
    return a:matmul(a:transpose(-1, -2)) + gpu.eye(a.shape[#a.shape], float_of(a))
  end
  case("gpu.cg with a dense matrix", function(a, b)
    return (gpu.cg(positive(a), b, precisely(b, { x0 = b })))
  end, { 3, 3 }, { 3 })
  case("gpu.cg with a sparse matrix", function(b)
    local A = gpu.sparse({ 4, 4 }, { 1, 2, 3, 4, 1, 3 }, { 1, 2, 3, 4, 3, 1 }, { 2, 3, 4, 5, -1, -1 }, float_of(b))
    return gpu.cg(A, b, precisely(b, { precondition = "jacobi" })), A:free()
  end, { 2, 2 })
  case("gpu.cg with a function as the preconditioner", function(a, b)
    local A = positive(a)
    return (gpu.cg(A, b, precisely(b, { precondition = function(r) return r / A:diagonal() end })))
  end, { 3, 3 }, { 3 })
  case("gpu.cg with a function", function(d, b, k)
    local x = gpu.cg(function(u) return u * (d + 2) - k * (u:roll(1) + u:roll(-1)) end, b, precisely(b, {}))
    k = 0
    return x
  end, { 4 }, { 4 }, 0.5)
  case("gpu.cg with a stencil that writes to an array of its own, step after step", function(d, b, k)
    local out = gpu.empty(4, float_of(b))
    local function stencil(u)
      return gpu.run_on_gpu(u, function(v, i)
        return (2 + d[i]) * v - k * ((u[i - 1] or 0) + (u[i + 1] or 0))
      end, { out = out })
    end
    for _ = 1, 2 do
      b = gpu.cg(stencil, b, precisely(b, {}))
      d:assign(d + b * b)
    end
    return b, d
  end, { 4 }, { 4 }, 0.5)
  case("gpu.cg with a singular matrix", function(b)
    local rows, columns = { 1, 1, 2, 2, 2, 3, 3 }, { 1, 2, 1, 2, 3, 2, 3 }
    local A = gpu.sparse({ 3, 3 }, rows, columns, { 1, -1, -1, 2, -1, -1, 1 }, float_of(b))
    local x = gpu.cg(A, b - b:mean(), { tolerance = b.dtype == "float64" and 1e-12 or 1e-5 })
    return x - x:mean()
  end, { 3 })

  -- These need LAPACK, except for gpu.solve.
  local function regular(a)
    local m, n = unpack(a.shape, #a.shape - 1)
    local diagonal = gpu.range(2, 2 * math.max(m, n), 2, float_of(a)):diag()
    return a + diagonal[{ { 1, m }, { 1, n } }]
  end
  for _, shapes in ipairs({
    { { 3, 3 }, { 3 } }, { { 2, 2, 2 }, { 2 } }, { { 2, 2 }, { 2, 2, 3 } }, { { 2, 1, 2, 2 }, { 2, 2, 1 } },
  }) do
    case("gpu.solve of " .. text(shapes), function(a, b) return gpu.solve(regular(a), b) end, unpack(shapes))
  end
  case("gpu.solve of tables", function(x, b) return gpu.solve({ { 2, x }, { x, 3 } }, b) end, 0.5, { 2 })
  for _, shapes in ipairs({
    { { 4, 2 }, { 4 } }, { { 2, 3 }, { 2, 2 } }, { { 2, 2 }, { 2 } }, { { 2, 3, 2 }, { 3 } }, { { 3, 2 }, { 2, 3, 2 } },
  }) do
    case("gpu.lstsq of " .. text(shapes), function(a, b) return gpu.lstsq(regular(a), b) end, unpack(shapes))
  end
  case("gpu.lstsq by b alone, at less than full rank", function(b)
    return gpu.lstsq({ { 1, 2 }, { 2, 4 }, { 3, 6 } }, b)
  end, { 3 })
  -- Signs are the library's choice, so the results here are even in each vector.
  for _, shape in ipairs({ { 3, 3 }, { 2, 2, 2 } }) do
    case("gpu.cholesky of " .. text(shape), function(a)
      return gpu.cholesky(positive(a)), gpu.cholesky(positive(a), { upper = true })
    end, shape)
    case("gpu.eigh of " .. text(shape), function(a)
      local values, vectors = gpu.eigh(positive(regular(a)))
      return values, vectors * vectors, gpu.eigh(positive(a), { eigvals_only = true })
    end, shape)
  end
  for _, shape in ipairs({ { 3, 3 }, { 4, 2 }, { 2, 4 }, { 2, 3, 2 } }) do
    local k = math.min(unpack(shape, #shape - 1))
    local function first(a)
      return a[#shape == 2 and { {}, { 1, k } } or { {}, {}, { 1, k } }]
    end
    case("gpu.qr of " .. text(shape), function(a)
      local q, r = gpu.qr(regular(a))
      local whole, longer = gpu.qr(regular(a), { mode = "complete" })
      return q * q, r * r, gpu.qr(regular(a), { mode = "r" }) ^ 2, first(whole) ^ 2, longer * longer
    end, shape)
    case("gpu.svd of " .. text(shape), function(a)
      local u, s, vh = gpu.svd(regular(a))
      local whole = gpu.svd(regular(a), { full_matrices = true })
      return u:matmul(vh), s, vh * vh, gpu.svd(a, { compute_uv = false }), first(whole) ^ 2
    end, shape)
  end
end)

describe("the gradient #doubles of large arrays, in one direction for each,", function()
  local function large(name, fn, shape, other)
    it("is right for " .. name, function()
      local a, along_a = sample(shape), sample(shape, 3)
      local b, along_b = sample(other or { 1 }, 2), sample(other or { 1 }, 4)
      differences.check(function(s, t) return fn(a + s / 100 * along_a, b + t / 100 * along_b) end, 0, 0)
    end)
  end
  for name in ("max std logsumexp softmax cumsum sort"):gmatch("%S+") do
    large("a:" .. name, function(a) return a[name](a, 1), a[name](a) end, { 150, 70 })
  end
  large("a:matmul", function(a, b)
    return a:matmul(b), b[{ {}, 1 }]:matmul(a[1]:transpose())
  end, { 3, 70, 130 }, { 130, 40 })
  large("a:convolve", function(a, b) return a:convolve(b, { border = "clamp" }) end, { 60, 64, 3 }, { 4, 3 })
  large("a:gather and a:scatter", function(a, b)
    local indices = gpu.range(1, 3000, 1, "int64") * 37 % 89 + 1
    return a:gather(indices), a:clone():scatter(indices, b), a:scatter(indices, b, "min")
  end, { 100, 4 }, { 3000, 4 })
  large("gpu.solve", function(a, b) return gpu.solve(a + 20 * gpu.eye(40, "float64"), b) end, { 40, 40 }, { 40, 3 })
end)

describe("a gradient of 0 #doubles", function()
  local along_rows = "prod min max norm var std logsumexp softmax log_softmax mean cumsum median sort"
  for name in along_rows:gmatch("%S+") do
    it(("stays 0 through a:%s of a row that is not finite"):format(name), function()
      local a = gpu.array({ { 1, 2, 4 }, { math.huge, -math.huge, 0 / 0 } }, "float64")
      local gradient = gradients_of(function(m) return m[name](m, 2)[1] end, a)[1]
      assert.same({ 0, 0, 0 }, gradient[2]:totable())
      assert.is_true(gradient:isfinite():all())
    end)
  end
end)

describe("a fold of constants inside gpu.grad #doubles", function()
  it("gives what it gives outside", function()
    local function folds()
      local a, flags = gpu.array({ 3, -1, 4 }, "int32"), gpu.array({ true, false, true })
      local counts = a:scan(function(s, v) return v > 0 and s + 1 or s end, 2)
      return { counts.dtype, counts:totable(), a:reduce(math.max, 0), a:reduce(function(s, v) return s + v / 2 end, 0),
        flags:reduce(function(s, v) return s + v end, 0), flags:reduce(function(s, v) return v and s + 1 or s end, 0) }
    end
    local inside
    gpu.grad(function() inside = folds() return 0 end)()
    assert.same(folds(), inside)
  end)
end)

describe("the gradient through an empty array #doubles", function()
  local function empty(name, fn, ...)
    local shapes = { ... }
    it("is zeros for " .. name, function()
      local operands = {}
      for index, shape in ipairs(shapes) do
        operands[index] = gpu.ones(shape, "float64")
      end
      for index, gradient in ipairs(gradients_of(fn, unpack(operands))) do
        assert.same(shapes[index], gradient.shape)
        assert.is_false(gradient:any())
      end
    end)
  end
  for name in ("sum prod norm cumsum softmax log_softmax sort unique roll tril nonzero"):gmatch("%S+") do
    empty("a:" .. name, method(name, name == "roll" and 1 or nil), { 0, 3 })
  end
  for name in ("sum mean prod min max var std norm logsumexp median cumsum"):gmatch("%S+") do
    empty(("a:%s along a dimension"):format(name), method(name, 2), { 0, 3 })
  end
  empty("a:topk", method("topk", 0), { 3 })
  empty("a:pad", method("pad", 1), { 0 })
  empty("a:gather", function(a) return a:gather(gpu.empty(0, "int64")) end, { 3 })
  empty("a:scatter", function(a, b) return a:scatter(gpu.empty(0, "int64"), b, "max") * 0 end, { 3 }, { 1 })
  empty("a:filter", function(a, b) return a:filter(math.abs), b:filter(function(v) return v > 5 end) end, { 0 }, { 2 })
  empty("a mask", function(a) return a[a:gt(5)] end, { 2 })
  empty("a:reduce", function(a) return a:reduce(function(s, v) return s + v end, 1) end, { 0 })
  empty("gpu.concat", function(a) return gpu.concat({ a, a }) end, { 0 })
  empty("a:dot", function(a, b) return a:dot(b, 1) end, { 0, 2 }, { 2 })
  empty("a:matmul", function(a, b) return a:matmul(b), a:transpose():matmul(a) end, { 0, 2 }, { 2, 3 })
  empty("a sparse product", function(x) return gpu.sparse({ 3, 2 }, {}, {}, {}, "float64"):matmul(x) end, { 2 })
  empty("a:convolve", function(a, b) return a:convolve(b) end, { 0 }, { 3 })
  empty("the transforms", function(a) return gpu.irfft(a), gpu.rfft(a), gpu.fft(a) end, { 0, 2 })
  empty("gpu.cg", function(a, b) return (gpu.cg(a, b)) end, { 0, 0 }, { 0 })
  empty("gpu.solve", gpu.solve, { 0, 0 }, { 0 })
  empty("gpu.lstsq", function(a, b) return (gpu.lstsq(a, b)) end, { 3, 0 }, { 3 })
  for name in ("cholesky qr svd eigh"):gmatch("%S+") do
    empty("gpu." .. name, gpu[name], { 0, 0 })
  end
end)
-- stylua: ignore end
