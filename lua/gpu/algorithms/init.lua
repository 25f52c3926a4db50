-- This folder plans and launches the library's own kernels, which are in kernels/lua/. A driver checks its arguments,
-- allocates its results, and calls `core.job` with one table, which describes the launch and has the fields that the
-- kernel reads:
--
--     local job = { file = "filter", kernel = "test", name = "filter", device = device, first = 1, last = rank }
--     job.shape, job.gives, job.fn = { count }, "bool", fn
--     local flags = core.job(job, array)
--
-- A pending array is computed inside the kernel that reads it, so a driver only looks at one with `core.inspect`. It
-- frees its temporaries as soon as their last kernel is queued. Each file copies the globals that it uses as it loads,
-- so that a script may change or remove them. This file gives the methods of arrays, by name.
local moves = require("gpu.algorithms.move")

local methods = require("gpu.algorithms.reductions").methods
methods.gather, methods.scatter = moves.gather, moves.scatter
methods.filter = require("gpu.algorithms.filter")
methods.histogram = require("gpu.algorithms.histogram")

-- a:matmul, which is in C, adds up products with this.
require("gpu.core").hooks.sum_along = require("gpu.algorithms.fold").sum_along

return methods
