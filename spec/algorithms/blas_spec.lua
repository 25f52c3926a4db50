-- a:matmul by a library. cuBLAS is the emulator's, CLBlast is a light double, and CBLAS is the system's OpenBLAS.
-- spec/full/blas_spec.lua has the real CLBlast.
local child = require("spec.support.child")
local files = require("spec.support.files")

local function run(source, env)
  local prelude = 'local gpu, products = require("gpu"), require("spec.support.algorithms.products")\n'
  return child.run(prelude .. source, { env = env })
end

local function check_library(label, env)
  local result = run(("products.check_library(%q) products.check_failure()"):format(label), env)
  assert.same({ status = 0, stdout = "", stderr = "" }, result)
end

-- Prints the kernels behind a product of squares of each size.
local function kernels_for(sizes, dtype)
  return ([[
    for _, size in ipairs({%s}) do
      local a = gpu.ones({size, size}, %q)
      print(products.kernels_of(function() assert(a:matmul(a)[size][size] == size) end))
    end]]):format(sizes, dtype or "float32")
end

describe("cuBLAS #emulator", function()
  it("gets row-major matrices in the right way, on our stream", function()
    check_library("matmul (cuBLAS)", { LUA_GPU_BLAS = "cublas" })
  end)

  it("does large products of floats, unless LUA_GPU_BLAS is off or names another back end's library", function()
    assert.equal("matmul\nmatmul (cuBLAS)\n", child.output(run(kernels_for("63, 64"), { LUA_GPU_BLAS = false })))
    assert.equal("matmul\n", child.output(run(kernels_for("64"), { LUA_GPU_BLAS = "off" })))
    assert.equal("matmul\n", child.output(run(kernels_for("64"), { LUA_GPU_BLAS = "cblas" })))
    assert.equal("matmul\n", child.output(run(kernels_for("64", "int64"), { LUA_GPU_BLAS = "cublas" })))
  end)

  it("does a stack in one call, unless its matrices are small or vectors", function()
    local source = [[
      print(products.check_stacks("float32", {9, 32, 32}, {9, 32, 32}))
      print(products.check_stacks("float32", {70, 16, 16}, {70, 16, 16}))
      print(products.check_stacks("float32", {4, 1, 64}, {4, 64, 1024}))]]
    assert.equal("matmul (cuBLAS)\t1\nmatmul\t1\nmatmul\t1\n", child.output(run(source, { LUA_GPU_BLAS = false })))
  end)

  it("leaves the work to our kernel when it fails, unless it was named", function()
    for _, status in ipairs({ 3, 13 }) do
      local env = { EMULATED_GEMM_RESULT = status, LUA_GPU_BLAS = false }
      assert.equal("matmul\nmatmul\n", child.output(run(kernels_for("64, 65"), env)))
      env.LUA_GPU_BLAS = "cublas"
      assert.matches("cuBLAS could not multiply: status " .. status, run(kernels_for("2"), env).stderr, 1, true)
    end
  end)

  -- TF32 has 11 significant bits, so it makes 4096 of 4097, and 4100 of 4099.
  it("uses TF32 only in the products of float32 that allow it, on a GPU that has it", function()
    local source = [[
      local function product(dtype, options)
        return gpu.full({64, 64}, 4097, dtype):matmul(gpu.ones({64, 64}, dtype), options)
      end
      for _, device in ipairs({"cuda:1", "cuda:2"}) do
        gpu.use(device)
        local results = {product("float32", {tf32 = true}), product("float32"), product("float32", {tf32 = true}),
          product("float32", {tf32 = false}), product("float64", {tf32 = true}),
          gpu.ones({64, 64}, "float32"):matmul(gpu.full({64, 64}, 4099, "float32"), {tf32 = true})}
        for _, result in ipairs(results) do
          io.write(("%d "):format(result[3][5] / 64))
        end
      end]]
    assert.equal(
      "4096 4097 4096 4097 4097 4100 " .. "4097 4097 4097 4097 4097 4099 ",
      child.output(run(source, { EMULATED_DEVICES = "90 75", LUA_GPU_BLAS = false }))
    )
  end)

  it("gets two matrices of one half as they are, and float32 copies where it must", function()
    local source = [[
      local function show(a_dtype, b_dtype, rows)
        local a, b = gpu.full({rows, 256}, 255, a_dtype), gpu.full({256, 256}, 3, b_dtype)
        print(products.kernels_of(function() assert(a:matmul(b)[2][7] == 255 * 3 * 256) end))
      end
      show("float16", "float16", 20) show("bfloat16", "bfloat16", 8) show("float32", "float16", 20)
      show("float32", "float16", 8)
      gpu.use("cuda:2")
      show("bfloat16", "bfloat16", 20) show("float16", "float16", 20)]]
    local direct, widened = "matmul (cuBLAS)\n", "expression, matmul (cuBLAS)\n"
    local output = child.output(run(source, { EMULATED_DEVICES = "90 75", LUA_GPU_BLAS = false }))
    assert.equal(
      direct .. direct .. widened .. "matmul\n" .. widened .. direct,
      (output:gsub("expression, expression", "expression"))
    )
  end)

  it("has a handle for each device", function()
    local source = [[
      for _, device in ipairs({"cuda:1", "cuda:2", "cuda:1"}) do
        gpu.use(device)
        products.check("float32", 2, 3, 4)
      end]]
    assert.equal("", child.output(run(source, { EMULATED_DEVICES = "90 80", LUA_GPU_BLAS = "cublas" })))
  end)
end)

describe("CLBlast #nodevice #posix", function()
  local function with_library(flags, body)
    files.with_folder(function(folder)
      child.output(child.shell(("cc -shared -fPIC %s -o %s/libclblast.so.1"):format(flags, folder)))
      local path = folder .. ":" .. (os.getenv("LD_LIBRARY_PATH") or "")
      body({ LD_LIBRARY_PATH = path:gsub(":$", ""), LUA_GPU_BLAS = "clblast", LUA_GPU_DEVICE = "opencl" })
    end)
  end

  it("gets row-major matrices in the right way, and has its failure reported", function()
    with_library("-Wall -Wextra -Werror spec/support/c/fake_clblast.c -l:libOpenCL.so.1", function(env)
      check_library("matmul (CLBlast)", env)
      env.FAKE_CLBLAST_STATUS = -11
      assert.matches("CLBlast could not multiply: status -11", run(kernels_for("2"), env).stderr, 1, true)
    end)
  end)

  it("says what to install, if it is named and cannot be loaded", function()
    with_library("-x c /dev/null", function(env)
      assert.matches("cannot load CLBlast %(.*Debian: libclblast1", run(kernels_for("2"), env).stderr)
    end)
  end)
end)

describe("CBLAS #nodevice", function()
  it("gets row-major matrices in the right way", function()
    check_library("matmul (CBLAS)", { LUA_GPU_BLAS = "cblas", LUA_GPU_DEVICE = "opencl" })
  end)

  -- The loader passes over a file that is no library, and the system's OpenBLAS stands in for MKL.
  it("is also found under the name of the current MKL", function()
    files.with_folder(function(folder)
      files.write(folder .. "/libopenblas.so.0", "")
      child.output(child.shell(('ln -s "$(cc -print-file-name=libopenblas.so.0)" %s/libmkl_rt.so.3'):format(folder)))
      local env = { LD_LIBRARY_PATH = folder, LUA_GPU_BLAS = "cblas", LUA_GPU_DEVICE = "opencl" }
      assert.equal("matmul (CBLAS)\n", child.output(run(kernels_for("2"), env)))
    end)
  end)

  it("does large products on a CPU, unless it would leave cores idle", function()
    local env = { LUA_GPU_BLAS = false, LUA_GPU_DEVICE = "cpu", OPENBLAS_CORETYPE = "Sandybridge" }
    env.OPENBLAS_NUM_THREADS, env.OMP_NUM_THREADS, env.POCL_MAX_PTHREAD_COUNT = false, false, 1
    assert.equal("matmul\nmatmul (CBLAS)\n", child.output(run(kernels_for("256, 1024"), env)))
    env.OPENBLAS_NUM_THREADS, env.POCL_MAX_PTHREAD_COUNT = 1, 2
    assert.equal("matmul\n", child.output(run(kernels_for("1024"), env)))
  end)
end)

describe("LUA_GPU_BLAS #backends", function()
  it("refuses a name that it does not know", function()
    local message = "LUA_GPU_BLAS must be off, cublas, clblast or cblas, not 'on'"
    assert.matches(message, run("gpu.device()", { LUA_GPU_BLAS = "on" }).stderr, 1, true)
  end)
end)
