-- All that is computed in a frame, as functions of an index. They are kernels where there is a device, and the bodies
-- of loops where there is none.
local terrain = require("terrain")
local vec = require("vec")

---@class flock.Bird
---@field at flock.Vec on the screen
---@field speed flock.Vec in pixels a second

---@class flock.World
---@field width number of the screen
---@field height number
---@field cell number the pixels that a cell of the map is wide
---@field sight number how far a boid sees
---@field camera flock.Vec where the screen's corner is in the landscape
---@field dt number
---@field boids flock.Bird[]|gpu.Records
---@field next_boids flock.Bird[]|gpu.Records
---@field hawks flock.Bird[]
---@field heights number[][]|gpu.Array of the cells on the screen

local SLOWEST, FASTEST, FEAR = 50, 110, 130

---@param world flock.World
---@param byte fun(level: number): integer rounds and saturates
---@return table<string, function>
return function(world, byte)
  local rules = {}

  function rules.height(row, column)
    return terrain.height(column * world.cell + world.camera.x, row * world.cell + world.camera.y)
  end

  function rules.pixel(row, column)
    local heights = world.heights[row]
    local height = heights[column]
    local slope = (heights[column + 1] or height) - (heights[column - 1] or height)
    local red, green, blue = terrain.colour(height, slope * 110 / world.cell)
    return { byte(red), byte(green), byte(blue), 255 }
  end

  ---@param boid flock.Bird
  ---@return flock.Vec
  local function pull_of_flock(boid)
    local boids, sight = world.boids, world.sight
    local centre, heading, crowding, count = vec(0, 0), vec(0, 0), vec(0, 0), 0
    for other = 1, #boids do
      local offset = boids[other].at - boid.at
      local distance = offset:length_squared()
      if distance < sight * sight then
        centre, heading, count = centre + offset, heading + boids[other].speed, count + 1
        crowding = crowding + offset * (1 / (distance + 1))
      end
    end
    -- The boid has counted itself, so the count is never 0.
    return centre * (3 / count) + (heading * (1 / count) - boid.speed) * 4 - crowding * (12 * sight)
  end

  function rules.fly(index)
    local boid = world.boids[index]
    local force = pull_of_flock(boid)
    for _, hawk in ipairs(world.hawks) do
      local away = boid.at - hawk.at
      local distance = away:length() + 1
      force = force + away * (12 * math.max(FEAR - distance, 0) / distance)
    end
    local speed = boid.speed + force * world.dt
    local pace = speed:length() + 0.001
    speed = speed * (math.max(SLOWEST, math.min(pace, FASTEST)) / pace)
    local at = boid.at + speed * world.dt
    world.next_boids[index] = { at = vec(at.x % world.width, at.y % world.height), speed = speed }
  end

  function rules.triangle(index)
    local boid = world.boids[index]
    local ahead = boid.speed * (world.sight / 6 / (boid.speed:length() + 0.001))
    local aside = vec(-ahead.y, ahead.x) * 0.55
    local tip, left, right = boid.at + ahead, boid.at - ahead + aside, boid.at - ahead - aside
    return { tip.x, tip.y, left.x, left.y, right.x, right.y }
  end

  return rules
end
