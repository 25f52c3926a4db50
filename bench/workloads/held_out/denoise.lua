local common = require("bench.workloads.common")
local gpu = require("gpu")

local SEARCH, PATCH, STRENGTH = 3, 1, 0.4

---@type bench.Workload
return {
  title = "non-local means of %d x %d pixels, with 3 x 3 patches in a 7 x 7 window",
  sizes = { small = 37, medium = 500, large = 2600 },
  data = function(n)
    local grain = common.noise({ n, n }, 57)
    local image = gpu.generate({ n, n }, function(i, j)
      return 0.4 + 0.3 * math.sin(i / 9) * math.cos(j / 13) + 0.2 * grain[i][j]
    end)
    return { image }, { gpu.zeros({ n, n }) }
  end,
  prepare = function(n, image, out)
    local function pixel(i, j)
      return image[math.min(math.max(i, 1), n)][math.min(math.max(j, 1), n)]
    end
    return function()
      gpu.generate({ n, n }, function(i, j)
        local sum, weights = 0, 0
        for y = i - SEARCH, i + SEARCH do
          for x = j - SEARCH, j + SEARCH do
            local difference = 0
            for dy = -PATCH, PATCH do
              for dx = -PATCH, PATCH do
                difference = difference + (pixel(i + dy, j + dx) - pixel(y + dy, x + dx)) ^ 2
              end
            end
            local weight = math.exp(-difference / STRENGTH ^ 2)
            sum, weights = sum + weight * pixel(y, x), weights + weight
          end
        end
        return sum / weights
      end, { out = out })
    end
  end,
}
