-- Convolves an image in both forms of kernels/convolution.lua, checks them in plain Lua, and compares their speed.
--
--   lua examples/convolution.lua [HEIGHT [WIDTH [RADIUS]]]
package.path = (arg[0]:match(".*/") or "") .. "../?.lua;" .. package.path
local convolution = require("examples.kernels.convolution")
local gpu = require("gpu")

local height = math.floor(assert(tonumber(arg[1] or 1080), "the height must be a number"))
local width = math.floor(assert(tonumber(arg[2] or 1920), "the width must be a number"))
local radius = math.floor(assert(tonumber(arg[3] or 2), "the radius must be a number"))
local side = 2 * radius + 1

local image, weights = gpu.rand({ height, width }, "float32"), gpu.rand({ side, side }, "float32")

local pixels, taps, expected = image:totable(), weights:totable(), {}
for row = 1, height do
  expected[row] = {}
  for column = 1, width do
    local sum = 0
    for i = math.max(1, row - radius), math.min(height, row + radius) do
      for j = math.max(1, column - radius), math.min(width, column + radius) do
        sum = sum + pixels[i][j] * taps[row - i + radius + 1][column - j + radius + 1]
      end
    end
    expected[row][column] = sum
  end
end

print(("%d x %d pixels and %d x %d weights, on %s"):format(height, width, side, side, gpu.device().name))
for _, form in ipairs({ "pull", "push" }) do
  for row, line in ipairs(convolution[form](image, weights):totable()) do
    for column, value in ipairs(expected[row]) do
      assert(math.abs(line[column] - value) <= 1e-4 * value, "a pixel differs from plain Lua's")
    end
  end
  local seconds = gpu.bench(function()
    convolution[form](image, weights)
  end).median
  local bytes = 8 * image.count -- A pixel is read once and written once, at best.
  print(("%s agrees with plain Lua: %.3f ms, %.1f GB/s"):format(form, 1000 * seconds, bytes / seconds / 1e9))
end
