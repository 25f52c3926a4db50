local common = require("bench.workloads.common")
local gpu = require("gpu")

local floor = math.floor

---@type bench.Workload
return {
  title = "3 x 3 weights, %d x %d RGB pixels",
  sizes = { small = 40, medium = 2048, large = 8192 },
  dtypes = { "uint8" },
  tolerance = 0,
  data = function(n)
    return common.bordered(common.uniform({ n, n, 3 }, 0, 256):astype("uint8"))
  end,
  prepare = function(_, image, out)
    local shape, height, width = out.shape, #image, #image[1]
    return function()
      gpu.generate(shape, function(i, j, channel)
        if i == 1 or i == height or j == 1 or j == width then
          return image[i][j][channel]
        end
        local function across(line)
          return line[j - 1][channel] + 2 * line[j][channel] + line[j + 1][channel]
        end
        return floor((across(image[i - 1]) + 2 * across(image[i]) + across(image[i + 1]) + 8) / 16)
      end, { out = out })
    end
  end,
}
