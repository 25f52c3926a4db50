local common = require("bench.workloads.common")
local gpu = require("gpu")

---@type bench.Workload
return {
  title = "the nearest of 32 centres for %d points of 16 numbers",
  sizes = { small = 1003, medium = 131072, large = 4194304 },
  tolerance = 0,
  outliers = 1e-4,
  data = function(n)
    return { common.noise({ n, 16 }, 6), common.noise({ 32, 16 }, 7) }, { gpu.zeros(n, "int32") }
  end,
  prepare = function(_, points, centres, labels)
    return function()
      gpu.generate(#points, function(i)
        local point, best, nearest = points[i], math.huge, 0
        for k = 1, #centres do
          local distance = 0
          for d = 1, #point do
            distance = distance + (point[d] - centres[k][d]) ^ 2
          end
          if distance < best then
            best, nearest = distance, k
          end
        end
        return nearest
      end, { out = labels })
    end
  end,
}
