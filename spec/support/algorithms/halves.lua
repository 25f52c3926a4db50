-- The values of float16 and bfloat16, from the definitions of the formats, and operations that must treat them as they
-- treat float32.
local files = require("spec.support.files")
local gpu = require("gpu")
local random = require("spec.support.random")

local halves = {}

local FRACTION_BITS = { float16 = 10, bfloat16 = 7 }

-- With `is_unbounded`, the pattern of infinity stands for the next power of two.
local function value_of(dtype, bits, is_unbounded)
  local steps = 2 ^ FRACTION_BITS[dtype]
  local exponents = 32768 / steps
  local exponent, fraction = math.floor(bits % 32768 / steps), bits % steps
  local size = (exponent == 0 and 2 * fraction or steps + fraction) / steps * 2 ^ (exponent - (exponents / 2 - 1))
  if exponent == exponents - 1 and not is_unbounded then
    size = fraction == 0 and math.huge or 0 / 0
  end
  return bits >= 32768 and -size or size
end

local function infinity_of(dtype)
  return math.floor(32768 - 2 ^ FRACTION_BITS[dtype])
end

-- Every `step`th pattern and the special ones, as bytes and as values.
function halves.patterns(dtype, step)
  local list = { 1, 32768, infinity_of(dtype), infinity_of(dtype) + 1, 32768 + infinity_of(dtype) }
  for bits = 0, 65535, step do
    list[#list + 1] = bits
  end
  local bytes, values = {}, {}
  for i, bits in ipairs(list) do
    bytes[i], values[i] = string.char(bits % 256, math.floor(bits / 256)), value_of(dtype, bits)
  end
  return table.concat(bytes), values
end

-- Numbers at the tie above every `step`th half, and `gap` of its size to either side; and what they round to.
function halves.near_ties(dtype, gap, step)
  local inputs, expected = { math.huge, 0 / 0, -1 / math.huge }, { math.huge, 0 / 0, -1 / math.huge }
  local function add(bits)
    local tie = (value_of(dtype, bits) + value_of(dtype, bits + 1, true)) / 2
    local distance = math.max(tie * gap, 2 ^ -149)
    for side, rounded in pairs({ [-1] = bits, [0] = bits + bits % 2, [1] = bits + 1 }) do
      for sign = -1, 1, 2 do
        inputs[#inputs + 1] = sign * (tie + side * distance)
        expected[#inputs] = sign * value_of(dtype, rounded)
      end
    end
  end
  for bits = 0, infinity_of(dtype) - 1, step do
    add(bits)
  end
  add(math.floor(2 ^ FRACTION_BITS[dtype]) - 1)
  add(infinity_of(dtype) - 1)
  return inputs, expected
end

local function flat(a)
  return a:reshape(a.count)
end

local function through_file(a, name, options)
  local loaded
  files.with_folder(function(folder)
    gpu.save(folder .. "/" .. name, a)
    loaded = gpu.load(folder .. "/" .. name, options)
  end)
  return loaded
end

-- Each takes a matrix of at least 5 x 5. The results of those in MOVES have its dtype, and other floats are float32.
-- stylua: ignore
local MOVES = {
  clone = function(a) return a:transpose():clone(), a[{ {}, { -1, 1, -2 } }]:clone() end,
  sort = function(a) a[1][2], a[2][1], a[2][3] = 0 / 0, -1 / 0, 1 / 0 return a:sort(), a:argsort() end,
  topk = function(a) return a:topk(3) end,
  unique = function(a) return a:unique({ return_counts = true }) end,
  gather = function(a) return a:gather({ 3, 1 }), a:gather(a:argsort(), 2) end,
  scatter = function(a) return a:scatter({ 3, 1 }, a[{ { 4, 5 } }]) end,
  scatter_add = function(a) return a:scatter({ 3, 1, 3 }, a[{ { 3, 5 } }], "add") end,
  scatter_max = function(a) return a:scatter({ 3, 1, 3 }, a[{ { 3, 5 } }], "max") end,
  filter = function(a) return a:filter(function(v) return v > 1 end) end,
  mask = function(a) a[a:lt(-2)] = 0.5 return a[a:gt(0)] end,
  concat = function(a) return gpu.concat({ a, a }, 2), gpu.stack({ a, a }) end,
  rearrange = function(a) return a:roll(2, 1), a:pad(1, { value = 1.5 }), a[1]:diag() end,
  triangles = function(a) return a:tril(), a:triu(1) end,
  assign = function(a) return a:assign(a * 2 - 0.5) end,
  stencil = function(a)
    return gpu.run_on_gpu(a, function(v, i, j) return v + (a[i][j + 1] or 0) + (a[i - 1] and a[i - 1][j] or 0) end,
      { dtype = a.dtype })
  end,
  local_arrays = function(a)
    local out, dtype = gpu.zeros(4, a.dtype), a.dtype
    gpu.kernel(function()
      local thread, row, own = gpu.thread_id(), gpu.shared(4, dtype), gpu.private(3, dtype)
      row[thread], own[thread % 3 + 1] = a[1][thread], a[2][thread]
      gpu.barrier()
      out[thread] = row[5 - thread] + own[2]
    end):launch({ grid = 1, block = 4 })
    return out
  end,
  records = function(a)
    local points = gpu.map(function(v) return { x = v, y = v / 2 } end, a[1], { dtype = a.dtype })
    gpu.each(#points, function(i) points[i].x = points[i].x + points[i].y end)
    return gpu.array({ points:totable()[1].x, points.fields.x[5] }, points.fields.x.dtype)
  end,
  sequences = function(a) return gpu.range(1, 9, 0.5, a.dtype), gpu.linspace(0, 1, 5, a.dtype), gpu.eye(3, a.dtype) end,
  text = function(a)
    return through_file(a, "a.csv", { dtype = a.dtype }), through_file(a, "a.mtx", { dtype = a.dtype })
  end,
  picture = function(a) return through_file(a:assign(a:abs() / 8), "a.pgm", { dtype = a.dtype }) end,
  hand_written = function(a)
    local out, c_type = gpu.zeros(1, a.dtype), a.dtype == "float32" and "float" or "unsigned short"
    local rest = ("%s *to, %s value) { *to = value; }"):format(c_type, c_type)
    gpu.program({ opencl = "kernel void copy(global " .. rest, cuda = 'extern "C" __global__ void copy(' .. rest })
      :kernel("copy", { a.dtype .. "[]", a.dtype }):launch({ grid = 1, block = 1 }, out, -3)
    return out
  end,
}

-- stylua: ignore
halves.OPERATIONS = {
  sum = function(a) return a:sum(1) end,
  sums = function(a) return a:sum(), a:sum(2), a:transpose():sum(), a:dot(a), a[1][{ { 1, 5 } }]:prod() end,
  extremes = function(a) return a:max(), a:min(1), a:argmax(), a:argmin(2), a:any(), a:all(1) end,
  statistics = function(a) return a:mean(), a:std(), a:norm(), a:var(1), a:mean(2), a:median(), a:quantile(0.3, 2) end,
  scans = function(a) return a:cumsum(), a:cumsum(1), a:cumsum(2), a:scan(math.max, -9) end,
  reduce = function(a)
    return a:reduce(function(s, v) return s + v * v end, 0), a[1]:reduce(function(s, v) return s / 2 + v end, 1)
  end,
  softmax = function(a) return a:softmax(2), a:logsumexp(1) end,
  search = function(a) return a[1]:sort():searchsorted(a[2]), a:nonzero(), a:isclose(a[1]) end,
  histogram = function(a) return a:histogram(7, -3.1, 1e5), a:histogram(9, -4, 4) end,
  convolve = function(a) return a:convolve({ { 0.1, 2 }, { 3, 4 } }), a[1]:convolve(a[2][{ { 1, 3 } }]) end,
  fft = function(a) return gpu.rfft(a[1]) end,
  join_unlike = function(a) return gpu.concat({ a[1], gpu.array({ 70000 }, "int32") }) end,
  scatter_from = function(a) return gpu.zeros(a.shape, "float32"):scatter({ 2, 1, 2 }, a[{ { 1, 3 } }], "add") end,
  sparse = function(a)
    return gpu.sparse({ 2, 5 }, { 1, 1, 2 }, { 1, 5, 2 }, a[1][{ { 1, 3 } }], "float32"):matmul(a[2][{ { 1, 5 } }])
  end,
  cg = function(a) return (assert(gpu.cg(gpu.array({ { 4, 1 }, { 1, 3 } }, a.dtype), flat(a)[{ { 1, 2 } }]))) end,
}
for name, operation in pairs(MOVES) do
  halves.OPERATIONS[name] = operation
end

-- The elements are quarters from -4 to 4, which both halves hold, and sums of a few of them too.
function halves.check_operation(name, dtype, shape)
  local generator, values = random.new(5), {}
  for i = 1, shape[1] * shape[2] do
    values[i] = generator:integer(-16, 16) / 4
  end
  local operation = halves.OPERATIONS[name]
  local expected = { operation(gpu.array(values, "float32"):reshape(shape)) }
  local results = { operation(gpu.array(values, dtype):reshape(shape)) }
  assert(#results == #expected and #results > 0)
  for place, got in ipairs(results) do
    local wanted, what = expected[place], ("result %d of %s"):format(place, name)
    if gpu.is_array(wanted) then
      local wanted_dtype = MOVES[name] and wanted.dtype == "float32" and dtype or wanted.dtype
      assert(got.dtype == wanted_dtype, ("%s is of %s, not %s"):format(what, got.dtype, wanted_dtype))
      assert(table.concat(got.shape, " ") == table.concat(wanted.shape, " "), what .. " has the wrong shape")
      got, wanted = flat(got):totable(), flat(wanted):totable()
    else
      got, wanted = { got }, { wanted }
    end
    for i, value in ipairs(wanted) do
      local is_near = type(value) == "number" and math.abs(got[i] - value) <= 2e-6 * math.abs(value)
      if not (got[i] == value or is_near or value ~= value and got[i] ~= got[i]) then
        error(("%s: element %d is %s, not %s"):format(what, i, tostring(got[i]), tostring(value)))
      end
    end
  end
end

return halves
