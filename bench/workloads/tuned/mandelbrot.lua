local gpu = require("gpu")

local STEPS = 256

---@param size integer
---@return fun(row: integer, column: integer): integer
local function escape_counter(size)
  local pixel = 3 / size
  return function(row, column)
    local cx, cy = column * pixel - 2.25, row * pixel - 1.5
    local x, y, steps = 0.0, 0.0, 0
    while steps < STEPS and x * x + y * y <= 4 do
      x, y = x * x - y * y + cx, 2 * x * y + cy
      steps = steps + 1
    end
    return steps
  end
end

---@type bench.Workload
return {
  title = "%d x %d points, up to 256 steps",
  sizes = { small = 64, medium = 1024, large = 4096 },
  dtypes = { "float32", "float64" },
  tolerance = 0,
  outliers = 0.01, -- Next to the set, rounding decides when a point escapes.
  constants = { steps = STEPS },
  element = escape_counter,
  data = function(n)
    return {}, { gpu.zeros({ n, n }, "int32") }
  end,
  prepare = function(n, counts)
    local count = escape_counter(n)
    return function()
      gpu.generate({ n, n }, count, { out = counts })
    end
  end,
}
