local common = require("bench.workloads.common")
local gpu = require("gpu")

local RADIUS, SPACE, RANGE = 3, 2, 0.25

---@type bench.Workload
return {
  title = "a bilateral filter of 7 x 7 on %d x %d",
  sizes = { small = 50, medium = 600, large = 3000 },
  data = function(n)
    return { common.noise({ n, n }, 25) }, { gpu.zeros({ n, n }) }
  end,
  prepare = function(n, image, out)
    return function()
      gpu.generate({ n, n }, function(y, x)
        local centre = image[y][x]
        local sum, total = 0, 0
        for dy = -RADIUS, RADIUS do
          for dx = -RADIUS, RADIUS do
            local value = image[y + dy] and image[y + dy][x + dx]
            if value then
              local weight = math.exp(-(dx * dx + dy * dy) / (2 * SPACE ^ 2) - (value - centre) ^ 2 / (2 * RANGE ^ 2))
              sum = sum + weight * value
              total = total + weight
            end
          end
        end
        return sum / total
      end, { out = out })
    end
  end,
}
