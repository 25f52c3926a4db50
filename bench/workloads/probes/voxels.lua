local common = require("bench.workloads.common")
local gpu = require("gpu")

local abs = math.abs

---@type bench.Workload
return {
  title = "%d x %d rays that step through 128^3 voxels",
  sizes = { small = 50, medium = 384, large = 2048 },
  outliers = 1e-3,
  data = function(n)
    local solid = common.noise({ 128, 128, 128 }, 11):map(function(v)
      return v < 0.01 and 1 or 0
    end, { dtype = "uint8" })
    return { solid }, { gpu.zeros({ n, n }) }
  end,
  prepare = function(W, solid, depth)
    local G = #solid
    return function()
      gpu.generate({ W, W }, function(i, j)
        local dx, dy = (j - 0.5) / W - 0.5, (i - 0.5) / W - 0.5
        local x, y, z, t = 65, 65, 1, 0
        local sx, sy, ax, ay = dx > 0 and 1 or -1, dy > 0 and 1 or -1, 1 / abs(dx), 1 / abs(dy)
        local tx, ty, tz = 0.37 * ax, 0.61 * ay, 0.5
        while x >= 1 and x <= G and y >= 1 and y <= G and z <= G and solid[z][y][x] == 0 do
          if tx < ty and tx < tz then
            t, x, tx = tx, x + sx, tx + ax
          elseif ty < tz then
            t, y, ty = ty, y + sy, ty + ay
          else
            t, z, tz = tz, z + 1, tz + 1
          end
        end
        return t
      end, { out = depth })
    end
  end,
}
