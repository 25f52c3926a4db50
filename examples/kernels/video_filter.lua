-- Blurs a frame, so that a camera's noise does not count, and then finds its edges with Sobel's filter.
local gpu = require("gpu")

local max, min = math.max, math.min

local GAIN = 1.5
local FLOATS = { float = "float32" }

---@param frame string Rows of red, green and blue bytes.
---@param height integer
---@param width integer
---@return string frame White edges on black.
return function(frame, height, width)
  local shape, rgb = { height, width }, gpu.frombytes(frame, { height, width, 3 }, "uint8")

  -- The border repeats outwards, so the frame of the picture is not an edge.
  local function at(image, row, column)
    return image[max(1, min(height, row))][max(1, min(width, column))]
  end

  local function blur(image, down, across)
    return gpu.generate(shape, function(i, j)
      local near = at(image, i - down, j - across) + at(image, i + down, j + across)
      local far = at(image, i - 2 * down, j - 2 * across) + at(image, i + 2 * down, j + 2 * across)
      return (6 * image[i][j] + 4 * near + far) / 16
    end)
  end

  local grey = gpu.generate(shape, function(i, j)
    return 0.299 * rgb[i][j][1] + 0.587 * rgb[i][j][2] + 0.114 * rgb[i][j][3]
  end, FLOATS)
  local soft = blur(blur(grey, 0, 1), 1, 0)

  gpu.each(shape, function(i, j)
    local falling, rising =
      at(soft, i + 1, j + 1) - at(soft, i - 1, j - 1), at(soft, i - 1, j + 1) - at(soft, i + 1, j - 1)
    local across = falling + rising + 2 * (at(soft, i, j + 1) - at(soft, i, j - 1))
    local down = falling - rising + 2 * (at(soft, i + 1, j) - at(soft, i - 1, j))
    local level = math.floor(min(255, GAIN * math.sqrt(across * across + down * down)))
    rgb[i][j][1], rgb[i][j][2], rgb[i][j][3] = level, level, level
  end)
  return rgb:tobytes()
end
