local common = require("bench.workloads.common")
local gpu = require("gpu")

local floor, min, max = math.floor, math.min, math.max

---@type bench.Workload
return {
  title = "a 3 x 3 median, by insertion, of %d x %d bytes",
  sizes = { small = 75, medium = 768, large = 4096 },
  tolerance = 0,
  data = function(n)
    local image = common.noise({ n, n }, 10):map(function(v)
      return floor(v * 256)
    end, { dtype = "uint8" })
    return { image }, { gpu.zeros({ n, n }, "uint8") }
  end,
  prepare = function(N, image, out)
    return function()
      gpu.generate({ N, N }, function(i, j)
        local window, count = gpu.private(9, "uint8"), 0
        for di = -1, 1 do
          for dj = -1, 1 do
            local value, at = image[min(max(i + di, 1), N)][min(max(j + dj, 1), N)], count
            while at > 0 and window[at] > value do
              window[at + 1], at = window[at], at - 1
            end
            window[at + 1], count = value, count + 1
          end
        end
        return window[5]
      end, { out = out })
    end
  end,
}
