local common = require("bench.workloads.common")
local gpu = require("gpu")

---@type bench.Workload
return {
  title = "16 generations of Life on a torus of %d x %d",
  sizes = { small = 75, medium = 2048, large = 8192 },
  tolerance = 0,
  data = function(n)
    local start = common.noise({ n, n }, 1):map(function(v)
      return v < 0.35 and 1 or 0
    end, { dtype = "uint8" })
    return { start }, { gpu.zeros({ n, n }, "uint8") }
  end,
  prepare = function(N, start, out)
    local boards = { out, gpu.empty({ N, N }, "uint8") }
    return function()
      local cells = start
      for step = 1, 16 do
        local old = cells
        cells = gpu.generate({ N, N }, function(i, j)
          local n = -old[i][j]
          for di = -1, 1 do
            for dj = -1, 1 do
              n = n + old[(i + di - 1) % N + 1][(j + dj - 1) % N + 1]
            end
          end
          return (n == 3 or n == 2 and old[i][j] == 1) and 1 or 0
        end, { out = boards[step % 2 + 1] })
      end
    end
  end,
}
