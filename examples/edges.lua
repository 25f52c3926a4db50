-- Finds the edges in a photograph with Sobel's filter.
--
--   lua examples/edges.lua INPUT.ppm OUTPUT.ppm
package.path = (arg[0]:match(".*/") or "") .. "?.lua;" .. package.path
local gpu = require("gpu")
local ppm = require("ppm")

local max, min = math.max, math.min

---@param picture ppm.Picture
---@return gpu.Array brightness From 0 to 1.
local function brightness_of(picture)
  local shape = { picture.height, picture.width }
  local bytes = gpu.frombytes(picture.samples, { picture.height, picture.width, 3 * picture.sample_bytes }, "uint8")
  local is_deep, maximum = picture.sample_bytes == 2, picture.maximum

  local function sample(pixel, channel)
    return is_deep and pixel[2 * channel - 1] * 256 + pixel[2 * channel] or pixel[channel]
  end

  return gpu.generate(shape, function(row, column)
    local pixel = bytes[row][column]
    return (0.299 * sample(pixel, 1) + 0.587 * sample(pixel, 2) + 0.114 * sample(pixel, 3)) / maximum
  end, { float = "float32" })
end

---@param image gpu.Array
---@return gpu.Array strength uint8; a step from black to white is well past 255.
local function edges_of(image)
  local height, width = #image, #image[1]

  -- The border repeats outwards, so the frame of the picture is not an edge.
  local function at(row, column)
    return image[max(1, min(height, row))][max(1, min(width, column))]
  end

  return gpu.run_on_gpu(image, function(i, j)
    local across = at(i - 1, j + 1)
      + 2 * at(i, j + 1)
      + at(i + 1, j + 1)
      - at(i - 1, j - 1)
      - 2 * at(i, j - 1)
      - at(i + 1, j - 1)
    local down = at(i + 1, j - 1)
      + 2 * at(i + 1, j)
      + at(i + 1, j + 1)
      - at(i - 1, j - 1)
      - 2 * at(i - 1, j)
      - at(i - 1, j + 1)
    return math.floor(255 * min(1, math.sqrt(across * across + down * down)) + 0.5)
  end, { dtype = "uint8" })
end

if #arg ~= 2 then
  io.stderr:write("usage: lua edges.lua INPUT.ppm OUTPUT.ppm\n")
  os.exit(2)
end

local ok, problem = pcall(function()
  local picture = ppm.read(arg[1])
  local edges = edges_of(brightness_of(picture))
  ppm.write(arg[2], gpu.stack({ edges, edges, edges }, 3))
  print(("Wrote %s (%d x %d)"):format(arg[2], picture.width, picture.height))
end)
if not ok then
  io.stderr:write(tostring(problem), "\n")
  os.exit(1)
end
