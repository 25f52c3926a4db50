-- Finds the edges in a photograph with Sobel's filter.
--
--   lua examples/edges.lua INPUT OUTPUT
--
-- Each is a PNG, JPEG, PGM or PPM file.
local gpu = require("gpu")

local max, min = math.max, math.min

---@param picture gpu.Array Grey or in colour. Any alpha is ignored.
---@return gpu.Array brightness From 0 to 1.
local function brightness_of(picture)
  local height, width, channels = picture.shape[1], picture.shape[2], picture.shape[3] or 1
  local pixels = picture:reshape({ height, width, channels })
  local white = picture.dtype == "uint16" and 65535 or 255

  return gpu.generate({ height, width }, function(row, column)
    local pixel = pixels[row][column]
    return (channels < 3 and pixel[1] or 0.299 * pixel[1] + 0.587 * pixel[2] + 0.114 * pixel[3]) / white
  end, { float = "float32" })
end

---@param image gpu.Array
---@return gpu.Array strength A step from black to white gives 4, and from 1 up is saved as white.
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
    return math.sqrt(across * across + down * down)
  end)
end

if #arg ~= 2 then
  io.stderr:write("usage: lua edges.lua INPUT OUTPUT\n")
  os.exit(2)
end

local ok, problem = pcall(function()
  local edges = edges_of(brightness_of(gpu.load(arg[1])))
  gpu.save(arg[2], edges, { range = { 0, 1 } })
  print(("Wrote %s (%d x %d)"):format(arg[2], edges.shape[2], edges.shape[1]))
end)
if not ok then
  io.stderr:write(tostring(problem), "\n")
  os.exit(1)
end
