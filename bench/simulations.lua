-- Two simulations to differentiate. Each gives a function of an array and a number, which ends in a loss.
local gm = require("gpu.math")
local gpu = require("gpu")

local vec2, mat2 = gm.vec2, gm.mat2

local simulations = {}

---@class bench.Simulation
---@field title string
---@field loss fun(array: gpu.Array, number: number): number
---@field array gpu.Array
---@field number number
---@field constants gpu.Array[] What a peer gets after the array, the number and the count of steps.

---The scheme of examples/heat.lua, by the first field and the rate.
---@param side integer
---@param steps integer
---@return bench.Simulation
function simulations.heat(side, steps)
  local function loss(u, rate)
    for _ = 1, steps do
      u = gpu.run_on_gpu(u, function(v, i, j)
        local up, down = u[i - 1] and u[i - 1][j] or 0, u[i + 1] and u[i + 1][j] or 0
        return v + rate * (up + down + (u[i][j - 1] or 0) + (u[i][j + 1] or 0) - 4 * v)
      end)
    end
    return (u * u):mean()
  end
  local field = gpu.generate({ side, side }, function(i, j)
    return math.sin(0.11 * i) * math.cos(0.07 * j) + 0.2 * math.sin(0.9 * i + 1.3 * j)
  end, { dtype = "float32" })
  local title = ("%d steps of heat on %d x %d"):format(steps, side, side)
  return { title = title, loss = loss, array = field, number = 0.2, constants = {} }
end

---The kernels of examples/fluid.lua, by the first velocities and the stiffness. The water starts on the floor.
---@param cells integer
---@param steps integer
---@return bench.Simulation
function simulations.fluid(cells, steps)
  local dt, gravity, wall = 0.025 / cells, vec2(0, -9.8), 3
  gpu.seed(1)
  local places, speeds = gpu.generate({ cells * cells, 2 }, function(_, axis)
    local along = math.random()
    return (axis == 1 and 0.3 or wall / cells) + 0.4 * along, axis == 1 and 1 - 2 * along or -1
  end, { dtype = { "float32", "float32" } })

  local function loss(first_speeds, stiffness)
    local particles = gpu.generate(cells * cells, function(k)
      local at, speed = places[k], first_speeds[k]
      return { at = vec2(at[1], at[2]), speed = vec2(speed[1], speed[2]), affine = mat2(0), volume = 1 }
    end, { dtype = "float32" }) --[[@as gpu.Records]]
    local grid = gpu.generate({ cells, cells }, function()
      return { flow = vec2(0), mass = 0 }
    end, { dtype = "float32" })

    local function each_node(p, visit)
      local corner = (p.at * cells - 0.5):floor()
      local f = p.at * cells - corner
      local weights = { [0] = (1.5 - f) * (1.5 - f) / 2, 0.75 - (f - 1) * (f - 1), (f - 0.5) * (f - 0.5) / 2 }
      for i = 0, 2 do
        for j = 0, 2 do
          visit(grid[corner.x + i + 1][corner.y + j + 1], weights[i].x * weights[j].y, (vec2(i, j) - f) / cells)
        end
      end
    end

    local function clear(i, j)
      grid[i][j] = { flow = vec2(0), mass = 0 }
    end

    local function scatter(k)
      local p = particles[k]
      local affine = p.affine + mat2(4 * dt * cells * cells * stiffness * (1 - p.volume))
      each_node(p, function(node, weight, offset)
        node.flow, node.mass = node.flow + (p.speed + affine * offset) * weight, node.mass + weight
      end)
    end

    local function push(i, j)
      local node = grid[i][j]
      local v = node.mass > 0 and node.flow / node.mass + gravity * dt or vec2(0)
      v.x = i <= wall and math.max(v.x, 0) or i > cells - wall and math.min(v.x, 0) or v.x
      v.y = j <= wall and math.max(v.y, 0) or j > cells - wall and math.min(v.y, 0) or v.y
      node.flow = v
    end

    local function gather(k)
      local p, speed, affine = particles[k], vec2(0), mat2(0)
      each_node(p, function(node, weight, offset)
        speed, affine = speed + node.flow * weight, affine + node.flow:outer(offset) * (4 * cells * cells * weight)
      end)
      p.at, p.speed, p.affine, p.volume = p.at + speed * dt, speed, affine, p.volume * (1 + dt * affine:trace())
    end

    for _ = 1, steps do
      gpu.each({ cells, cells }, clear)
      gpu.each(#particles, scatter)
      gpu.each({ cells, cells }, push)
      gpu.each(#particles, gather)
    end
    local speed = particles.fields.speed
    return (speed.x * speed.x + speed.y * speed.y):mean()
  end

  local title = ("%d steps of MLS-MPM with %d particles on %d x %d"):format(steps, cells * cells, cells, cells)
  return { title = title, loss = loss, array = speeds, number = 400, constants = { places } }
end

return simulations
