local common = require("bench.workloads.common")
local gpu = require("gpu")

local floor = math.floor

---@type bench.Workload
return {
  title = "a rotation of %d x %d pixels, sampled bilinearly",
  sizes = { small = 74, medium = 2048, large = 8192 },
  -- A rounding of a large coordinate moves the sample, and the picture is noise.
  tolerance = 2e-3,
  outliers = 1e-5,
  data = function(n)
    return { common.noise({ n, n }, 12) }, { gpu.zeros({ n, n }) }
  end,
  prepare = function(N, image, out)
    local c, s = math.cos(0.3), math.sin(0.3)
    return function()
      gpu.generate({ N, N }, function(i, j)
        local x, y = c * (j - N / 2) - s * (i - N / 2) + N / 2, s * (j - N / 2) + c * (i - N / 2) + N / 2
        if x < 1 or x >= N or y < 1 or y >= N then
          return 0
        end
        local left, top = floor(x), floor(y)
        local u, v, above, below = x - left, y - top, image[top], image[top + 1]
        return (1 - v) * ((1 - u) * above[left] + u * above[left + 1])
          + v * ((1 - u) * below[left] + u * below[left + 1])
      end, { out = out })
    end
  end,
}
