-- gpu.solve, which needs no library. lapack_spec.lua has the libraries.
local child = require("spec.support.child")
local counts = require("spec.support.counts")
local factors = require("spec.support.algorithms.factors")
local fails = require("spec.support.fails")
local gpu = require("gpu")
local host = require("spec.support.host")

local function float32(values)
  return gpu.array(values, "float32")
end

local function expect(expected, actual)
  factors.expect(expected, actual:totable(), actual.dtype)
end

local A = { { 0, 2 }, { 4, 1 } }

describe("gpu.solve #backends", function()
  it("takes a vector or a matrix of right-hand sides, as arrays, views or tables", function()
    assert.same({ 1, 3 }, gpu.solve(float32(A), { 6, 7 }):totable())
    assert.same({ { -0.125, 0.25 }, { 0.5, 0 } }, gpu.solve(A, gpu.eye(2, "float32")):totable())
    assert.same({ 3, 1 }, gpu.solve(float32(A):transpose(), float32({ 7, 4 })[{ { 2, 1, -1 } }] + 0):totable())
  end)

  it("is right for any size", function()
    for _, n in ipairs({ 1, 2, 3, 9, 16, 17, 40 }) do
      factors.check_solve("float32", n, 3)
    end
    factors.check_solve("float32", 4, 37)
  end)

  it("computes in the widest float, and in the default for integers #doubles", function()
    factors.check_solve("float64", 5, 2)
    assert.equal("float64", gpu.solve(float32(A), gpu.ones(2, "float64")).dtype)
    assert.equal("float32", gpu.solve(gpu.array(A, "uint8"), float32({ 1, 1 })).dtype)
    local x = gpu.solve(A, { 1, 1 })
    assert.same({ gpu.default_dtype(), { 0.125, 0.5 } }, { x.dtype, x:totable() })
  end)

  it("computes halves in float32", function()
    for _, dtype in ipairs({ "float16", "bfloat16" }) do
      local x = gpu.solve(gpu.array(A, dtype), gpu.array({ 6, 7 }, dtype))
      assert.same({ "float32", { 1, 3 } }, { x.dtype, x:totable() })
    end
  end)

  it("broadcasts stacks, and takes one vector for all", function()
    for _, n in ipairs({ 3, 17 }) do
      local a = float32({ { factors.regular(n, 1) }, { factors.regular(n, 2) } })
      local b = float32({ factors.noise(n, 2, 3), factors.noise(n, 2, 4), factors.noise(n, 2, 5) })
      expect({ b:totable(), b:totable() }, a:matmul(gpu.solve(a, b)))
      expect(b:totable(), a[1][1]:matmul(gpu.solve(a[1][1], b)))
      local vector = b[{ 1, {}, 1 }]
      local x = gpu.solve(a, vector)
      assert.same({ 2, 1, n }, x.shape)
      expect(vector:totable(), a[2][1]:matmul(x[2][1]))
    end
  end)

  it("solves a long stack of small systems in one launch", function()
    factors.check_solve("float32", 3, 1, 2800)
    local a = float32({ factors.regular(3, 1), factors.regular(3, 2) })
    assert.equal(1, counts.launches(gpu.solve, a, a))
  end)

  it("refuses a matrix that is singular, exactly or to working precision", function()
    local message = "gpu.solve: the matrix is singular, or too close to that for float32"
    fails(message, gpu.solve, float32({ { 1, 2, 3 }, { 4, 5, 6 }, { 7, 8, 9 } }), { 1, 2, 3 })
    fails(message, gpu.solve, float32({ { 1, 2 }, { 2, 4 } }), { 0, 0 })
    fails(message, gpu.solve, gpu.zeros({ 1, 1 }, "float32"), { 1 })
    for seed = 1, 60 do
      local n = 2 + seed % 20
      fails(message, gpu.solve, float32(factors.singular(n, seed)), gpu.ones(n, "float32"))
    end
    -- Every pivot of this one is 1.
    local triangle = factors.generate(14, 14, function(i, j)
      return i == j and 1 or i < j and -4 or 0
    end)
    fails(message, gpu.solve, float32(triangle), gpu.ones(14, "float32"))
    local stack = float32({ { A, A }, { { { 1, 1 }, { 1, 1 } }, A } })
    fails("matrix [2][1] of the stack is singular", gpu.solve, stack, { 1, 1 })
  end)

  it("solves in float64 what is too hard for float32 #doubles", function()
    local hilbert = factors.generate(8, 8, function(i, j)
      return 1 / (i + j - 1)
    end)
    local b = gpu.array(hilbert, "float64"):matmul(gpu.ones(8, "float64"))
    fails("singular", gpu.solve, float32(hilbert), gpu.ones(8, "float32"))
    factors.expect({ 1, 1, 1, 1, 1, 1, 1, 1 }, gpu.solve(hilbert, b):totable(), "float32")
    fails("for float64", gpu.solve, gpu.range(1, 9, 1, "float64"):reshape({ 3, 3 }), { 1, 2, 4 })
  end)

  it("does not mind the units of an equation or of an unknown", function()
    expect({ 1, 1 }, gpu.solve(float32({ { 2, 2e20 }, { 1, 1 } }), float32({ 2e20, 2 })))
    for _, n in ipairs({ 4, 18 }) do
      local regular = factors.regular(n)
      local a = float32(factors.generate(n, n, function(i, j)
        return regular[i][j] * (i == 2 and 1e-15 or 1) * (j == 3 and 1e12 or 1)
      end))
      local units = gpu.ones(n, "float32")
      units[3] = 1e-12
      expect(gpu.ones(n):totable(), gpu.solve(a, a:matmul(units)) / units)
    end
  end)

  it("refuses what is not finite, given or found", function()
    for _, n in ipairs({ 2, 17 }) do
      for _, wrong in ipairs({ 0 / 0, math.huge }) do
        local a, b = gpu.eye(n, "float32"), gpu.ones(n, "float32")
        b[n] = wrong
        fails("b has an element that is NaN or infinite", gpu.solve, a, b)
        a[1][n] = wrong
        fails("the matrix has an element that is NaN or infinite", gpu.solve, a, gpu.ones(n, "float32"))
      end
      fails("too large for float32", gpu.solve, gpu.eye(n, "float32") * 1e-30, gpu.full(n, 1e30, "float32"))
    end
  end)

  it("leaves its arguments as they are, and keeps no temporary", function()
    for _, n in ipairs({ 3, 17 }) do
      local a, b = float32(factors.regular(n)), gpu.ones(n, "int32")
      host.collect()
      collectgarbage("stop")
      local before = gpu.stats().bytes_live
      gpu.solve(a, b):free()
      local after = gpu.stats().bytes_live
      collectgarbage("restart")
      assert.same({ before, factors.regular(n), n }, { after, a:totable(), b:sum() })
    end
  end)

  it("takes empty sizes", function()
    assert.same({ 0 }, gpu.solve(gpu.empty({ 0, 0 }), gpu.empty(0)).shape)
    assert.same({ 0, 2, 3 }, gpu.solve(gpu.empty({ 0, 2, 2 }), gpu.empty({ 2, 3 })).shape)
    assert.same({ 2, 0 }, gpu.solve(A, gpu.empty({ 2, 0 })).shape)
  end)

  it("names what is wrong with its arguments", function()
    fails("takes a square matrix or a stack of them, got shape {1, 2}", gpu.solve, { { 1, 2 } }, { 1 })
    fails("takes a matrix or a stack of matrices, got shape {2}", gpu.solve, { 1, 2 }, { 1 })
    fails("cannot take shapes {2, 2} and {3}: b must have 2 rows", gpu.solve, A, { 1, 2, 3 })
    fails("For a stack of vectors, give b:unsqueeze(-1)", gpu.solve, gpu.empty({ 5, 3, 3 }), gpu.empty({ 5, 3 }))
    fails("the stacks do not broadcast", gpu.solve, gpu.empty({ 5, 3, 3 }), gpu.empty({ 4, 3, 1 }))
    fails("gpu.solve takes an array or a table, got nil", gpu.solve, A)
    fails("too many arguments", gpu.solve, A, A, A)
  end)

  it("solves large systems with no library", function()
    local source = [[
      local gpu, factors = require("gpu"), require("spec.support.algorithms.factors")
      print(factors.routines_of(factors.check_solve, "float32", 70, 2, 1))
      factors.check_solve("float32", 17, 3)
      for _, a in ipairs({gpu.array(factors.singular(20, 1), "float32"), gpu.ones({20, 20}, "float32")}) do
        print((select(2, pcall(gpu.solve, a, a)):match("is singular")))
      end]]
    assert.equal("\nis singular\nis singular\n", child.output(child.run(source, { env = { LUA_GPU_SOLVER = "off" } })))
  end)
end)

-- On a GPU, our own kernels take this stack.
describe("gpu.solve of a stack #schedules", function()
  it("is right beyond what one thread takes", function()
    factors.check_solve("float32", 17, 1, 3)
  end)
end)
