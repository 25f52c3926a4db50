local common = require("bench.workloads.common")
local gpu = require("gpu")

local sqrt = math.sqrt

local SOFTENING = 0.01

---@param count integer
---@param x any Like the others, a list, an array or an FFI array.
---@param y any
---@param z any
---@param mass any
---@return fun(i: integer): number, number, number
local function acceleration_among(count, x, y, z, mass)
  return function(i)
    local px, py, pz = x[i], y[i], z[i]
    local sx, sy, sz = 0.0, 0.0, 0.0
    for j = 1, count do
      local dx, dy, dz = x[j] - px, y[j] - py, z[j] - pz
      local squared = dx * dx + dy * dy + dz * dz + SOFTENING
      local pull = mass[j] / (squared * sqrt(squared))
      sx, sy, sz = sx + dx * pull, sy + dy * pull, sz + dz * pull
    end
    return sx, sy, sz
  end
end

---@type bench.Workload
return {
  title = "the accelerations of %d bodies, all pairs",
  sizes = { small = 256, medium = 4096, large = 32768 },
  dtypes = { "float32", "float64" },
  constants = { softening = SOFTENING },
  element = acceleration_among,
  data = function(n)
    return { common.uniform(n, -1, 1), common.uniform(n, -1, 1), common.uniform(n, -1, 1), common.uniform(n, 0, 1) }, {
      gpu.zeros(n),
      gpu.zeros(n),
      gpu.zeros(n),
    }
  end,
  prepare = function(n, x, y, z, mass, ax, ay, az)
    local acceleration = acceleration_among(n, x, y, z, mass)
    return function()
      gpu.generate(n, acceleration, { out = { ax, ay, az } })
    end
  end,
}
