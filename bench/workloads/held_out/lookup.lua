local common = require("bench.workloads.common")
local gpu = require("gpu")

local KNOTS = 50000

---@type bench.Workload
return {
  title = "%d look-ups in an uneven table, by bisection and interpolation",
  sizes = { small = 1003, medium = 300000, large = 9000000 },
  data = function(n)
    local jitter = common.noise({ KNOTS }, 52)
    local keys = gpu.generate(KNOTS, function(k)
      return ((k + 0.5 * jitter[k]) / (KNOTS + 100)) ^ 2
    end)
    return { keys, common.noise({ KNOTS }, 53), common.noise({ n }, 54) }, { gpu.zeros(n) }
  end,
  prepare = function(_, keys, values, queries, out)
    return function()
      gpu.map(function(x)
        local low, high = 1, #keys
        if x <= keys[low] then
          return values[low]
        elseif x >= keys[high] then
          return values[high]
        end
        while high - low > 1 do
          local middle = math.floor((low + high) / 2)
          if keys[middle] <= x then
            low = middle
          else
            high = middle
          end
        end
        local t = (x - keys[low]) / (keys[high] - keys[low])
        return values[low] + t * (values[high] - values[low])
      end, queries, { out = out })
    end
  end,
}
