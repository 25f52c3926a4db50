local common = require("bench.workloads.common")
local gpu = require("gpu")

---@type bench.Workload
return {
  title = "a tridiagonal system along each row of %d x %d",
  sizes = { small = 75, medium = 1100, large = 5000 },
  dtypes = { "float64" },
  tolerance = 1e-10,
  data = function(n)
    local diagonal = common.noise({ n, n }, 6):map(function(v)
      return 2.5 + v
    end)
    return { diagonal, common.noise({ n, n }, 7) }, { gpu.zeros({ n, n }) }
  end,
  prepare = function(n, diagonal, rhs, solution)
    local below, above = -1.25, -0.75
    local factors = gpu.zeros({ n, n })
    return function()
      gpu.each(n, function(i)
        local b, d, c, x = diagonal[i], rhs[i], factors[i], solution[i]
        c[1] = above / b[1]
        x[1] = d[1] / b[1]
        for j = 2, n do
          local pivot = b[j] - below * c[j - 1]
          c[j] = above / pivot
          x[j] = (d[j] - below * x[j - 1]) / pivot
        end
        for j = n - 1, 1, -1 do
          x[j] = x[j] - c[j] * x[j + 1]
        end
      end)
    end
  end,
}
