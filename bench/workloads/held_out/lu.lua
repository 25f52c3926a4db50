local common = require("bench.workloads.common")
local gpu = require("gpu")

---@type bench.Workload
return {
  title = "LU factors of %d x %d, without pivoting",
  sizes = { small = 37, medium = 500, large = 1500 },
  dtypes = { "float64" },
  tolerance = 1e-12,
  data = function(n)
    local random = common.noise({ n, n }, 41)
    -- A dominant diagonal needs no pivoting.
    local a = gpu.generate({ n, n }, function(i, j)
      return random[i][j] + (i == j and n or 0)
    end)
    return { a }, { gpu.zeros({ n, n }) }
  end,
  prepare = function(n, a, lu)
    return function()
      lu:assign(a)
      for k = 1, n - 1 do
        gpu.each(n - k, function(i)
          lu[k + i][k] = lu[k + i][k] / lu[k][k]
        end)
        gpu.each({ n - k, n - k }, function(i, j)
          local row, column = k + i, k + j
          lu[row][column] = lu[row][column] - lu[row][k] * lu[k][column]
        end)
      end
    end
  end,
}
