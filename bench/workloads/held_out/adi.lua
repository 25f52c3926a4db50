local common = require("bench.workloads.common")
local gpu = require("gpu")

---@type bench.Workload
return {
  title = "2 implicit steps of diffusion on %d x %d, in alternating directions",
  sizes = { small = 37, medium = 900, large = 4000 },
  dtypes = { "float64" },
  tolerance = 1e-12,
  data = function(n)
    return { common.noise({ n, n }, 42), (common.noise({ n, n }, 43) + 0.5):eval() }, { gpu.zeros({ n, n }) }
  end,
  prepare = function(n, start, rate, u)
    local upper = gpu.zeros({ n, n })
    -- Each line is a tridiagonal system, which the Thomas algorithm solves in place.
    return function()
      u:assign(start)
      for _ = 1, 2 do
        gpu.each(n, function(i)
          local c, d = 0, 0
          for j = 1, n do
            local r = rate[i][j]
            local scale = 1 / (1 + 2 * r - r * c)
            c, d = r * scale, (u[i][j] + r * d) * scale
            upper[i][j], u[i][j] = c, d
          end
          for j = n - 1, 1, -1 do
            u[i][j] = u[i][j] + upper[i][j] * u[i][j + 1]
          end
        end)
        gpu.each(n, function(j)
          local c, d = 0, 0
          for i = 1, n do
            local r = rate[i][j]
            local scale = 1 / (1 + 2 * r - r * c)
            c, d = r * scale, (u[i][j] + r * d) * scale
            upper[i][j], u[i][j] = c, d
          end
          for i = n - 1, 1, -1 do
            u[i][j] = u[i][j] + upper[i][j] * u[i + 1][j]
          end
        end)
      end
    end
  end,
}
