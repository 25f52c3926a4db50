-- What goes through LAPACK or cuSOLVER. LAPACK is the system's, and cuSOLVER the emulator's.
local child = require("spec.support.child")
local declarations = require("spec.support.declarations")
local doubles = require("spec.support.doubles")
local factors = require("spec.support.algorithms.factors")
local fails = require("spec.support.fails")
local files = require("spec.support.files")
local gpu = require("gpu")
local host = require("spec.support.host")

local function float32(values)
  return gpu.array(values, "float32")
end

local function expect(expected, actual)
  factors.expect(expected, actual:totable(), actual.dtype)
end

local function run(source, env)
  local prelude = 'local gpu, factors = require("gpu"), require("spec.support.algorithms.factors")\n'
  return child.run(prelude .. source, { env = env })
end

local function refusal(source, env)
  return run(source, env).stderr
end

local FACTORIZATIONS = { gpu.cholesky, gpu.qr, gpu.svd, gpu.eigh }

describe("a factorization #backends #posix", function()
  for _, dtype in ipairs({ "float32", "float64" }) do
    it("meets its definition in " .. doubles.tagged(dtype), function()
      factors.check_all(dtype)
    end)
  end

  it("has NumPy's conventions", function()
    expect({ { 2, 0 }, { 1, 3 } }, gpu.cholesky({ { 4, 2 }, { 2, 10 } }))
    local q, r = gpu.qr({ { 3, 1 }, { 4, 3 }, { 0, 0 } })
    expect({ { -0.6, -0.8 }, { -0.8, 0.6 }, { 0, 0 } }, q)
    expect({ { -5, -3 }, { 0, 1 } }, r)
    expect({ 5, 3 }, gpu.svd({ { 3, 2, 2 }, { 2, 3, -2 } }, { compute_uv = false }))
    local w, v = gpu.eigh(gpu.array({ { 5, 0, 0 }, { 0, -1, 0 }, { 0, 0, 2 } }, "int32"))
    expect({ -1, 2, 5 }, w)
    expect({ { 0, 0, 1 }, { 1, 0, 0 }, { 0, 1, 0 } }, v:abs())
  end)

  it("takes a long, thin matrix either way round", function()
    factors.check_svd("float32", 1100, 3)
    factors.check_svd("float32", 2, 1100)
  end)

  it("keeps the dimensions of a stack, even an empty one", function()
    local function shapes(fn, shape, options)
      local a = gpu.zeros(shape, "float32")
      local results = { fn(a.count > 0 and fn == gpu.cholesky and a + gpu.eye(3, "float32") or a, options) }
      for index, result in ipairs(results) do
        results[index] = table.concat(result.shape, "x")
      end
      return table.concat(results, " ")
    end
    assert.equal("2x1x4x3 2x1x3 2x1x3x3", shapes(gpu.svd, { 2, 1, 4, 3 }))
    assert.equal("0x4x3 0x3 0x3x3", shapes(gpu.svd, { 0, 4, 3 }))
    assert.equal("2x1x3x3 2x1x3x4", shapes(gpu.qr, { 2, 1, 3, 4 }))
    assert.equal("4x0 0x0", shapes(gpu.qr, { 4, 0 }))
    assert.equal("2x1x3 2x1x3x3", shapes(gpu.eigh, { 2, 1, 3, 3 }))
    assert.equal("0 0x0", shapes(gpu.eigh, { 0, 0 }))
    assert.equal("2x1x3x3", shapes(gpu.cholesky, { 2, 1, 3, 3 }))
    assert.equal("2x0x0", shapes(gpu.cholesky, { 2, 0, 0 }))
    expect({ { 1, 0 }, { 0, 1 } }, (gpu.qr(gpu.empty({ 2, 0 }), { mode = "complete" })))
    expect({ { 1, 0 }, { 0, 1 } }, select(3, gpu.svd(gpu.empty({ 0, 2 }), { full_matrices = true })))
  end)

  it("leaves its argument as it is, and keeps no temporary", function()
    for _, fn in ipairs(FACTORIZATIONS) do
      local a = float32({ { 2, 1 }, { 1, 2 } })
      host.collect()
      collectgarbage("stop")
      local before = gpu.stats().bytes_live
      for _, result in ipairs({ fn(a) }) do
        result:free()
      end
      local after = gpu.stats().bytes_live
      collectgarbage("restart")
      assert.same({ before, { { 2, 1 }, { 1, 2 } } }, { after, a:totable() })
    end
  end)

  it("refuses what is not finite, given or found", function()
    for _, fn in ipairs(FACTORIZATIONS) do
      for _, wrong in ipairs({ 0 / 0, -math.huge }) do
        local stack = float32({ { { 2, 1 }, { 1, 2 } }, { { 2, wrong }, { 1, 2 } } })
        fails("matrix [2] of the stack has an element that is NaN or infinite", fn, stack)
      end
    end
    for _, fn in ipairs({ gpu.qr, gpu.svd, gpu.eigh }) do
      fails("the result is too large for float32", fn, gpu.full({ 3, 3 }, 3e38, "float32"))
    end
  end)

  it("refuses a matrix that is not symmetric, but allows for rounding", function()
    for _, fn in ipairs({ gpu.cholesky, gpu.eigh }) do
      fails("the matrix is not symmetric", fn, float32({ { 4, 0 }, { 1, 4 } }))
      fails("the matrix is not symmetric", fn, float32({ { 4e-20, 1e-20 }, { 0, 4e-20 } }))
      fails("takes a square matrix or a stack of them, got shape {1, 2}", fn, { { 1, 2 } })
    end
    expect({ { 2, 0 }, { 0, 3 } }, gpu.cholesky(float32({ { 4, 1e-6 }, { -1e-6, 9 } })))
    expect({ 0, 4 }, (gpu.eigh(float32({ { 4, 1e-6 }, { -1e-6, 0 } }))))
  end)

  it("refuses a matrix that is not positive definite", function()
    local message = "gpu.cholesky: matrix [2] of the stack is not positive definite, as its first 2 x 2 elements show"
    fails(message, gpu.cholesky, float32({ { { 2, 1 }, { 1, 2 } }, { { 1, 2 }, { 2, 1 } } }))
    fails("not positive definite", gpu.cholesky, gpu.zeros({ 2, 2 }, "float32"))
  end)

  it("refuses sizes past 32 bits before it takes any memory", function()
    local function lazy(rows, columns)
      return gpu.generate({ rows, columns }, math.max, { lazy = true, dtype = "float32" })
    end
    for _, fn in ipairs(FACTORIZATIONS) do
      fails("too large for LAPACK and cuSOLVER", fn, lazy(46341, 46341))
    end
    fails("32 bits", gpu.eigh, lazy(32767, 32767))
    fails("32 bits", gpu.svd, lazy(23170, 23170))
    fails("32 bits", gpu.svd, lazy(1, 46341), { full_matrices = true })
    fails("32 bits", gpu.qr, lazy(46341, 1), { mode = "complete" })
    fails("32 bits", gpu.lstsq, lazy(2 ^ 31, 1), lazy(2 ^ 31, 1))
  end)

  it("names a wrong option", function()
    local a = float32({ { 1 } })
    fails("unknown option 'full' for gpu.svd", gpu.svd, a, { full = true })
    fails("the option 'upper' must be true or false, got 1", gpu.cholesky, a, { upper = 1 })
    fails([['mode' must be "reduced", "complete" or "r"]], gpu.qr, a, { mode = "raw" })
    fails("'rcond' must be a finite number from 0 up", gpu.lstsq, a, a, { rcond = -1 })
  end)
end)

describe("gpu.lstsq #backends #posix", function()
  it("fits a line, and gives the squared error, the rank and the singular values", function()
    local x, residuals, rank, s = gpu.lstsq(float32({ { -1, 1 }, { 0, 1 }, { 1, 1 } }), { 1, 2, 6 })
    assert.same({ "float32", "float32", 2, "float32" }, { x.dtype, residuals.dtype, rank, s.dtype })
    expect({ 2.5, 3 }, x)
    expect({ 1.5 }, residuals)
    expect({ math.sqrt(3), math.sqrt(2) }, s)
  end)

  it("gives the shortest solution where there are many", function()
    expect({ 1, 2, 2 }, (gpu.lstsq(float32({ { 1, 2, 2 } }), { 9 })))
    local x, _, rank = gpu.lstsq(float32({ { 1, 2, 3 }, { 4, 5, 6 }, { 7, 8, 9 } }) / 10, { 0.6, 1.5, 2.4 })
    expect({ 1, 1, 1 }, x)
    assert.equal(2, rank)
    expect({ 0, 0 }, (gpu.lstsq(gpu.zeros({ 3, 2 }, "float32"), { 1, 2, 3 })))
  end)

  it("drops the singular values up to rcond", function()
    local a = float32({ { 1, 0 }, { 0, 2 ^ -10 } })
    expect({ 1, 1024 }, (gpu.lstsq(a, { 1, 1 })))
    expect({ 1, 0 }, (gpu.lstsq(a, { 1, 1 }, { rcond = 0.01 })))
  end)

  it("keeps the small terms of a long fit in float32 #doubles", function()
    local a = factors.generate(3000, 3, function(i, j)
      return (i % 200) ^ (j - 1)
    end)
    local x, _, rank = gpu.lstsq(float32(a), float32(a):matmul({ 3, -2, 1 }))
    expect({ 3, -2, 1 }, x)
    assert.equal(3, rank)
  end)

  it("broadcasts stacks, with several right-hand sides", function()
    local a = float32({ { { 1, 0 }, { 0, 2 }, { 0, 0 } }, { { 1, 1 }, { 0, 0 }, { 0, 0 } } })
    local x, residuals, ranks = gpu.lstsq(a, { { 2, 4 }, { 2, 0 }, { 1, 3 } })
    expect({ { { 2, 4 }, { 1, 0 } }, { { 1, 2 }, { 1, 2 } } }, x)
    expect({ { 1, 9 }, { 5, 9 } }, residuals)
    assert.same({ 2, 1 }, ranks:totable())
    expect({ 1, 5 }, (select(2, gpu.lstsq(a, { 2, 2, 1 }))))
    expect({ { { 2 }, { 1 } } }, (gpu.lstsq(a[1], { { { 2 }, { 2 }, { 1 } } })))
  end)

  it("takes empty sizes", function()
    local x, residuals, rank = gpu.lstsq(gpu.empty({ 2, 0 }, "float32"), { 3, 4 })
    assert.same({ {}, { 25 }, 0 }, { x:totable(), residuals:totable(), rank })
    assert.same({ 0, 0 }, gpu.lstsq(gpu.empty({ 0, 2 }, "float32"), gpu.empty(0, "float32")):totable())
    assert.same({ 1, 0 }, gpu.lstsq(float32({ { 1 } }), gpu.empty({ 1, 0 }, "float32")).shape)
    assert.same({ 0, 3 }, gpu.lstsq(gpu.empty({ 0, 2, 3 }, "float32"), { 1, 2 }).shape)
  end)

  it("refuses what is not finite", function()
    fails("b has an element that is NaN or infinite", gpu.lstsq, float32({ { 1 } }), { 0 / 0 })
    fails("the matrix has an element that is NaN or infinite", gpu.lstsq, float32({ { math.huge } }), { 1 })
    fails("too large for float32", gpu.lstsq, float32({ { 1e-30 } }), float32({ 1e30 }))
  end)
end)

describe("cuSOLVER #emulator #posix", function()
  local ONLY = { LUA_GPU_SOLVER = "cusolver", LUA_GPU_LAPACK = "/no/lapack" }

  it("gets column-major matrices in the right way, on our stream", function()
    local source = [[
      print(factors.routines_of(factors.check_all, "float32"))
      factors.check_all("float64")
      print(select(2, pcall(gpu.cholesky, {{{1}}, {{-1}}})):match("matrix.*definite"))
      print(select(2, pcall(gpu.solve, {{{1}}, {{0}}}, {1})):match("matrix.*singular"))]]
    local routines = ("geqrf, gesvd, getrf, getrs, orgqr, potrf, syevd"):gsub("%w+", "%0 (cuSOLVER)")
    local refusals = "matrix [2] of the stack is not positive definite\nmatrix [2] of the stack is singular\n"
    assert.same({ status = 0, stdout = routines .. "\n" .. refusals, stderr = "" }, run(source, ONLY))
  end)

  local BY_SIZE = [[
    for _, n in ipairs({127, 128}) do
      print(factors.routines_of(function() assert(gpu.cholesky(4 * gpu.eye(n, "float32"))[n][n] == 2) end))
    end]]

  it("takes large matrices, and stands in for LAPACK as that does for it", function()
    for expected, env in pairs({
      ["LAPACK cuSOLVER"] = {},
      ["cuSOLVER cuSOLVER"] = { LUA_GPU_LAPACK = "/no/lapack" },
      ["LAPACK LAPACK"] = { LUA_GPU_CUSOLVER = "/no/cusolver" },
      ["LAPACK  LAPACK"] = { LUA_GPU_SOLVER = "lapack" },
      ["LAPACK   LAPACK"] = { EMULATED_SOLVER_WORKSPACE = -5 },
    }) do
      assert.equal(expected:gsub("(%w+) *", "potrf (%1)\n"), child.output(run(BY_SIZE, env)))
    end
  end)

  it("has its absence, its failure and a lack of convergence reported", function()
    local env = { LUA_GPU_SOLVER = "cusolver", LUA_GPU_CUSOLVER = "/no/cusolver" }
    assert.matches("cannot load cuSOLVER %(.*LUA_GPU_CUSOLVER", refusal("gpu.solve({{1}}, {1})", env))
    env = { LUA_GPU_SOLVER = "cusolver", EMULATED_SOLVER_RESULT = 7 }
    assert.matches("cuSOLVER could not factor a matrix: status 7", refusal("gpu.qr({{1}})", env))
    env = { LUA_GPU_SOLVER = "cusolver", EMULATED_SOLVER_INFO = 1 }
    assert.matches("gpu.svd: the iteration did not converge for the matrix", refusal("gpu.svd({{1}})", env))
    assert.matches("gpu.eigh: the iteration did not converge", refusal("gpu.eigh({{1}})", env))
  end)
end)

describe("LAPACK #nodevice #posix", function()
  -- Its xerbla ends the process, where that of OpenBLAS only prints.
  it("may be the reference library", function()
    local path = child.output(child.shell("ls /usr/lib/*/lapack/liblapack.so.3")):match("[^\n]+")
    local result =
      run('factors.check_all("float32") print("done")', { LUA_GPU_LAPACK = path, LUA_GPU_DEVICE = "native" })
    assert.same({ status = 0, stdout = "done\n", stderr = "" }, result)
  end)

  it("says what to install if it is missing, and solve goes on without it", function()
    files.with_folder(function(folder)
      child.output(child.shell(("cc -shared -fPIC -x c /dev/null -o %s/libopenblas.so.0"):format(folder)))
      child.output(child.shell(("cp %s/libopenblas.so.0 %s/liblapack.so.3"):format(folder, folder)))
      local env = { LD_LIBRARY_PATH = folder, LUA_GPU_DEVICE = "native" }
      local result = run('factors.check_solve("float32", 17, 1) print("solved") gpu.qr({{1}})', env)
      assert.equal("solved\n", result.stdout)
      assert.matches("cannot load LAPACK %(.*Debian: libopenblas0", result.stderr)
    end)
  end)

  it("is refused if it has 64-bit integers", function()
    files.with_folder(function(folder)
      local source = "void ilaver_(long long *a, long long *b, long long *c) { *a = *b = *c = 3; }"
      for name in ("getrf getrs potrf geqrf orgqr gesdd syevd"):gmatch("%w+") do
        source = source .. ("void s%s_(void) {} void d%s_(void) {}"):format(name, name)
      end
      files.write(folder .. "/wide.c", source)
      child.output(child.shell(("cc -shared -fPIC %s/wide.c -o %s/wide.so"):format(folder, folder)))
      local env = { LUA_GPU_LAPACK = folder .. "/wide.so", LUA_GPU_DEVICE = "native" }
      assert.matches("built for 64%-bit integers", refusal("gpu.qr(gpu.eye(1, 'float32'))", env))
    end)
  end)

  it("follows LUA_GPU_SOLVER", function()
    local env = { LUA_GPU_SOLVER = "off", LUA_GPU_DEVICE = "native" }
    assert.matches("needs LAPACK or cuSOLVER, and LUA_GPU_SOLVER is off", refusal("gpu.qr(gpu.eye(1, 'float32'))", env))
    env.LUA_GPU_SOLVER = "on"
    assert.matches("LUA_GPU_SOLVER must be off, lapack or cusolver, not 'on'", refusal("gpu.device()", env))
  end)
end)

describe("our declarations #toolkit #nodevice #posix", function()
  for api, count in pairs({ lapack = 15, cusolver = 34 }) do
    it("of " .. api .. " agree with the vendor's header", function()
      assert.same({ {}, count }, { declarations.check(api, files.read(("src/driver/dense/%s_api.h"):format(api))) })
    end)
  end
end)
