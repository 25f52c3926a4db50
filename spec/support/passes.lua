-- Shows the IR after each of the compiler's passes. It needs no device and builds nothing.
local core = require("gpu.core")

local passes = {}

-- These override fields of a Target (src/abi/target.h).
passes.CPU = { is_cpu = true, has_vectors = true, has_barriers = false, float_lanes = 8 }
passes.GPU = { full_launch = 100000 }

-- passes.array(shape, dtype) stands for an array that a kernel captures.
passes.array = core.sample_array

-- Gives {pass =, listing =} for each pass, in order. The options are gpu.translate's, and without `args` the function
-- gets its indices. For a cooperative kernel, the shape is the number of blocks.
function passes.list(fn, options, shape, target)
  return core.list_passes(fn, options or {}, shape or 1000, target or passes.GPU)
end

function passes.print(...)
  for _, step in ipairs(passes.list(...)) do
    io.write("== ", step.pass, "\n", step.listing, "\n")
  end
end

return passes
