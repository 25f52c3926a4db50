local common = require("bench.workloads.common")
local gm = require("gpu.math")
local gpu = require("gpu")

local vec3 = gm.vec3

local FRAMES, DT, DRAG, BOUNCE = 8, 1 / 30, 0.05, 0.6
local gravity, wind = vec3(0, -9.8, 0), vec3(2, 0, 1)

---@type bench.Workload
return {
  title = "8 frames of %d bouncing particles, in arrays of 3 columns",
  sizes = { small = 1000, medium = 600000, large = 10000000 },
  outliers = 1e-4,
  data = function(n)
    local position, velocity = common.noise({ n, 3 }, 28) * 4, common.noise({ n, 3 }, 29) * 16 - 8
    return { position:eval(), velocity:eval() }, { gpu.zeros({ n, 3 }), gpu.zeros({ n, 3 }) }
  end,
  prepare = function(n, first_position, first_velocity, position, velocity)
    ---@param i integer
    local function update(i)
      local p = vec3(position[i][1], position[i][2], position[i][3])
      local v = vec3(velocity[i][1], velocity[i][2], velocity[i][3])
      local air = wind - v
      v = v + (gravity + air * (DRAG * air:length())) * DT
      p = p + v * DT
      if p.y < 0 then
        p.y, v.y = -p.y, -v.y * BOUNCE
      end
      position[i] = { p.x, p.y, p.z }
      velocity[i] = { v.x, v.y, v.z }
    end

    return function()
      position:assign(first_position)
      velocity:assign(first_velocity)
      for _ = 1, FRAMES do
        gpu.each(n, update)
      end
    end
  end,
}
