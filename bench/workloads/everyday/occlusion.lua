local common = require("bench.workloads.common")
local gpu = require("gpu")

local SAMPLES, FLOOR = 24, -1

---@class bench.occlusion.Vec
---@field x number
---@field y number
---@field z number
---@operator add(bench.occlusion.Vec): bench.occlusion.Vec
---@operator sub(bench.occlusion.Vec): bench.occlusion.Vec
---@operator mul(number): bench.occlusion.Vec
local Vec = {}
Vec.__index = Vec

---@param x number
---@param y number
---@param z number
---@return bench.occlusion.Vec
local function vec(x, y, z)
  return setmetatable({ x = x, y = y, z = z }, Vec)
end

---@param other bench.occlusion.Vec
---@return bench.occlusion.Vec
function Vec:__add(other)
  return vec(self.x + other.x, self.y + other.y, self.z + other.z)
end

---@param other bench.occlusion.Vec
---@return bench.occlusion.Vec
function Vec:__sub(other)
  return vec(self.x - other.x, self.y - other.y, self.z - other.z)
end

---@param scale number
---@return bench.occlusion.Vec
function Vec:__mul(scale)
  return vec(self.x * scale, self.y * scale, self.z * scale)
end

---@param other bench.occlusion.Vec
---@return number
function Vec:dot(other)
  return self.x * other.x + self.y * other.y + self.z * other.z
end

---@return bench.occlusion.Vec
function Vec:unit()
  return self * (1 / math.sqrt(self:dot(self)))
end

local spheres = {
  { centre = vec(-1.5, -0.25, 4), radius = 0.75 },
  { centre = vec(0.25, 0, 5), radius = 1 },
  { centre = vec(1.25, -0.5, 3.5), radius = 0.5 },
  { centre = vec(-0.25, -0.75, 2.75), radius = 0.25 },
}

---@param origin bench.occlusion.Vec
---@param direction bench.occlusion.Vec
---@return { distance: number, normal: bench.occlusion.Vec }? nearest
local function trace(origin, direction)
  local nearest
  if direction.y < 0 then
    nearest = { distance = (FLOOR - origin.y) / direction.y, normal = vec(0, 1, 0) }
  end
  for _, sphere in ipairs(spheres) do
    local offset = origin - sphere.centre
    local b = offset:dot(direction)
    local discriminant = b * b - offset:dot(offset) + sphere.radius ^ 2
    if discriminant > 0 then
      local distance = -b - math.sqrt(discriminant)
      if distance > 0 and (not nearest or distance < nearest.distance) then
        nearest = { distance = distance, normal = (offset + direction * distance):unit() }
      end
    end
  end
  return nearest
end

---@type bench.Workload
return {
  title = "ambient occlusion of spheres at %d x %d, with 24 rays a pixel",
  sizes = { small = 50, medium = 300, large = 1500 },
  outliers = 0.005,
  data = function(n)
    -- A sample is a point of a cube so small that adding it to a unit normal never points into the surface.
    local jitter = common.noise({ 16, SAMPLES, 3 }, 22) * 1.125 - 0.5625
    return { jitter:eval() }, { gpu.zeros({ n, n }) }
  end,
  prepare = function(n, jitter, picture)
    local eye = vec(0, 0, 0)
    return function()
      gpu.generate({ n, n }, function(row, column)
        local direction = vec((column - 0.5) / n - 0.5, 0.25 - (row - 0.25) / n, 1):unit()
        local hit = trace(eye, direction)
        if not hit then
          return 1
        end
        local point = eye + direction * hit.distance + hit.normal * 0.001
        local pattern = jitter[row % 4 * 4 + column % 4 + 1]
        local open = 0
        for s = 1, SAMPLES do
          local bounce = hit.normal + vec(pattern[s][1], pattern[s][2], pattern[s][3])
          if not trace(point, bounce:unit()) then
            open = open + 1
          end
        end
        return open / SAMPLES
      end, { out = picture })
    end
  end,
}
