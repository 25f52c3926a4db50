-- What gathers, or is made whole, must still give the answer of one device.
local algorithms = require("spec.support.group.algorithms")
local gpu = require("gpu")
local check, sample = algorithms.check, algorithms.sample

local function system()
  local root = sample({ 5, 5 })
  return root:matmul(root:transpose()) + gpu.eye(5), sample({ 5, 2 }, nil, 1)
end

local function gradient_of(call)
  return gpu.grad(function(a, b)
    local result = call((a + a:transpose()) / 2, b)
    return (result * result * sample(result.shape, nil, 2)):sum()
  end)
end

local function first_argument(call)
  return function(a)
    return call(a)
  end
end

for _, name in ipairs({ "solve", "lstsq", "cholesky", "qr", "svd", "eigh" }) do
  local call = (name == "solve" or name == "lstsq") and gpu[name] or first_argument(gpu[name])
  check("gpu." .. name, system, call, { tolerance = 1e-9 })
  check("the gradient of gpu." .. name, system, gradient_of(call), { tolerance = 1e-8 })
end

check("a singular system", system, function(a, b)
  return gpu.solve(a * 0, b)
end, { fails = true })

check("random integers", function()
  gpu.seed(5)
end, function()
  return gpu.randint(-3, 1000, { 301, 2 }), gpu.randint(0, 1, 7, "uint8"), gpu.randperm(11), gpu.rand(4)
end)

check("a search for a number, and a filter from a text", system, function(a)
  return a[1]:sort():searchsorted(0.5), a:filter("function(v) return v > 1 end"), a:quantile(a[1]:abs():clamp(0, 1))
end)

check("a scatter of a table, and one along columns", system, function(a, b)
  return a:scatter({ 2 }, { 1, 2, 3, 4, 5 }), b:scatter({ { 5, 1 } }, 9, 1)
end)

check("a scatter into a view of the values", system, function(a)
  a[{ { 2, 5 } }]:scatter({ 4, 3, 2, 1 }, a[{ { 1, 4 } }])
  a:transpose():scatter({ 1, 1, 2, 3, 4, 5 }, 0.5, "add")
  return a
end)

check("a sum that its dtype cannot hold", function()
  return gpu.zeros(2, "uint8"), gpu.ones(300, "int32")
end, function(a, indices)
  return (pcall(function()
    return a:scatter(indices, 1, "add"):totable()
  end))
end)

check("a wrong index in an array", system, function(a)
  local function fails(call)
    local ok, message = pcall(function()
      return call():totable()
    end)
    return assert(not ok) and message:match("index.*")
  end
  local few, many = gpu.array({ 1, 6 }), gpu.range(0, 5)
  return fails(function()
    return a:gather(few)
  end),
    fails(function()
      return a:gather(many)
    end),
    fails(function()
      return a:clone():scatter(few, 1)
    end),
    fails(function()
      return a:clone():scatter(many, 1, "add")
    end)
end)

for _, shape in ipairs({ { 0, 3 }, { 4, 0 } }) do
  local function empty()
    return gpu.zeros(shape)
  end
  check("scans and products of nothing", empty, function(a)
    return a:cumsum(1),
      a:sum(1),
      a:mean(2),
      a:matmul(a:transpose()),
      a:transpose():matmul(a),
      a:convolve({ 1, 2 }),
      a:dot(a)
  end)
  check("selections of nothing", empty, function(a)
    return a:sort(), a:softmax(1), a:histogram(2, 0, 1), a[a:gt(0)], a:gather({}), a:reduce(math.max, 1), a:allclose(a)
  end)
end

check("a sparse matrix in a file", function()
  return gpu.sparse({ 5, 4 }, { 1, 5, 3, 3 }, { 4, 1, 2, 3 }, { 1.5, -2, 3, 4 }), sample({ 4 })
end, function(A, x)
  local path = ("%s/%s%s.mtx"):format(
    assert(os.getenv("FOLDER")),
    x.device.backend,
    x.device.backend == "group" and "" or os.getenv("RANK") or ""
  )
  gpu.save(path, A)
  local loaded = gpu.load(path)
  return loaded:matmul(x), loaded.device == x.device, loaded.nonzeros
end)

check("a sparse matrix on one device, beside a group", function()
  return gpu.sparse({ 2, 2 }, { 1, 2 }, { 1, 2 }, { 2, 4 }, { device = algorithms.single() })
end, function(A)
  local x = gpu.cg(A, { 2, 2 }, { precondition = "jacobi" })
  return x, x.device == A.device, A:matmul({ 1, 1 }).device == A.device
end)
