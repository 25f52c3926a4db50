local common = require("bench.workloads.common")
local gpu = require("gpu")

local SCALE = 2.5

---@param x number
---@param y number
---@return number
local function saxpy(x, y)
  return SCALE * x + y
end

---@type bench.Workload
return {
  title = "`z = a * x + y` over %d elements",
  sizes = { small = 4096, medium = 2 ^ 24, large = 2 ^ 26 },
  dtypes = { "float32", "float64" },
  tolerance = 1e-6,
  passes = 1,
  constants = { scale = SCALE },
  element = saxpy,
  data = function(n)
    return { common.uniform(n, 0, 1), common.uniform(n, 0, 1) }, { gpu.zeros(n) }
  end,
  prepare = function(_, x, y, z)
    return function()
      gpu.map(saxpy, x, y, { out = z })
    end
  end,
}
