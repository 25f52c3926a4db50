local common = require("bench.workloads.common")
local gpu = require("gpu")

local alpha, beta = 1.5, 0.75

---@type bench.Workload
return {
  title = "a scaled product of %d x %d matrices, with an inner loop",
  sizes = { small = 70, medium = 500, large = 1500 },
  data = function(n)
    return { common.noise({ n, n }, 1), common.noise({ n, n }, 2), common.noise({ n, n }, 3) }, { gpu.zeros({ n, n }) }
  end,
  prepare = function(n, a, b, c, out)
    return function()
      gpu.generate({ n, n }, function(i, j)
        local sum = 0
        for k = 1, n do
          sum = sum + a[i][k] * b[k][j]
        end
        return alpha * sum + beta * c[i][j]
      end, { out = out })
    end
  end,
}
