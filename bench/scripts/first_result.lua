-- Prints the seconds from a kernel's first call to its result, then how many kernels that compiled and loaded.
local gpu = require("gpu")
local shade = require("bench.shade")

local inputs = {}
for index = 1, 100 do
  inputs[index] = index / 64 - 0.75
end
local array = gpu.array(inputs, "float32")

-- A process's first build also starts the driver's compiler, which would flatter the cache.
gpu.run_on_gpu(array, math.abs):totable()

local before, started = gpu.stats(), gpu.clock()
local results = gpu.run_on_gpu(array, shade, { float = "float32" }):totable()
local seconds, after = gpu.clock() - started, gpu.stats()

for index, input in ipairs(inputs) do
  assert(math.abs(results[index] - shade(input)) < 1e-3, "the kernel gave a wrong result")
end
print(seconds, after.compiles - before.compiles, after.disk_hits - before.disk_hits)
