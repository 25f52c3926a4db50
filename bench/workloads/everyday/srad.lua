local common = require("bench.workloads.common")
local gpu = require("gpu")

local STEPS, RATE = 4, 0.125

---@type bench.Workload
return {
  title = "4 steps of speckle-reducing diffusion on %d x %d",
  sizes = { small = 70, medium = 1000, large = 5000 },
  data = function(n)
    local picture = common.noise({ n, n }, 8):map(function(v)
      return 1 + v
    end)
    return { picture }, { gpu.zeros({ n, n }) }
  end,
  prepare = function(n, picture, out)
    local conductance, spare = gpu.zeros({ n, n }), gpu.zeros({ n, n })

    ---@param image gpu.Array
    ---@param i integer
    ---@param j integer
    ---@return number north, number south, number west, number east
    local function differences(image, i, j)
      local here = image[i][j]
      local north, south = image[math.max(i - 1, 1)][j], image[math.min(i + 1, n)][j]
      local west, east = image[i][math.max(j - 1, 1)], image[i][math.min(j + 1, n)]
      return north - here, south - here, west - here, east - here
    end

    return function()
      local image = picture
      for step = 1, STEPS do
        local speckle = 0.04 / step
        gpu.generate({ n, n }, function(i, j)
          local here = image[i][j]
          local north, south, west, east = differences(image, i, j)
          local gradient = (north ^ 2 + south ^ 2 + west ^ 2 + east ^ 2) / here ^ 2
          local laplacian = (north + south + west + east) / here
          local variation = (gradient / 2 - laplacian ^ 2 / 16) / (1 + laplacian / 4) ^ 2
          local c = 1 / (1 + (variation - speckle) / (speckle * (1 + speckle)))
          return math.max(0, math.min(c, 1))
        end, { out = conductance })
        image = gpu.generate({ n, n }, function(i, j)
          local north, south, west, east = differences(image, i, j)
          local flow = conductance[i][j] * (north + west)
            + conductance[math.min(i + 1, n)][j] * south
            + conductance[i][math.min(j + 1, n)] * east
          return image[i][j] + RATE * flow
        end, { out = step % 2 == 0 and out or spare })
      end
    end
  end,
}
