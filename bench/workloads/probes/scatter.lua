local common = require("bench.workloads.common")
local gpu = require("gpu")

local floor = math.floor

---@type bench.Workload
return {
  title = "cloud-in-cell scatter of %d particles onto 256 x 256 nodes",
  sizes = { small = 5003, medium = 1048576, large = 16777216 },
  data = function(n)
    return { common.noise({ n }, 3), common.noise({ n }, 4), common.noise({ n }, 5) }, { gpu.zeros({ 256, 256 }) }
  end,
  prepare = function(_, x, y, mass, grid)
    local G = #grid
    return function()
      grid:fill(0)
      gpu.each(#x, function(p)
        local gx, gy, m = x[p] * (G - 1), y[p] * (G - 1), mass[p]
        local j, i = floor(gx), floor(gy)
        local u, v = gx - j, gy - i
        gpu.atomic_add(grid[i + 1], j + 1, m * (1 - u) * (1 - v))
        gpu.atomic_add(grid[i + 1], j + 2, m * u * (1 - v))
        gpu.atomic_add(grid[i + 2], j + 1, m * (1 - u) * v)
        gpu.atomic_add(grid[i + 2], j + 2, m * u * v)
      end)
    end
  end,
}
