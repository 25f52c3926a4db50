-- This folder plans and launches the library's own kernels, which are in kernels/lua/. A driver checks its arguments,
-- allocates its results, and calls `core.job` with a description of the launch and the fields that the kernel reads:
--
--     local launch = { file = "filter", kernel = "test", name = "filter", first = 1, last = rank }
--     launch.shape, launch.gives = { count }, "bool"
--     local flags = core.job(launch, { fn = fn }, array)
--
-- A pending array is computed inside the kernel that reads it, so a driver only looks at one with `core.inspect`. It
-- frees its temporaries as soon as their last kernel is queued. Each file copies the globals that it uses as it loads,
-- so that a script may change or remove them. This file gives the methods of arrays, by name.
local methods = {
  filter = require("gpu.algorithms.filter"),
  histogram = require("gpu.algorithms.histogram"),
  gather = require("gpu.algorithms.move").gather,
  scatter = require("gpu.algorithms.move").scatter,
}

for name, method in pairs(require("gpu.algorithms.reductions").methods) do
  methods[name] = method
end

-- a:matmul, which is in C, adds up products with this.
require("gpu.core").hooks.sum_along = require("gpu.algorithms.fold").sum_along

return methods
