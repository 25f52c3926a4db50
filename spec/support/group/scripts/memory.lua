-- Prints the bytes that are live, and the most that have been, after a long loop that drops its arrays.
local gpu = require("gpu")

local height, width, steps = tonumber(arg[1]), tonumber(arg[2]), tonumber(arg[3])
local u = gpu.ones({ height, width }, "float32")
for _ = 1, steps do
  u = gpu.generate({ height, width }, function(i, j)
    return (u[math.max(i - 1, 1)][j] + u[math.min(i + 1, height)][j]) / 2
  end)
end
assert(u[height][width] == 1)
collectgarbage()
collectgarbage()
print(gpu.stats().bytes_live, gpu.stats().bytes_peak)
