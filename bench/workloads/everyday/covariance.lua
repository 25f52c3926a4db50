local common = require("bench.workloads.common")
local gpu = require("gpu")

---@type bench.Workload
return {
  title = "the covariance of %d variables over %d samples",
  sizes = { small = 60, medium = 450, large = 1300 },
  dtypes = { "float64" },
  tolerance = 1e-10,
  data = function(n)
    return { common.noise({ n, n }, 4) }, { gpu.zeros({ n, n }) }
  end,
  prepare = function(n, samples, cov)
    return function()
      local mean = gpu.generate(n, function(j)
        local sum = 0
        for k = 1, n do
          sum = sum + samples[k][j]
        end
        return sum / n
      end)
      local centred = gpu.generate({ n, n }, function(k, j)
        return samples[k][j] - mean[j]
      end)
      gpu.each({ n, n }, function(i, j)
        if j >= i then
          local sum = 0
          for k = 1, n do
            sum = sum + centred[k][i] * centred[k][j]
          end
          cov[i][j] = sum / (n - 1)
          cov[j][i] = sum / (n - 1)
        end
      end)
    end
  end,
}
