-- Runs the rules in plain Lua, for a smaller flock over a coarser map.
local ffi = require("ffi")

local engine = { name = "plain Lua", boid_count = 250, cell = 12 }

local world, rules

function engine.byte(level)
  return math.max(0, math.min(math.floor(level + 0.5), 255))
end

function engine.load(new_world, new_rules)
  world, rules = new_world, new_rules
  world.next_boids, world.heights = {}, {}
  for row = 1, world.height / world.cell do
    world.heights[row] = {}
  end
  return {}
end

---@param target table a C pointer
---@param place integer from 1
---@param list number[]
local function store(target, place, list)
  for index, value in ipairs(list) do
    target[(place - 1) * #list + index - 1] = value
  end
end

function engine.step(pixel_data, vertex_data)
  local pixels, vertices =
    ffi.cast("uint8_t *", pixel_data:getFFIPointer()), ffi.cast("float *", vertex_data:getFFIPointer())
  local columns = world.width / world.cell
  for row, heights in ipairs(world.heights) do
    for column = 1, columns do
      heights[column] = rules.height(row, column)
    end
    for column = 1, columns do
      store(pixels, (row - 1) * columns + column, rules.pixel(row, column))
    end
  end
  for index = 1, #world.boids do
    store(vertices, index, rules.triangle(index))
    rules.fly(index)
  end
end

function engine.builds()
  return 0
end

return engine --[[@as flock.Engine]]
