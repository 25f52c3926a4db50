local common = require("bench.workloads.common")
local gpu = require("gpu")

local max, exp = math.max, math.exp

---@type bench.Workload
return {
  title = "softmax over each of %d rows of 1024",
  sizes = { small = 37, medium = 4096, large = 65536 },
  data = function(n)
    return { (common.noise({ n, 1024 }, 8) * 8):eval() }, { gpu.zeros({ n, 1024 }) }
  end,
  prepare = function(_, scores, out)
    return function()
      gpu.each(#scores, function(i)
        local row, result, top, sum = scores[i], out[i], -math.huge, 0
        for j = 1, #row do
          top = max(top, row[j])
        end
        for j = 1, #row do
          local e = exp(row[j] - top)
          result[j], sum = e, sum + e
        end
        for j = 1, #row do
          result[j] = result[j] / sum
        end
      end)
    end
  end,
}
