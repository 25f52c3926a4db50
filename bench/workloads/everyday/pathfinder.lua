local common = require("bench.workloads.common")
local gpu = require("gpu")

local ROWS = 100

---@type bench.Workload
return {
  title = "the cheapest paths down 100 rows of %d cells",
  sizes = { small = 250, medium = 150000, large = 2000000 },
  tolerance = 0,
  data = function(n)
    local costs = common.noise({ ROWS, n }, 9):map(function(v)
      return math.floor(v * 10)
    end, { dtype = "int32" })
    return { costs }, { gpu.zeros(n, "int32") }
  end,
  prepare = function(n, costs, out)
    return function()
      local best = costs[1]
      for row = 2, ROWS do
        best = gpu.generate(n, function(j)
          local above = best[j]
          return costs[row][j] + math.min(best[j - 1] or above, above, best[j + 1] or above)
        end, { dtype = "int32" })
      end
      out:assign(best)
    end
  end,
}
