local common = require("bench.workloads.common")
local gpu = require("gpu")
local matmul = require("examples.kernels.matmul")

---@type bench.Workload
return {
  title = "the product of two %d x %d matrices, in tiles of shared memory",
  sizes = { small = 24, medium = 512, large = 4096 },
  returns = true,
  data = function(n)
    return { common.uniform({ n, n }, -1, 1), common.uniform({ n, n }, -1, 1) }, { gpu.zeros({ n, n }) }
  end,
  prepare = function(_, a, b)
    return function()
      return matmul(a, b)
    end
  end,
}
