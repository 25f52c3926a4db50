-- Draws the Mandelbrot set, and times one function on the device and in plain Lua.
--
--   lua examples/mandelbrot.lua [OUTPUT [WIDTH]]
--
-- OUTPUT may end in .png or .jpg, or in .ppm, which needs no library.
package.path = (arg[0]:match(".*/") or "") .. "?.lua;" .. package.path
local gpu = require("gpu")
local sketch = require("sketch")

local path = arg[1] or "mandelbrot.ppm"
local width = math.floor(assert(tonumber(arg[2] or 1200), "the width must be a number"))
local height, steps, pixel = math.ceil(width * 3 / 4), 256, 3.2 / width

---@param row integer
---@param column integer
---@return integer
local function escape_count(row, column)
  local cx, cy = column * pixel - 2.3, row * pixel - 1.2
  local x, y, count = 0.0, 0.0, 0
  while count < steps and x * x + y * y <= 4 do
    x, y = x * x - y * y + cx, 2 * x * y + cy
    count = count + 1
  end
  return count
end

---@generic T
---@param work fun(): T
---@return T result, number seconds
local function timed(work)
  local started = gpu.clock()
  local result = work()
  return result, gpu.clock() - started
end

local function on_device()
  local counts = gpu.generate({ height, width }, escape_count)
  gpu.sync() -- A launch returns before its work is done.
  return counts
end

local function in_plain_lua()
  local counts = {}
  for row = 1, height do
    local line = {}
    for column = 1, width do
      line[column] = escape_count(row, column)
    end
    counts[row] = line
  end
  return counts
end

local device, jit = gpu.device(), package.loaded.jit
local _, first_seconds = timed(on_device)
local counts, device_seconds = timed(on_device)
local plain_counts, plain_seconds = timed(in_plain_lua)

local device_counts, differing = counts:totable(), 0
for row = 1, height do
  for column = 1, width do
    differing = differing + (device_counts[row][column] == plain_counts[row][column] and 0 or 1)
  end
end

---@param count number
---@return number
local function brightness(count)
  return math.sqrt(count / steps)
end

local gains = { 1.6, 2.4, 4.0 } -- Blue saturates first, then green, then red.
local colours = gpu.generate({ height, width, 3 }, function(row, column, channel)
  local count = counts[row][column]
  return count == steps and 0 or math.floor(255 * math.min(1, brightness(count) ^ 1.5 * gains[channel]))
end, { dtype = "uint8" })
gpu.save(path, colours)

sketch(device_counts, brightness)
print(("Device:     %s"):format(device.name))
print(("Picture:    %s (%d x %d)"):format(path, width, height))
print(("Plain Lua:  %.1f ms on %s"):format(1000 * plain_seconds, jit and jit.version or _VERSION))
print(
  ("Kernel:     %.1f ms (%.0f ms for the first call, which prepares it)"):format(
    1000 * device_seconds,
    1000 * first_seconds
  )
)
print(("Speed-up:   %.1f times, with %d pixels differing"):format(plain_seconds / device_seconds, differing))
