-- An endless landscape, as a function of the position.
local floor, sin = math.floor, math.sin

local terrain = {}

local HILL_SIZE, SEA_LEVEL, SNOW_LINE = 260, 0.44, 0.7

---A product of sines is no good hash, but float32 and doubles agree on it, so the land is the same with and without a
---device.
---@param x number
---@param y number
---@return number from 0 to 1
local function at_corner(x, y)
  return 0.5 + 0.5 * sin(x * 1.7 + 3 * sin(y * 2.3)) * sin(y * 1.3 + 3 * sin(x * 3.1))
end

---@param x number
---@param y number
---@return number from 0 to 1
local function noise(x, y)
  local left, top = floor(x), floor(y)
  local u, v = x - left, y - top
  u, v = u * u * (3 - 2 * u), v * v * (3 - 2 * v)
  local above = at_corner(left, top) * (1 - u) + at_corner(left + 1, top) * u
  local below = at_corner(left, top + 1) * (1 - u) + at_corner(left + 1, top + 1) * u
  return above * (1 - v) + below * v
end

---@param x number
---@param y number
---@return number from 0 to 1
function terrain.height(x, y)
  local height, weight = 0, 0.533
  x, y = x / HILL_SIZE, y / HILL_SIZE
  for _ = 1, 4 do
    height = height + weight * noise(x, y)
    x, y, weight = x * 2.1 + 5.2, y * 2.1 + 1.3, weight / 2
  end
  return height
end

---@param height number
---@param light number from about -1 in shadow to 1 in the sun
---@return number red from 0 to 255, or somewhat beyond
---@return number green
---@return number blue
function terrain.colour(height, light)
  if height < SEA_LEVEL then
    return 10 + 90 * height, 20 + 240 * height, 80 + 220 * height
  end
  local shade, rise = 1 + 0.35 * light, (height - SEA_LEVEL) / (SNOW_LINE - SEA_LEVEL)
  if rise < 0.05 then
    return 200 * shade, 190 * shade, 135 * shade
  elseif rise > 1 then
    return 225 * shade, 230 * shade, 240 * shade
  end
  return (55 + 85 * rise) * shade, (130 - 15 * rise) * shade, (55 + 45 * rise) * shade
end

return terrain
