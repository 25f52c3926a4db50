local common = require("bench.workloads.common")
local gpu = require("gpu")

---@type bench.Workload
return {
  title = "the `sum` of %d elements",
  sizes = { small = 3000, medium = 2 ^ 24, large = 2 ^ 26 },
  dtypes = { "float32", "float64" },
  tolerance = 1e-3,
  passes = 1,
  returns = true,
  target = { peer = "NumPy", speed = 1 },
  data = function(n)
    return { common.uniform(n, -0.48, 0.52) }, { gpu.zeros(1) }
  end,
  prepare = function(_, values)
    return function()
      return values:sum()
    end
  end,
}
