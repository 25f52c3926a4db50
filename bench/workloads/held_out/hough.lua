local common = require("bench.workloads.common")
local gpu = require("gpu")

local SIDE, ANGLES, REACH = 1000, 180, 1415

---@type bench.Workload
return {
  title = "a Hough transform for lines, of %d edge points at 180 angles",
  sizes = { small = 203, medium = 60000, large = 1800000 },
  -- Rounding may send a vote to the next distance.
  tolerance = 0,
  outliers = 0.01,
  data = function(n)
    local points = common.noise({ n, 2 }, 63):map(function(v)
      return math.floor(v * SIDE)
    end, { dtype = "int32" })
    return { points }, { gpu.zeros({ ANGLES, 2 * REACH + 1 }, "int32") }
  end,
  prepare = function(_, points, votes)
    local cosines, sines = {}, {}
    for k = 1, ANGLES do
      local angle = (k - 1) * math.pi / ANGLES
      cosines[k], sines[k] = math.cos(angle), math.sin(angle)
    end
    return function()
      votes:fill(0)
      gpu.each(#points, function(p)
        local x, y = points[p][1], points[p][2]
        for k = 1, ANGLES do
          local bin = math.floor(x * cosines[k] + y * sines[k] + 0.5) + REACH + 1
          votes[k][bin] = votes[k][bin] + 1
        end
      end)
    end
  end,
}
