local common = require("bench.workloads.common")
local gpu = require("gpu")

---@type bench.Workload
return {
  title = "histogram equalisation of %d x %d bytes",
  sizes = { small = 90, medium = 2500, large = 10000 },
  tolerance = 0,
  data = function(n)
    local dim = gpu.map(function(a, b)
      return 40 + math.floor((a + b) * 64)
    end, common.noise({ n, n }, 26), common.noise({ n, n }, 27), { dtype = "uint8" })
    return { dim }, { gpu.zeros({ n, n }, "uint8") }
  end,
  prepare = function(n, image, out)
    return function()
      local counts = gpu.zeros(256, "int32")
      gpu.each({ n, n }, function(y, x)
        local bin = image[y][x] + 1
        counts[bin] = counts[bin] + 1
      end)
      local curve = gpu.generate(256, function(bin)
        local darker = 0
        for k = 1, bin do
          darker = darker + counts[k]
        end
        return math.floor(255 * darker / (n * n))
      end, { dtype = "uint8", float = "float64" })
      gpu.map(function(value)
        return curve[value + 1]
      end, image, { out = out })
    end
  end,
}
