local common = require("bench.workloads.common")
local gpu = require("gpu")

local DIFFUSION = 0.1

---@type bench.Workload
return {
  title = "5 points, %d x %d",
  sizes = { small = 50, medium = 4096, large = 8192 },
  dtypes = { "float32", "float64" },
  passes = 1,
  data = function(n)
    return common.bordered(common.uniform({ n, n }, 0, 1))
  end,
  prepare = function(_, u, out)
    local shape = out.shape
    return function()
      gpu.generate(shape, function(i, j)
        local here = u[i][j]
        if i == 1 or i == #u or j == 1 or j == #u[i] then
          return here
        end
        return here + DIFFUSION * (u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1] - 4 * here)
      end, { out = out })
    end
  end,
}
