local common = require("bench.workloads.common")
local gpu = require("gpu")

---@type bench.Workload
return {
  title = "a matrix of %d x %d and its transpose, each times a vector",
  sizes = { small = 90, medium = 2000, large = 9000 },
  dtypes = { "float64" },
  tolerance = 1e-10,
  data = function(n)
    return { common.noise({ n, n }, 1), common.noise({ n }, 2), common.noise({ n }, 3) }, { gpu.zeros(n), gpu.zeros(n) }
  end,
  prepare = function(n, a, x, y, by_row, by_column)
    return function()
      by_row:fill(0)
      by_column:fill(0)
      gpu.each(n, function(i)
        for j = 1, n do
          by_row[i] = by_row[i] + a[i][j] * x[j]
        end
      end)
      gpu.each(n, function(j)
        for i = 1, n do
          by_column[j] = by_column[j] + a[i][j] * y[i]
        end
      end)
    end
  end,
}
