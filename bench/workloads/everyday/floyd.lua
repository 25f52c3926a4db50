local common = require("bench.workloads.common")
local gpu = require("gpu")

---@type bench.Workload
return {
  title = "all shortest paths among %d nodes, by Floyd-Warshall",
  sizes = { small = 50, medium = 420, large = 1200 },
  tolerance = 0,
  data = function(n)
    local noise = common.noise({ n, n }, 5)
    local weights = gpu.generate({ n, n }, function(i, j)
      return i == j and 0 or 1 + math.floor(noise[i][j] * 1024)
    end, { dtype = "int32" })
    return { weights }, { gpu.zeros({ n, n }, "int32") }
  end,
  prepare = function(n, weights, distance)
    return function()
      distance:assign(weights)
      for k = 1, n do
        gpu.each({ n, n }, function(i, j)
          local through = distance[i][k] + distance[k][j]
          if through < distance[i][j] then
            distance[i][j] = through
          end
        end)
      end
    end
  end,
}
