-- One convolution, in two forms. The weights are a square with an odd side, and the image is 0 beyond its edges.
local gpu = require("gpu")

local convolution = {}

local WIDTH, HEIGHT = 32, 8 -- Of a block.

---Each result pulls the pixels that it needs from the device's memory.
---@param image gpu.Array
---@param weights gpu.Array
---@return gpu.Array
function convolution.pull(image, weights)
  local side, middle = #weights, math.ceil(#weights / 2)
  return gpu.generate(image.shape, function(row, column)
    local sum = 0.0
    for i = 1, side do
      local line = image[row + middle - i]
      for j = 1, side do
        sum = sum + weights[i][j] * (line and line[column + middle - j] or 0)
      end
    end
    return sum
  end)
end

local function through_tile(image, weights, result)
  local side = #weights
  local tile = gpu.shared({ HEIGHT + side - 1, WIDTH + side - 1 }, image.dtype)
  local x, y = gpu.thread_id(1), gpu.thread_id(2)
  local column, row = gpu.global_id(1), gpu.global_id(2)
  local radius = math.floor(side / 2)
  for down = 0, #tile - 1, HEIGHT do
    for across = 0, #tile[1] - 1, WIDTH do
      if y + down <= #tile and x + across <= #tile[1] then
        local line = image[row + down - radius]
        tile[y + down][x + across] = line and line[column + across - radius] or 0
      end
    end
  end
  gpu.barrier()
  if row <= #result and column <= #result[row] then
    local sum = 0.0
    for i = 1, side do
      for j = 1, side do
        sum = sum + weights[i][j] * tile[y + side - i][x + side - j]
      end
    end
    result[row][column] = sum
  end
end

---A block's threads push its pixels, and a border around them, into shared memory once. The sums read them there.
---@param image gpu.Array
---@param weights gpu.Array
---@param options? gpu.KernelOptions
---@return gpu.Array
function convolution.push(image, weights, options)
  local result = gpu.empty(image.shape, image.dtype)
  local grid = { math.ceil(image.shape[2] / WIDTH), math.ceil(#image / HEIGHT) }
  gpu.kernel(through_tile, options):launch({ grid = grid, block = { WIDTH, HEIGHT } }, image, weights, result)
  return result
end

return convolution
