-- Dense and sparse products.
local gpu = require("gpu")
local survey = require("spec.survey.survey")

local agrees, flat, ROUNDED = survey.agrees, survey.flat, survey.ROUNDED

describe("a product #schedules #drivers", function()
  it(
    "multiplies matrices, of which one is transposed",
    agrees("floats floats", function(a, b)
      return a[{ { 1, math.min(#a, 600) } }]:matmul(b:transpose())
    end, ROUNDED)
  )

  it(
    "multiplies matrices in TF32",
    agrees("floats floats", function(a, b)
      return a[{ { 1, math.min(#a, 600) } }]:matmul(b, { tf32 = true })
    end, { tolerance = 2e-3 })
  )

  it(
    "multiplies halves, by each other and by a vector",
    agrees("floats floats", function(a, b)
      local top = a[{ { 1, math.min(#a, 600) } }]
      local plain, brain = b:astype("float16"), b:astype("bfloat16")
      local stack = gpu.stack({ plain, plain:transpose() })
      return plain,
        brain,
        top:astype("float16"):matmul(stack),
        top:astype("bfloat16"):matmul(brain:transpose()),
        plain:matmul(a[1])
    end, ROUNDED)
  )

  it(
    "multiplies integers",
    agrees("integers", function(a)
      return a[{ { 1, 40 } }]:matmul(a)
    end)
  )

  it(
    "multiplies stacks of large matrices, of tiny ones, and of vectors",
    agrees("floats floats", function(a, b)
      local function stack(array, rows, columns)
        local count = math.floor(array.count / (rows * columns))
        return flat(array)[{ { 1, count * rows * columns } }]:reshape({ count, rows, columns })
      end
      local left, right = stack(a, 20, 24), stack(b, 20, 24)
      local rows, columns = left[{ {}, { 1, 1 } }], left[{ {}, {}, { 1, 1 } }]
      local tiny = stack(a, 3, 3):matmul(stack(b, 3, 3))
      return left:matmul(right:transpose(2, 3)),
        tiny,
        right:matmul(rows:transpose(2, 3)),
        right:transpose(2, 3):matmul(columns)
    end, ROUNDED)
  )

  it(
    "multiplies by a vector, on either side",
    agrees("floats floats", function(a, b)
      return a:matmul(b[1]), b[1]:matmul(a)
    end, ROUNDED)
  )

  it(
    "multiplies a sparse matrix, of which one row has most entries",
    agrees("floats floats", function(values, x)
      -- Small whole numbers have one sum in any order.
      local count, whole = values.count, (2 * values):floor()
      local rows = gpu.generate(count, function(k)
        return k % 4 == 0 and k or 7
      end, { dtype = "int32" })
      local matrix = gpu.sparse({ count, count }, rows, gpu.range(1, count, 1, "int32"), whole)
      return matrix:matmul((3 * flat(x)):floor())
    end)
  )

  it(
    "solves a dense system, and stacks of small and of middling ones",
    agrees("floats floats", function(a, b)
      local function solve(n, count)
        local matrices = flat(a)[{ { 1, count * n * n } }]:reshape({ count, n, n })
        return gpu.solve(matrices + n * gpu.eye(n), b[{ { 1, n }, { 1, 3 } }])
      end
      return solve(math.min(#a, 600), 1), solve(3, math.floor(a.count / 9)), solve(20, #a > 101 and 500 or 3)
    end, { tolerance = 1e-3 })
  )

  -- The signs of vectors are the library's choice, so those are multiplied back.
  it(
    "factors matrices #posix",
    agrees("floats", function(whole)
      local n = math.min(#whole, 600)
      local a = whole[{ { 1, n }, { 1, n } }]
      local positive = a + a:transpose() + n * gpu.eye(n)
      local q, r = gpu.qr(a[{ {}, { 1, 40 } }], { mode = "complete" })
      local u, s, vh = gpu.svd(a[{ { 1, 90 } }])
      local w, v = gpu.eigh(positive)
      return gpu.cholesky(positive), q:matmul(r), s, (u * s):matmul(vh), w, (v * w):matmul(v:transpose())
    end, { tolerance = 1e-3 })
  )

  it(
    "solves a system by conjugate gradients",
    agrees("floats", function(b)
      local function apply(u)
        return gpu.run_on_gpu(u, function(v, i)
          return 4 * v - (u[i - 1] or 0) - (u[i + 1] or 0)
        end)
      end
      return (assert(gpu.cg(apply, flat(b), { tolerance = 1e-5 })))
    end, { tolerance = 1e-3 })
  )
end)
