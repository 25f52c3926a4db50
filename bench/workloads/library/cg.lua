local common = require("bench.workloads.common")
local gpu = require("gpu")
local poisson = require("bench.poisson")

---@type bench.Workload
return {
  title = "`gpu.cg` on Poisson's equation, %d x %d, for a tenth as many iterations as a side",
  sizes = { small = 48, medium = 1024 },
  dtypes = { "float64" },
  tolerance = 1e-6,
  returns = true,
  pause = common.BLAS_PAUSE,
  target = { peer = "NumPy", speed = 2 },
  -- At every iteration, the residual is orthogonal to the estimate.
  check = function(inputs, results)
    local b, x = inputs[1]:reshape(inputs[1].count), results[1]:reshape(results[1].count)
    assert(math.abs(poisson(#inputs[1]):matmul(x):dot(x) / b:dot(x) - 1) < 1e-6, "the estimate is wrong")
  end,
  data = function(n)
    return { gpu.ones({ n, n }) }, { gpu.zeros({ n, n }) }
  end,
  prepare = function(n, b)
    local A, iterations = poisson(n), math.floor(n / 10)
    return function()
      local _, info = gpu.cg(A, b, { tolerance = 0, max_iterations = iterations })
      assert(info.iterations == iterations, info.message)
      return info.estimate
    end
  end,
}
