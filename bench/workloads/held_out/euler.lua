local common = require("bench.workloads.common")
local gm = require("gpu.math")
local gpu = require("gpu")

local vec3 = gm.vec3
local GAMMA, DT = 1.4, 0.05

---@param row gpu.Array The density, the three components of momentum, and the energy.
---@return table
local function gas(row)
  local density, momentum, energy = row[1], vec3(row[2], row[3], row[4]), row[5]
  local velocity = momentum / density
  local pressure = (GAMMA - 1) * (energy - 0.5 * momentum:dot(velocity))
  return {
    density = density,
    momentum = momentum,
    energy = energy,
    velocity = velocity,
    pressure = pressure,
    fastest = velocity:length() + math.sqrt(GAMMA * pressure / density),
  }
end

---@type bench.Workload
return {
  title = "a step of the Euler equations on a mesh of %d tetrahedra",
  sizes = { small = 1003, medium = 250000, large = 6000000 },
  data = function(n)
    local random, links = common.noise({ n, 5 }, 49), common.noise({ n, 4 }, 50)
    local state = gpu.generate(n, function(i)
      local r = random[i]
      return { 1 + r[1], r[2] - 0.5, r[3] - 0.5, r[4] - 0.5, 2.5 + r[5] }
    end)
    -- Neighbours have nearby numbers, as in a mesh that has been reordered. A wall is 0.
    local neighbours = gpu.generate({ n, 4 }, function(i, face)
      local r = links[i][face]
      return r < 0.03 and 0 or (i + math.floor(r * 1000) - 500) % n + 1
    end, { dtype = "int32" })
    return { state, neighbours, (common.noise({ n, 4, 3 }, 51) - 0.5):eval() }, { gpu.zeros({ n, 5 }) }
  end,
  prepare = function(n, state, neighbours, normals, out)
    return function()
      gpu.generate(n, function(i)
        local a = gas(state[i])
        local mass, momentum, energy = 0, vec3(0, 0, 0), 0
        for face = 1, 4 do
          local row, other = normals[i][face], neighbours[i][face]
          local normal = vec3(row[1], row[2], row[3])
          if other == 0 then
            momentum = momentum + normal * a.pressure
          else
            -- This is Rusanov's flux.
            local b = gas(state[other])
            local ua, ub = a.velocity:dot(normal), b.velocity:dot(normal)
            local damping = math.max(a.fastest, b.fastest) * normal:length()
            mass = mass + 0.5 * (a.density * ua + b.density * ub - damping * (b.density - a.density))
            local carried = a.momentum * ua + b.momentum * ub + normal * (a.pressure + b.pressure)
            momentum = momentum + 0.5 * (carried - damping * (b.momentum - a.momentum))
            local work = (a.energy + a.pressure) * ua + (b.energy + b.pressure) * ub
            energy = energy + 0.5 * (work - damping * (b.energy - a.energy))
          end
        end
        local moved = a.momentum - DT * momentum
        return { a.density - DT * mass, moved.x, moved.y, moved.z, a.energy - DT * energy }
      end, { out = out })
    end
  end,
}
