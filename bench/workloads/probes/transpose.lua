local common = require("bench.workloads.common")
local gpu = require("gpu")

---@type bench.Workload
return {
  title = "a transposed copy of %d x %d",
  sizes = { small = 80, medium = 3000, large = 8000 },
  tolerance = 0,
  data = function(n)
    return { common.noise({ n, n }, 9) }, { gpu.zeros({ n, n }) }
  end,
  prepare = function(n, a, out)
    return function()
      gpu.generate({ n, n }, function(i, j)
        return a[j][i]
      end, { out = out })
    end
  end,
}
