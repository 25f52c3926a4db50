local common = require("bench.workloads.common")
local gpu = require("gpu")

---@type bench.Workload
return {
  title = "the `dot` of %d elements",
  sizes = { small = 3000, medium = 2 ^ 24, large = 2 ^ 26 },
  tolerance = 2e-3,
  passes = 1,
  returns = true,
  pause = common.BLAS_PAUSE,
  target = { peer = "NumPy", speed = 1 },
  data = function(n)
    return { common.uniform(n, -0.48, 0.52), gpu.rand(n) }, { gpu.zeros(1) }
  end,
  prepare = function(_, a, b)
    return function()
      return a:dot(b)
    end
  end,
}
