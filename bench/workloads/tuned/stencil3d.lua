local common = require("bench.workloads.common")
local gpu = require("gpu")

local DIFFUSION = 0.1

---@type bench.Workload
return {
  title = "7 points, %d x %d x %d",
  sizes = { small = 20, medium = 256, large = 400 },
  dtypes = { "float32", "float64" },
  passes = 1,
  data = function(n)
    return common.bordered(common.uniform({ n, n, n }, 0, 1))
  end,
  prepare = function(n, u, out)
    local shape = out.shape
    return function()
      gpu.generate(shape, function(k, i, j)
        local here = u[k][i][j]
        if k == 1 or k == n or i == 1 or i == n or j == 1 or j == n then
          return here
        end
        local around = u[k - 1][i][j]
          + u[k + 1][i][j]
          + u[k][i - 1][j]
          + u[k][i + 1][j]
          + u[k][i][j - 1]
          + u[k][i][j + 1]
        return here + DIFFUSION * (around - 6 * here)
      end, { out = out })
    end
  end,
}
