-- The real CLBlast, whose kernels take long to build.
local child = require("spec.support.child")

describe("the real CLBlast #nodevice", function()
  it("multiplies every layout, by its direct kernel and its padded one", function()
    local source = [[
      local gpu, products = require("gpu"), require("spec.support.algorithms.products")
      products.check_library("matmul (CLBlast)")
      products.check_failure()
      local a, b = products.matrix(1030, 1010, 1), products.matrix(1010, 1001, 2)
      local exact = gpu.array(a, "int64"):matmul(b)
      local left = products.lay_out(a, "float32", products.LAYOUTS[4])
      print(left:matmul(products.lay_out(b, "float32", products.LAYOUTS[3])):eq(exact):all())]]
    local env = { LUA_GPU_BLAS = "clblast", LUA_GPU_DEVICE = "opencl" }
    assert.equal("true\n", child.output(child.run(source, { env = env, timeout = 1200 })))
  end)
end)
