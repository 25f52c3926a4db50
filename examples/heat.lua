-- Heat spreads from two hot spots over a plate whose edges are kept cold.
--
--   lua examples/heat.lua [SIZE [STEPS]]
package.path = (arg[0]:match(".*/") or "") .. "?.lua;" .. package.path
local gpu = require("gpu")
local sketch = require("sketch")

local size = math.floor(assert(tonumber(arg[1] or 512), "the size must be a number"))
local steps = math.floor(assert(tonumber(arg[2] or 5000), "the steps must be a number"))
local rate = 0.2 -- Above 0.25 the scheme is unstable.

local u = gpu.ones({ size, size }, "float32")
u[math.ceil(size / 3)][math.ceil(size / 3)] = size * size
u[math.ceil(size * 2 / 3)][math.ceil(size * 2 / 3)] = size * size / 2

-- The function is compiled once, and the plate stays on the device. Reading past an edge gives nil, as in Lua.
local started = gpu.clock()
for _ = 1, steps do
  u = gpu.run_on_gpu(u, function(v, i, j)
    local up, down = u[i - 1] and u[i - 1][j] or 0, u[i + 1] and u[i + 1][j] or 0
    return v + rate * (up + down + (u[i][j - 1] or 0) + (u[i][j + 1] or 0) - 4 * v)
  end)
end
local plate = u:totable()
local seconds = gpu.clock() - started

local total, hottest = 0, 0
for _, row in ipairs(plate) do
  for _, temperature in ipairs(row) do
    total, hottest = total + temperature, math.max(hottest, temperature)
  end
end

sketch(plate, function(temperature)
  return temperature / hottest
end)
print(("%d steps on %d x %d in %.2f s, on %s"):format(steps, size, size, seconds, gpu.device().name))
print(("Total heat %.6g, hottest point %.6g"):format(total, hottest))
