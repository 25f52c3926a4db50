-- gpu.randint and gpu.randperm.
local builtins = ... ---@type kernels.Builtins
local library, math = builtins.library, builtins.math

local draw = {}

---@return integer
function draw.bits()
  return math.random(library.lowest("int64"), library.highest("int64"))
end

---Draws just enough bits, and again while they are too great. That leaves no bias, however wide the range is.
---@param job {low: integer, high: integer}
---@return integer
function draw.integer(job)
  local span = job.high - job.low -- It wraps, and counts as unsigned.
  local mask = span
  for power = 0, 5 do
    mask = library.bor(mask, library.shift_right(mask, library.shift_left(1, power)))
  end
  local drawn
  repeat
    drawn = library.band(draw.bits(), mask)
  until not math.ult(span, drawn)
  return job.low + drawn
end

return draw
