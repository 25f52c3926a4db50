-- The arithmetic of one element, which kernels and the loops that they are compared with have in common.
local abs, cos, exp, floor, log, sqrt = math.abs, math.cos, math.exp, math.floor, math.log, math.sqrt
local max, random = math.max, math.random

local formulas = {}

formulas.RATE, formulas.VOLATILITY, formulas.STEPS, formulas.SOFTENING = 0.02, 0.3, 256, 0.01
local RATE, VOLATILITY, STEPS, SOFTENING = formulas.RATE, formulas.VOLATILITY, formulas.STEPS, formulas.SOFTENING

local FACTOR = 2.5
formulas.FACTOR = FACTOR

---@param x number
---@param y number
---@return number
function formulas.saxpy(x, y)
  return FACTOR * x + y
end

---Abramowitz and Stegun's polynomial, 26.2.17.
---@param d number
---@return number
local function normal_cdf(d)
  local k = 1 / (1 + 0.2316419 * abs(d))
  local series = k * (0.31938153 + k * (-0.356563782 + k * (1.781477937 + k * (-1.821255978 + k * 1.330274429))))
  local tail = 0.3989422804 * exp(-0.5 * d * d) * series
  return d > 0 and 1 - tail or tail
end

---@param spot number
---@param strike number
---@param years number
---@return number call, number put
function formulas.price(spot, strike, years)
  local spread = VOLATILITY * sqrt(years)
  local d1 = (log(spot / strike) + (RATE + 0.5 * VOLATILITY * VOLATILITY) * years) / spread
  local discounted = strike * exp(-RATE * years)
  local call = spot * normal_cdf(d1) - discounted * normal_cdf(d1 - spread)
  return call, call - spot + discounted
end

---Of a call after one year, on a random path.
---@return number
function formulas.payoff()
  local normal = sqrt(-2 * log(1 - random())) * cos(2 * math.pi * random())
  return max(100 * exp(RATE - 0.5 * VOLATILITY * VOLATILITY + VOLATILITY * normal) - 105, 0)
end

---@param size integer
---@return fun(row: integer, column: integer): integer
function formulas.escape_counter(size)
  local pixel = 3 / size
  return function(row, column)
    local cx, cy = column * pixel - 2.25, row * pixel - 1.5
    local x, y, steps = 0.0, 0.0, 0
    while steps < STEPS and x * x + y * y <= 4 do
      x, y = x * x - y * y + cx, 2 * x * y + cy
      steps = steps + 1
    end
    return steps
  end
end

---@param bodies table[] x, y, z and mass: lists, arrays or FFI arrays.
---@param count integer
---@return fun(i: integer): number, number, number
function formulas.acceleration_among(bodies, count)
  local x, y, z, mass = bodies[1], bodies[2], bodies[3], bodies[4]
  return function(i)
    local px, py, pz = x[i], y[i], z[i]
    local sx, sy, sz = 0.0, 0.0, 0.0
    for j = 1, count do
      local dx, dy, dz = x[j] - px, y[j] - py, z[j] - pz
      local squared = dx * dx + dy * dy + dz * dz + SOFTENING
      local pull = mass[j] / (squared * sqrt(squared))
      sx, sy, sz = sx + dx * pull, sy + dy * pull, sz + dz * pull
    end
    return sx, sy, sz
  end
end

---@param spheres any Rows of x, y, z, radius and brightness: a table or an array.
---@param size integer
---@return fun(row: integer, column: integer): number
function formulas.ray_tracer(spheres, size)
  local pixel, lift, lx, ly, lz = 2 / size, 0.01, -0.48, 0.8, -0.36

  local function nearest(ox, oy, oz, dx, dy, dz)
    local distance, hit = 1e9, nil
    for index = 1, #spheres do
      local sphere = spheres[index]
      local x, y, z = sphere[1] - ox, sphere[2] - oy, sphere[3] - oz
      local along = x * dx + y * dy + z * dz
      local square = along * along - (x * x + y * y + z * z) + sphere[4] * sphere[4]
      if square > 0 then
        local entry = along - sqrt(square)
        if entry > 0 and entry < distance then
          distance, hit = entry, index
        end
      end
    end
    return hit, distance
  end

  return function(row, column)
    local x, y = column * pixel - 1, 1 - row * pixel
    local length = sqrt(x * x + y * y + 1)
    local ox, oy, oz, dx, dy, dz = 0.0, 0.0, 0.0, x / length, y / length, 1 / length
    local light, weight = 0.0, 1.0
    for _ = 1, 3 do
      local hit, distance = nearest(ox, oy, oz, dx, dy, dz)
      if not hit then
        return light + weight * (0.5 + 0.3 * dy)
      end
      local sphere = spheres[hit]
      local px, py, pz, radius = ox + distance * dx, oy + distance * dy, oz + distance * dz, sphere[4]
      local nx, ny, nz = (px - sphere[1]) / radius, (py - sphere[2]) / radius, (pz - sphere[3]) / radius
      ox, oy, oz = px + lift * nx, py + lift * ny, pz + lift * nz
      local facing = nx * lx + ny * ly + nz * lz
      if facing > 0 and not nearest(ox, oy, oz, lx, ly, lz) then
        light = light + weight * sphere[5] * facing
      end
      local turn = 2 * (dx * nx + dy * ny + dz * nz)
      dx, dy, dz, weight = dx - turn * nx, dy - turn * ny, dz - turn * nz, 0.5 * weight
    end
    return light
  end
end

---@param order any The numbers 0 to 255, shuffled, twice over.
---@param heights any One for each of them.
---@return fun(row: integer, column: integer): number
function formulas.value_noise(order, heights)
  return function(row, column)
    local x, y, weight, height = column / 64, row / 64, 1.0, 0.0
    for _ = 1, 4 do
      local left, top = floor(x), floor(y)
      local u, v = x - left, y - top
      u, v = u * u * (3 - 2 * u), v * v * (3 - 2 * v)
      local near, far = order[left % 256 + 1] + top % 256, order[left % 256 + 2] + top % 256
      local a, b = heights[order[near + 1] + 1], heights[order[far + 1] + 1]
      local c, d = heights[order[near + 2] + 1], heights[order[far + 2] + 1]
      local upper, lower = a + u * (b - a), c + u * (d - c)
      height = height + weight * (upper + v * (lower - upper))
      x, y, weight = 2 * x, 2 * y, 0.5 * weight
    end
    return height
  end
end

return formulas
