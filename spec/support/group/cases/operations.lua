local algorithms = require("spec.support.group.algorithms")
local gpu = require("gpu")
local check, sample = algorithms.check, algorithms.sample

local function weighed(value)
  return gpu.is_array(value) and (value * gpu.range(1, value.count):reshape(value.shape):sin()):sum() or 3 * value
end

local function indices(shape, height)
  return ((sample(shape, nil, 3) + 1) * 0.4999 * height):floor():astype("int32") + 1
end

local function larger(s, v)
  return math.abs(v) > math.abs(s) and v or s
end

-- Each takes a matrix of 6 columns. With 301 rows it has 14,448 bytes, and the members may send so many of them.
-- The matrix is a reshaped vector, so a few more go to complete the rows at the cuts. A gradient is checked unless
-- the third item is false.
-- stylua: ignore start
local CASES = {
  { "cumsum", 1000, function(a) return a:cumsum(1) end },
  { "cumsum, exclusive", 1000, function(a) return a:cumsum({ dim = 1, exclusive = true }) end },
  { "cumsum of all", 200, function(a) return a:cumsum() end },
  { "cumsum of rows", 0, function(a) return a:cumsum(-1) end },
  { "cumsum of booleans", 1000, function(a) return a:gt(0):cumsum({ dim = 1, exclusive = true }) end, false },
  { "cumsum of halves", 1000, function(a) return a:astype("float16"):cumsum(1) end, false },
  { "scan of squares", 1000, function(a) return a:scan(function(s, v) return s + v * v end, 2, 1) end },
  { "scan of maxima", 1000, function(a) return a:scan(math.max, -math.huge, 1), a:scan(math.min, 0) end, false },
  { "scan of integer maxima", 1000, function(a) return (a * 99):astype("int32"):scan(math.max, -math.huge) end, false },
  { "scan of rows", 0, function(a) return a:scan(function(s, v) return s / 2 + v end, 0, 2) end, false },
  { "scan in order", nil, function(a) return a:scan(function(s, v) return s / 2 + v end, 0, 1) end, false },
  { "reduce of squares", 0, function(a) return a:reduce(function(s, v) return s - v * v end, 1) end },
  { "reduce that counts", 500, function(a)
    local function count(s, v) return v > 0 and s + 1 or s end
    return a:reduce(count, 0), a:reduce(count, 0, 1)
  end, false },
  { "reduce of maxima", 500, function(a) return a:reduce(math.max, 0.5, 1), a:reduce(math.min, math.huge) end, false },
  { "reduce in order", 0, function(a) return a:reduce(function(s, v) return s / 2 + v end, 0) end, false },
  { "reduce by a key", 0, function(a) return a:reduce(larger, 0), a:reduce(larger, 0, 2) end, false },
  { "reduce of tests", 0, function(a) return a:reduce(function(s, v) return s and v > -0.9 end, true) end, false },
  { "reduce that reads an array", nil, function(a)
    local function halving(s, v) return s / 2 + v * a[2][1] end
    return a:reduce(halving, 0), a:reduce(function(s, v) return s + v * a[2][1] end, 0)
  end, false },
  { "softmax", 0, function(a) return a:softmax() end },
  { "softmax down columns", 1500, function(a) return a:softmax(1) end },
  { "log_softmax down columns", 1500, function(a) return a:log_softmax({ dim = 1 }) end },
  { "sort", 0, function(a) return a:sort(), a:argsort({ descending = true }) end },
  { "sort down columns", nil, function(a) return a:sort(1), a:topk(2, 1) end },
  { "topk", 0, function(a) return a:topk(2) end },
  { "median", 0, function(a) return a:median(2), a:quantile(0.3, { dim = 2, interpolation = "lower" }) end },
  { "quantiles", nil, function(a) return a:median(), a:quantile({ 0.1, 0.5 }, 2) end },
  { "fft of rows", 0, function(a) return gpu.ifft(a, a * 2, { dims = 2 }) end },
  { "rfft of rows", 0, function(a)
    local re, im = gpu.rfft(a, { dims = { -1 } })
    return gpu.irfft(re, im, { dims = 2 }), re, im
  end },
  { "fft", nil, function(a) return gpu.fft(a) end, false },
  { "searchsorted", 200, function(a)
    return gpu.linspace(-1, 1, 5):searchsorted(a), a:sort():searchsorted(a)
  end, false },
  { "unique", nil, function(a) return a:round():unique({ return_counts = true, return_inverse = true }) end, false },
  { "histogram", 500, function(a) return a:histogram(7, -0.5, 1), a:transpose():histogram(2, 0, 1) end, false },
  { "filter", 0, function(a)
    return a:filter(function(v) return v > 0.3 end), a:filter(function(v) return v > 5 end)
  end },
  { "a mask", 0, function(a) return a[a:gt(0)], a[a[{ {}, 1 }]:gt(0)] end },
  { "nonzero", 0, function(a) return a:gt(0.5):nonzero() end, false },
  { "writing through a mask", 500, function(a)
    local b = a * 1
    b[a:gt(0)] = 7
    return b
  end },
  { "writing values through a mask", nil, function(a)
    local b = a * 1
    b[a:gt(0)] = 2 * a[a:gt(0)]
    return b
  end },
  { "roll", 2500, function(a) return a:roll(2, 1), a:roll(1, 2), a:roll(-3) end },
  { "pad", 2500, function(a) return a:pad(1), a:pad({ { 2, 1 }, {} }, { mode = "wrap" }) end },
  { "triangles", 200, function(a) return a:tril(1), a:triu(-100) end },
  { "diag", nil, function(a) return a:diag(), a[{ { 1, 2 }, 1 }]:diag(1) end },
  { "gather of few rows", 1000, function(a) return a:gather({ #a, 1, 2, 1 }), a:gather(indices({ 2, 3 }, #a)) end },
  { "gather from few rows", 1000, function(a) return a[{ { 1, 2 } }]:clone():gather(indices({ 400 }, 2)) end },
  { "gather along rows", 200, function(a) return a:gather(indices({ #a, 2 }, 6), 2), a:gather({ { 3, 1 } }, -1) end },
  { "gather along columns", nil, function(a) return a:gather(indices({ 4, 6 }, #a), 1) end },
  { "scatter of few rows", 1500, function(a) return (a * 1):scatter({ #a, 1, #a }, a:gather({ 1, 2, 2 }) * 2) end },
  { "scatter that adds a number", 500, function(a) return (a * 1):scatter(indices({ 9 }, #a), 2, "add") end },
  { "scatter that adds many rows", 1000, function(a)
    return gpu.ones({ 1, 6 }):scatter(indices({ #a }, 1), a, "add")
  end },
  { "scatter of extremes", 1000, function(a)
    return gpu.zeros(5):scatter(indices(a.shape, 5), a, { reduce = "max" })
  end, false },
  { "scatter that counts", 1000, function(a)
    return gpu.ones(5, "int32"):scatter(indices(a.shape, 5), 1, "add")
  end, false },
  { "scatter along rows", 0, function(a)
    return (a * 1):scatter(indices({ #a, 2 }, 6), a[{ {}, { 1, 2 } }], { dim = 2, reduce = "add" })
  end },
  { "matrix x matrix", 500, function(a) return a:matmul(sample({ 6, 2 })) end },
  { "matrix x vector", 500, function(a) return a:matmul(a[1]:clone()), a:matmul({ 1, 2, 3, 4, 5, 6 }) end },
  { "transpose x matrix", 1000, function(a) return a:transpose():matmul(a * a) end },
  { "vector x matrix", 500, function(a) return a[{ {}, 2 }]:matmul(a), a:transpose():matmul(a[{ {}, 1 }]) end },
  { "vector x vector", 0, function(a) return a[{ {}, 2 }]:matmul(a[{ {}, 3 }]) end },
  { "wide x tall", 4000, function(a) return sample({ 1, #a }):matmul(a) end },
  { "matrix x transpose", nil, function(a) return a:matmul(a:transpose())[{ {}, 1 }] end },
  { "integer products", 1000, function(a)
    return (a * 99):astype("int8"):transpose():matmul(a:gt(0):astype("uint8"))
  end, false },
  { "stack x stack", 0, function(a) return a:reshape({ -1, 2, 3 }):matmul(a:reshape({ -1, 3, 2 })) end },
  { "stacks that broadcast", 1000, function(a)
    local stack = a:reshape({ -1, 2, 3 })
    local wide = sample({ 4, 2 }):matmul(stack)
    return sample({ 1, 2, 2 }):matmul(stack), stack:matmul(sample({ 1, 3, 1 })), sample({ 2 }):matmul(stack), wide
  end },
  { "a square", nil, function(a)
    local square = a[{ { 1, 2 }, { 1, 2 } }]
    return square:matmul(square)
  end },
}
-- stylua: ignore end

for _, border in ipairs({ "zero", "clamp", "wrap" }) do
  for _, height in ipairs({ 1, 2, 5 }) do
    local function convolve(a)
      local how = { border = border }
      return a:convolve(sample({ height, 3 }), how), a:convolve(sample({ height }):totable(), how)
    end
    CASES[#CASES + 1] = { ("convolve, %s, by %d"):format(border, height), 1500, convolve }
  end
end

for _, case in ipairs(CASES) do
  local name, sends, call = case[1], case[2], case[3]
  local function run(label, make, limit)
    check(name .. label, make, call, { sends = limit })
    if case[4] ~= false and label ~= " of 2 rows" then
      check(
        "the gradient of " .. name .. label,
        make,
        gpu.grad(function(a)
          return weighed((call(a)))
        end)
      )
    end
  end
  run("", function()
    return sample({ 301, 6 })
  end, sends and sends + 300)
  run(" of 2 rows", function()
    return sample({ 2, 6 })
  end)
  check(name .. " of a view", function()
    return sample({ 6, 14 }):transpose()[{ { -1, 1, -2 } }]
  end, call)
end

-- stylua: ignore start
for name, call in ipairs({
  function(a) return a:cumsum(3) end,
  function(a) return a:scan(5, 0) end,
  function(a) return a:topk(9) end,
  function(a) return a:sort({ upwards = true }) end,
  function(a) return a:histogram(0, 0, 1) end,
  function(a) return a:gather({ 1, 99 }) end,
  function(a) return a:gather({ { 7 } }, 2) end,
  function(a) return a:scatter({ 0 }, 1) end,
  function(a) return a:scatter({ 1 }, a) end,
  function(a) return a:scatter({ 1 }, 1, "multiply") end,
  function(a) return a:matmul(a) end,
  function(a) return a:transpose():matmul(a[1]) end,
  function(a) return a:convolve({ 1 }, { border = "mirror" }) end,
  function(a) return a[a[1]:gt(0)] end,
  function(a) return gpu.fft(a, a[{ {}, { 1, 2 } }], { dims = 2 }) end,
}) do
  check("wrong call " .. name, function() return sample({ 7, 6 }) end, call, { fails = true })
end
-- stylua: ignore end

check("folds of extremes that meet a NaN", function()
  return gpu.array({ 1, 9, 0 / 0, 2, 3, 1 })
end, function(a)
  local function forgetful(s, v)
    return s > v and s or v
  end
  return a:reduce(forgetful, 0), a:scan(forgetful, 0), a:reduce(math.max, 0), a:scan(math.min, 5)
end)

check("a fold from a large start", function()
  return gpu.array({ 1e308, 0, 1e308 })
end, function(a)
  local function add(s, v)
    return s + v
  end
  return a:reduce(add, -1e308), a:scan(add, -1e308)
end)

check("a cumsum near overflow", function()
  return gpu.array({ -1e308, 0, 1e308, 1e308, -5e307, 0 })
end, function(a)
  return a:cumsum()
end)
