local abs, floor, max, min, sqrt = math.abs, math.floor, math.max, math.min, math.sqrt

local settings = { steps = 24, gain = 1.75, threshold = 0.001 }
local palette = { 0.0, 0.15, 0.4, 0.7, 0.9, 1.0 }

---A function of 30 lines with the usual ingredients: loops, branches, early exits, captures and a table.
---@param x number
---@return number
return function(x)
  local position, speed, travelled = x, 0.0, 0.0
  local bounces = 0
  for step = 1, settings.steps do
    speed = speed - 0.05 * position
    position = position + speed
    travelled = travelled + abs(speed)
    if position < -1 then
      position, speed = -2 - position, -speed * 0.5
      bounces = bounces + 1
    elseif position > 1 then
      position, speed = 2 - position, -speed * 0.5
      bounces = bounces + 1
    end
    if step > 4 and abs(speed) < settings.threshold then
      break
    end
  end
  local level = sqrt(travelled) * settings.gain
  while level > 1 do
    level = level * 0.5
  end
  if bounces % 2 == 1 then
    return 1 - level
  end
  local place = max(0, min(1, level)) * (#palette - 1) + 1
  local low = floor(place)
  local high = palette[low + 1] or palette[low]
  return palette[low] + (high - palette[low]) * (place - low)
end
