local common = require("bench.workloads.common")
local gpu = require("gpu")

local neighbours = {
  { dx = 0, dy = -1, flag = 1 },
  { dx = 1, dy = -1, flag = 2 },
  { dx = 1, dy = 0, flag = 4 },
  { dx = 1, dy = 1, flag = 8 },
  { dx = 0, dy = 1, flag = 16 },
  { dx = -1, dy = 1, flag = 32 },
  { dx = -1, dy = 0, flag = 64 },
  { dx = -1, dy = -1, flag = 128 },
}

---@type bench.Workload
return {
  title = "which neighbours share each tile's terrain, on a map of %d x %d",
  sizes = { small = 90, medium = 4000, large = 14000 },
  tolerance = 0,
  data = function(n)
    local terrain = common.noise({ n, n }, 36):map(function(v)
      return math.floor(v * 3)
    end, { dtype = "uint8" })
    return { terrain }, { gpu.zeros({ n, n }, "uint8") }
  end,
  prepare = function(n, terrain, masks)
    return function()
      gpu.generate({ n, n }, function(y, x)
        local mask = 0
        for _, neighbour in ipairs(neighbours) do
          local nx, ny = x + neighbour.dx, y + neighbour.dy
          if nx >= 1 and nx <= n and ny >= 1 and ny <= n and terrain[ny][nx] == terrain[y][x] then
            mask = mask + neighbour.flag
          end
        end
        return mask
      end, { out = masks })
    end
  end,
}
