local common = require("bench.workloads.common")
local gpu = require("gpu")

local w = { 4 / 9, 1 / 9, 1 / 9, 1 / 9, 1 / 9, 1 / 36, 1 / 36, 1 / 36, 1 / 36 }

---@type bench.Workload
return {
  title = "4 steps of D2Q9 lattice Boltzmann on %d x %d",
  sizes = { small = 37, medium = 512, large = 2048 },
  data = function(n)
    local random = common.noise({ 9, n, n }, 2)
    local start = gpu.generate({ 9, n, n }, function(q, i, j)
      return w[q] * (0.9 + 0.2 * random[q][i][j])
    end)
    return { start }, { gpu.zeros({ 9, n, n }) }
  end,
  prepare = function(N, start, out)
    local omega = 1.2
    local cx, cy = { 0, 1, 0, -1, 0, 1, -1, -1, 1 }, { 0, 0, 1, 0, -1, 1, 1, -1, -1 }
    local fields = { out, gpu.empty({ 9, N, N }, "float32") }
    return function()
      local from = start
      for step = 1, 4 do
        local old, new = from, fields[step % 2 + 1]
        gpu.each({ N, N }, function(i, j)
          local f, rho, ux, uy = gpu.private(9), 0, 0, 0
          for q = 1, 9 do
            f[q] = old[q][(i - 1 - cy[q]) % N + 1][(j - 1 - cx[q]) % N + 1]
            rho, ux, uy = rho + f[q], ux + cx[q] * f[q], uy + cy[q] * f[q]
          end
          ux, uy = ux / rho, uy / rho
          for q = 1, 9 do
            local cu = 3 * (cx[q] * ux + cy[q] * uy)
            new[q][i][j] = f[q] + omega * (w[q] * rho * (1 + cu + 0.5 * cu * cu - 1.5 * (ux * ux + uy * uy)) - f[q])
          end
        end)
        from = new
      end
    end
  end,
}
