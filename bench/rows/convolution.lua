local convolution = require("examples.kernels.convolution")
local data = require("bench.data")
local native = require("bench.native")
local throughput = require("bench.throughput")

-- As in the hand-written kernels.
local WIDTH, HEIGHT, RADIUS = 32, 8, 2
local SIDE = 2 * RADIUS + 1

---@param image table Row after row.
---@param weights table
---@param size integer
---@param index integer
---@return number
local function pixel(image, weights, size, index)
  local row, column, sum = math.ceil(index / size), (index - 1) % size + 1, 0
  for i = math.max(1, row - RADIUS), math.min(size, row + RADIUS) do
    local above, first_weight = (i - 1) * size, (row - i + RADIUS) * SIDE + column + RADIUS + 1
    for j = math.max(1, column - RADIUS), math.min(size, column + RADIUS) do
      sum = sum + image[above + j] * weights[first_weight - j]
    end
  end
  return sum
end

---@param size integer
---@return bench.Work
local function work(size)
  local count, buffer = size * size, native.buffer(size * size)
  local pixels, taps = data.noise(count, 0, 1, 13), data.noise(SIDE * SIDE, -1, 1, 1301)
  local repeated_pixels = setmetatable({}, {
    __index = function(_, index)
      return pixels:at(index)
    end,
  })
  local function ours(options)
    local image, weights = pixels.array:reshape({ size, size }), taps.array:reshape({ SIDE, SIDE })
    return function()
      return { convolution.push(image, weights, options) }
    end
  end
  local threads = { WIDTH * math.ceil(size / WIDTH), HEIGHT * math.ceil(size / HEIGHT) }
  return {
    title = ("%d x %d weights over %d x %d pixels, through shared memory"):format(SIDE, SIDE, size, size),
    count = count,
    bytes = 8 * count,
    tolerance = 1e-5,
    element = function(index)
      return pixel(repeated_pixels, taps.values, size, index)
    end,
    loops = function(storage)
      local image, weights, result = storage(count, pixels), storage(SIDE * SIDE, taps), storage(count)
      return function()
        for index = 1, count do
          result[index] = pixel(image, weights, size, index)
        end
        return { result }
      end
    end,
    ours = ours(),
    unchecked = ours({ unchecked = true }),
    forms = { { kernel = "scalar", global = threads, groups = { { WIDTH, HEIGHT } } } },
    launch = function(kernel, global, group)
      native.bind(kernel, "bbbii", pixels.buffer, taps.buffer, buffer, size, size)
      native.enqueue(kernel, global, group)
      return { buffer }
    end,
  }
end

return throughput.row({
  name = "convolution",
  sizes = { small = 36, medium = 1024, large = 8192 },
  host_size = 256,
  work = work,
  cpu_target = 0.9,
})
