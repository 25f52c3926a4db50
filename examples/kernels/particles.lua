-- A disc of dust around a star, which a passing star pulls into spiral arms.
local gpu = require("gpu")

local floor, sqrt = math.floor, math.sqrt

local particles = {}

local STEP, SOFTENING, VISITOR_MASS = 0.01, 0.01, 0.5

---Spreads the particles like a sunflower's seeds, each in a circular orbit.
---@param index integer
---@param count integer
---@return number x, number y, number vx, number vy
function particles.start(index, count)
  local radius, angle = 0.05 + 0.75 * index / count, index * math.pi * (3 - sqrt(5))
  local spin = (radius * radius + SOFTENING) ^ -0.75
  local x, y = radius * math.cos(angle), radius * math.sin(angle)
  return x, y, -y * spin, x * spin
end

---@param dx number
---@param dy number
---@param mass number
---@return number ax, number ay
local function pull(dx, dy, mass)
  local square = dx * dx + dy * dy + SOFTENING
  local strength = mass / (square * sqrt(square))
  return dx * strength, dy * strength
end

---@param frame integer
---@return fun(x: number, y: number, vx: number, vy: number): number, number, number, number
function particles.mover(frame)
  local visitor_x, visitor_y = 1.3, (frame - 150) * STEP * 1.5
  local star_ax, star_ay = pull(visitor_x, visitor_y, VISITOR_MASS) -- The view follows the star.
  return function(x, y, vx, vy)
    local ax, ay = pull(-x, -y, 1)
    local bx, by = pull(visitor_x - x, visitor_y - y, VISITOR_MASS)
    vx, vy = vx + STEP * (ax + bx - star_ax), vy + STEP * (ay + by - star_ay)
    return x + STEP * vx, y + STEP * vy, vx, vy
  end
end

---@param x number
---@param y number
---@param height integer
---@param width integer
---@return integer row, integer column, boolean is_in_view
function particles.pixel(x, y, height, width)
  local row, column = floor(height / 2 - y * height / 3) + 1, floor(width / 2 + x * height / 3) + 1
  return row, column, row >= 1 and row <= height and column >= 1 and column <= width
end

---@param count integer
---@return gpu.Array[] state x, y, vx and vy
function particles.new(count)
  local function start(index)
    return particles.start(index, count)
  end
  -- The angles run into the millions, so they are worked out in Lua's doubles and only stored as float32.
  return { gpu.generate(count, start, { dtype = "float32" }) }
end

---Moves the particles, and counts how many fall on each pixel of the canvas.
---@param state gpu.Array[]
---@param canvas gpu.Array
---@param frame integer
function particles.draw(state, canvas, frame)
  local x, y, height, width = state[1], state[2], canvas.shape[1], canvas.shape[2]
  gpu.map(particles.mover(frame), x, y, state[3], state[4], { out = state })
  canvas:fill(0)
  gpu.each(#x, function(index)
    local row, column, is_in_view = particles.pixel(x[index], y[index], height, width)
    if is_in_view then
      gpu.atomic_add(canvas[row], column, 1) -- Many particles may hit one pixel at once.
    end
  end)
end

return particles
