local common = require("bench.workloads.common")
local gpu = require("gpu")

local STIFFNESS, DRAG, DT = 80, 0.99, 0.04

---@class bench.ClothVector
---@field x number
---@field y number
---@field z number
---@operator add(bench.ClothVector): bench.ClothVector
---@operator sub(bench.ClothVector): bench.ClothVector
---@operator mul(number): bench.ClothVector
local Vec = {}
Vec.__index = Vec

---@param x number
---@param y number
---@param z number
---@return bench.ClothVector
local function vec(x, y, z)
  return setmetatable({ x = x, y = y, z = z }, Vec)
end

Vec.__add = function(a, b)
  return vec(a.x + b.x, a.y + b.y, a.z + b.z)
end
Vec.__sub = function(a, b)
  return vec(a.x - b.x, a.y - b.y, a.z - b.z)
end
Vec.__mul = function(a, s)
  return vec(a.x * s, a.y * s, a.z * s)
end

---@return number
function Vec:length()
  return math.sqrt(self.x * self.x + self.y * self.y + self.z * self.z)
end

---@type bench.Workload
return {
  title = "4 steps of a cloth of %d x %d masses, joined by a list of springs",
  sizes = { small = 19, medium = 300, large = 1500 },
  tolerance = 1e-3,
  data = function(n)
    local jitter = common.noise({ n, n, 3 }, 60)
    local start = gpu.generate({ n, n }, function(i, j)
      local r = jitter[i][j]
      return { j + 0.3 * r[1], i + 0.3 * r[2], 0.3 * r[3] }
    end)
    -- Each square of the grid has a spring along its top, its left side and both diagonals.
    local ends = gpu.generate({ n - 1, n - 1 }, function(i, j)
      local p = (i - 1) * n + j
      return { { p, p + 1 }, { p, p + n }, { p, p + n + 1 }, { p + 1, p + n } }
    end, { dtype = "int32" })
    local count = 4 * (n - 1) * (n - 1)
    local lengths = gpu.generate(count, function(s)
      return (s - 1) % 4 < 2 and 1 or math.sqrt(2)
    end)
    return { start:reshape({ n * n, 3 }), ends:reshape({ count, 2 }), lengths }, { gpu.zeros({ n * n, 3 }) }
  end,
  prepare = function(n, start, ends, lengths, velocities)
    local gravity = vec(0, 0, -9.8)
    local function at_rest(p)
      return {
        position = vec(start[p][1], start[p][2], start[p][3]),
        velocity = vec(0.0, 0.0, 0.0),
        force = vec(0.0, 0.0, 0.0),
      }
    end
    local masses = gpu.generate(#start, at_rest, { dtype = "float32" })
    return function()
      gpu.generate(#masses, at_rest, { out = masses })
      for _ = 1, 4 do
        gpu.each(#ends, function(s)
          local a, b = masses[ends[s][1]], masses[ends[s][2]]
          local offset = b.position - a.position
          local length = offset:length()
          local pull = offset * (STIFFNESS * (length - lengths[s]) / length)
          a.force = a.force + pull
          b.force = b.force - pull
        end)
        gpu.each(#masses, function(p)
          local mass = masses[p]
          -- The first row is pinned.
          if p > n then
            mass.velocity = (mass.velocity + (mass.force + gravity) * DT) * DRAG
            mass.position = mass.position + mass.velocity * DT
          end
          mass.force = vec(0, 0, 0)
        end)
      end
      gpu.map(function(mass)
        return { mass.velocity.x, mass.velocity.y, mass.velocity.z }
      end, masses, { out = velocities })
    end
  end,
}
