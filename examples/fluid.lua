-- A block of water falls into a tank, by the moving least squares material point method (Hu and others, 2018).
--
--   lua examples/fluid.lua [OUTPUT [CELLS [STEPS]]]
local gm = require("gpu.math")
local gpu = require("gpu")

local vec2, mat2 = gm.vec2, gm.mat2
local path, cells = arg[1] or "fluid.png", math.floor(assert(tonumber(arg[2] or 128), "the cells must be a number"))
local steps = math.floor(assert(tonumber(arg[3] or 1700), "the steps must be a number"))
local dt, stiffness, gravity, wall = 0.025 / cells, 400, vec2(0, -9.8), 3

local function new_particle()
  local at = vec2(0.15, 0.3) + vec2(math.random(), math.random()) * 0.4
  return { at = at, speed = vec2(0, -1), affine = mat2(0), volume = 1 }
end
gpu.seed(1)
local particles = gpu.generate(cells * cells, new_particle, { dtype = "float32" }) --[[@as gpu.Records]]
local grid = gpu.generate({ cells, cells }, function()
  return { flow = vec2(0), mass = 0 }
end, { dtype = "float32" })

-- Calls visit(node, weight, offset) for the nine nodes around a particle, with the weights of a quadratic spline.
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
  gpu.each({ cells, cells }, function(i, j)
    grid[i][j] = { flow = vec2(0), mass = 0 }
  end)
  gpu.each(#particles, scatter)
  gpu.each({ cells, cells }, push)
  gpu.each(#particles, gather)
end

local side = 3 * cells
local canvas = gpu.zeros({ side, side }, "float32")
gpu.each(#particles, function(k)
  local p = particles[k]
  gpu.atomic_max(canvas[side - math.floor(p.at.y * side)], math.floor(p.at.x * side) + 1, 2 + p.speed:length())
end)
gpu.save(path, canvas, { colormap = "viridis" })
print(("The water's mean height is %.4f. Wrote %s"):format(particles.fields.at.y:mean(), path))
