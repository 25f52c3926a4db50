local common = require("bench.workloads.common")
local gpu = require("gpu")

local RADIUS, FARTHEST = 2, 23

---@type bench.Workload
return {
  title = "stereo matching of %d x %d bytes, with 5 x 5 blocks and 24 disparities",
  sizes = { small = 75, medium = 600, large = 3000 },
  tolerance = 0,
  data = function(n)
    local texture, grain = common.noise({ n, n + FARTHEST }, 58), common.noise({ n, n }, 59)
    local left = gpu.generate({ n, n }, function(i, j)
      return math.floor(200 * texture[i][j])
    end, { dtype = "uint8" })
    local right = gpu.generate({ n, n }, function(i, j)
      local shift = (math.floor(i / 20) + math.floor(j / 30)) % (FARTHEST + 1)
      return math.floor(200 * texture[i][j + shift] + 50 * grain[i][j])
    end, { dtype = "uint8" })
    return { left, right }, { gpu.zeros({ n, n }, "uint8") }
  end,
  prepare = function(n, left, right, disparities)
    return function()
      gpu.generate({ n, n }, function(i, j)
        if i <= RADIUS or i > n - RADIUS or j <= RADIUS + FARTHEST or j > n - RADIUS then
          return 0
        end
        local least, best = math.huge, 0
        for disparity = 0, FARTHEST do
          local cost = 0
          for y = i - RADIUS, i + RADIUS do
            for x = j - RADIUS, j + RADIUS do
              cost = cost + math.abs(left[y][x] - right[y][x - disparity])
            end
          end
          if cost < least then
            least, best = cost, disparity
          end
        end
        return best
      end, { out = disparities })
    end
  end,
}
