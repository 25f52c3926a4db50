local common = require("bench.workloads.common")
local gpu = require("gpu")

local SIDE, STEP = 64, 0.75

---@param a number
---@param b number
---@param t number
---@return number
local function lerp(a, b, t)
  return a + (b - a) * t
end

---@param grid gpu.Array
---@param x number
---@param y number
---@param z number
---@return number
local function sample(grid, x, y, z)
  local i, j, k = math.floor(x), math.floor(y), math.floor(z)
  local u, v, w = x - i, y - j, z - k
  local near, far = grid[k], grid[k + 1]
  local front = lerp(lerp(near[j][i], near[j][i + 1], u), lerp(near[j + 1][i], near[j + 1][i + 1], u), v)
  local back = lerp(lerp(far[j][i], far[j][i + 1], u), lerp(far[j + 1][i], far[j + 1][i + 1], u), v)
  return lerp(front, back, w)
end

---@type bench.Workload
return {
  title = "a cloud of 64 x 64 x 64 cells, ray-marched at %d x %d",
  sizes = { small = 30, medium = 170, large = 900 },
  tolerance = 1e-3,
  outliers = 0.002,
  data = function(n)
    local noise = common.noise({ SIDE, SIDE, SIDE }, 21)
    local density = gpu.generate({ SIDE, SIDE, SIDE }, function(z, y, x)
      local squared = (x - 32) ^ 2 + (y - 32) ^ 2 + (z - 32) ^ 2
      return math.max(1 - squared / 1024, 0) * noise[z][y][x] / 2
    end)
    return { density }, { gpu.zeros({ n, n }) }
  end,
  prepare = function(n, density, picture)
    local eye = { x = 30, y = 36, z = -60 }
    return function()
      gpu.generate({ n, n }, function(row, column)
        local dx, dy = 0.8 * ((column - 0.5) / n - 0.5), 0.8 * ((row - 0.5) / n - 0.5)
        -- The ray starts where it meets the front of the grid.
        local x, y, z = eye.x + dx * (1 - eye.z), eye.y + dy * (1 - eye.z), 1
        local stride = STEP / math.sqrt(dx * dx + dy * dy + 1)
        local light, transmittance = 0, 1
        while x >= 1 and x < SIDE and y >= 1 and y < SIDE and z < SIDE do
          local opacity = 1 - math.exp(-sample(density, x, y, z) * STEP)
          light = light + transmittance * opacity * (1 - y / SIDE)
          transmittance = transmittance * (1 - opacity)
          if transmittance < 0.01 then
            break
          end
          x, y, z = x + dx * stride, y + dy * stride, z + stride
        end
        return light
      end, { out = picture })
    end
  end,
}
