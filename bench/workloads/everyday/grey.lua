local common = require("bench.workloads.common")
local gpu = require("gpu")

---@type bench.Workload
return {
  title = "interleaved RGB bytes to grey, at %d x %d",
  sizes = { small = 90, medium = 3000, large = 10000 },
  tolerance = 0,
  outliers = 0.003,
  data = function(n)
    local rgb = common.noise({ n, n, 3 }, 23):map(function(v)
      return math.floor(v * 256)
    end, { dtype = "uint8" })
    return { rgb }, { gpu.zeros({ n, n }, "uint8") }
  end,
  prepare = function(n, rgb, grey)
    return function()
      gpu.generate({ n, n }, function(y, x)
        local pixel = rgb[y][x]
        return math.floor(0.299 * pixel[1] + 0.587 * pixel[2] + 0.114 * pixel[3] + 0.5)
      end, { out = grey })
    end
  end,
}
