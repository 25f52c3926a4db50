local common = require("bench.workloads.common")
local gpu = require("gpu")

---@type bench.Workload
return {
  title = "positions of %d satellites, by Newton's method on Kepler's equation",
  sizes = { small = 1003, medium = 150000, large = 4000000 },
  dtypes = { "float64" },
  tolerance = 1e-10,
  data = function(n)
    local axis = (common.noise({ n }, 44) * 4 + 1):eval()
    local eccentricity = (common.noise({ n }, 45) * 0.9):eval()
    local anomaly = (common.noise({ n }, 46) * (2 * math.pi)):eval()
    return { axis, eccentricity, anomaly }, { gpu.zeros(n), gpu.zeros(n) }
  end,
  prepare = function(_, axis, eccentricity, anomaly, x, y)
    return function()
      gpu.map(function(a, e, mean)
        local angle = e < 0.8 and mean or math.pi
        for _ = 1, 30 do
          local step = (angle - e * math.sin(angle) - mean) / (1 - e * math.cos(angle))
          angle = angle - step
          if math.abs(step) < 1e-12 then
            break
          end
        end
        return a * (math.cos(angle) - e), a * math.sqrt(1 - e * e) * math.sin(angle)
      end, axis, eccentricity, anomaly, { out = { x, y } })
    end
  end,
}
