local gpu = require("gpu")

local floor = math.floor

---@param order any The numbers 0 to 255, shuffled, twice over.
---@param heights any One for each of them.
---@return fun(row: integer, column: integer): number
local function value_noise(order, heights)
  return function(row, column)
    local x, y, weight, height = column / 64, row / 64, 1.0, 0.0
    for _ = 1, 4 do
      local left, top = floor(x), floor(y)
      local u, v = x - left, y - top
      u, v = u * u * (3 - 2 * u), v * v * (3 - 2 * v)
      local near, far = order[left % 256 + 1] + top % 256, order[left % 256 + 2] + top % 256
      local a, b = heights[order[near + 1] + 1], heights[order[far + 1] + 1]
      local c, d = heights[order[near + 2] + 1], heights[order[far + 2] + 1]
      local upper, lower = a + u * (b - a), c + u * (d - c)
      height = height + weight * (upper + v * (lower - upper))
      x, y, weight = 2 * x, 2 * y, 0.5 * weight
    end
    return height
  end
end

---@type bench.Workload
return {
  title = "4 octaves from two tables, %d x %d",
  sizes = { small = 40, medium = 2048, large = 8192 },
  dtypes = { "float32", "float64" },
  element = value_noise,
  data = function(n)
    local order = (gpu.rand(256):argsort() - 1):astype("int32")
    return { gpu.concat({ order, order }), gpu.rand(256) }, { gpu.zeros({ n, n }) }
  end,
  prepare = function(n, order, heights, out)
    local height = value_noise(order, heights)
    return function()
      gpu.generate({ n, n }, height, { out = out })
    end
  end,
}
