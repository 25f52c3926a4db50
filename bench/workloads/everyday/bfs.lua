local common = require("bench.workloads.common")
local gpu = require("gpu")

---@type bench.Workload
return {
  title = "the levels of a breadth-first search over %d nodes",
  sizes = { small = 1000, medium = 250000, large = 6000000 },
  tolerance = 0,
  data = function(n)
    local noise = common.noise({ n }, 10)
    -- The edges of node v are first[v] to first[v + 1] - 1.
    local first = gpu
      .generate(n + 1, function(v)
        return v == 1 and 1 or 2 + math.floor(noise[v - 1] * 8)
      end)
      :cumsum()
    local targets = gpu.generate(first[n + 1] - 1, function(edge)
      local a = edge * 7919 % 9999991
      return (a * a % 9999991 + edge) % n + 1
    end, { dtype = "int32" })
    return { first:astype("int32"), targets }, { gpu.zeros(n, "int32") }
  end,
  prepare = function(n, first, targets, level)
    local grew = gpu.zeros(1, "int32")
    return function()
      level:fill(-1)
      level[1] = 0
      local depth = 0
      repeat
        grew:fill(0)
        -- Nodes that race to mark a neighbour all store the same level.
        gpu.each(n, function(v)
          if level[v] == depth then
            for edge = first[v], first[v + 1] - 1 do
              local neighbour = targets[edge]
              if level[neighbour] == -1 then
                level[neighbour] = depth + 1
                grew[1] = 1
              end
            end
          end
        end, { races = "allow" })
        depth = depth + 1
      until grew[1] == 0
    end
  end,
}
