local common = require("bench.workloads.common")
local gpu = require("gpu")

local CLUSTERS, DIMENSIONS = 20, 6

---@type bench.Workload
return {
  title = "the centres of 20 clusters of %d labelled points",
  sizes = { small = 1500, medium = 2500000, large = 25000000 },
  tolerance = 1e-3,
  data = function(n)
    local labels = common.noise({ n }, 15):map(function(v)
      return 1 + math.floor(v * CLUSTERS)
    end, { dtype = "int32" })
    local noise = common.noise({ n, DIMENSIONS }, 16)
    local points = gpu.generate({ n, DIMENSIONS }, function(i, d)
      return noise[i][d] * (labels[i] + d)
    end)
    return { points, labels }, { gpu.zeros({ CLUSTERS, DIMENSIONS }), gpu.zeros(CLUSTERS, "int32") }
  end,
  prepare = function(n, points, labels, centres, counts)
    return function()
      local sums = gpu.zeros({ CLUSTERS, DIMENSIONS })
      counts:fill(0)
      gpu.each(n, function(i)
        local c = labels[i]
        counts[c] = counts[c] + 1
        for d = 1, DIMENSIONS do
          sums[c][d] = sums[c][d] + points[i][d]
        end
      end)
      gpu.generate({ CLUSTERS, DIMENSIONS }, function(c, d)
        return sums[c][d] / math.max(counts[c], 1)
      end, { out = centres })
    end
  end,
}
