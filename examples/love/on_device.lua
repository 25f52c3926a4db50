-- Runs the rules as kernels, over records and arrays that stay on the device.
local gpu = require("gpu")

---What runs the rules.
---@class flock.Engine
---@field name string
---@field boid_count integer
---@field cell integer the pixels that a cell of the map is wide
---@field byte fun(level: number): integer
---@field load fun(world: flock.World, rules: table<string, function>): gpu.Preparation[] It gives what is building.
---@field step fun(pixels: love.Data, vertices: love.Data) It works out a frame.
---@field builds fun(): integer How many kernels have been built or loaded so far.

local engine = { name = tostring(gpu.device()), boid_count = 4000, cell = 2, byte = gpu.saturate_uint8 }

---@diagnostic disable-next-line: deprecated
local unpack = unpack

local world, pixels, vertices
local calls ---@type any[][]

function engine.load(new_world, rules)
  world = new_world
  local map = { world.height / world.cell, world.width / world.cell }
  world.boids, world.next_boids = gpu.records(world.boids, "float32"), gpu.records(world.boids, "float32")
  world.heights = gpu.empty(map, "float32")
  pixels, vertices = gpu.empty({ map[1], map[2], 4 }, "uint8"), gpu.empty({ #world.boids, 6 }, "float32")
  -- Loading and playing go by one list, so no call can be left unprepared. With `out`, no frame allocates.
  calls = {
    { gpu.generate, map, rules.height, { out = world.heights, float = "float32" } },
    { gpu.generate, map, rules.pixel, { out = pixels, float = "float32" } },
    { gpu.generate, #world.boids, rules.triangle, { out = vertices } },
    { gpu.each, #world.boids, rules.fly },
  }
  local jobs = {}
  for index, call in ipairs(calls) do
    jobs[index] = gpu.prepare(unpack(call))
  end
  return jobs
end

function engine.step(pixel_data, vertex_data)
  for _, call in ipairs(calls) do
    call[1](unpack(call, 2))
  end
  pixels:read_into(pixel_data:getFFIPointer(), pixel_data:getSize())
  vertices:read_into(vertex_data:getFFIPointer(), vertex_data:getSize())
end

function engine.builds()
  local stats = gpu.stats()
  return stats.compiles + stats.disk_hits
end

return engine --[[@as flock.Engine]]
