local common = require("bench.workloads.common")
local diffuse = require("bench.diffuse")
local gpu = require("gpu")

local RATE, STEPS = 0.2, 10

---@type bench.Workload
return {
  title = "10 steps of a 5-point stencil on %d x %d, each into a new array",
  sizes = { small = 32, medium = 2048, large = 8192 },
  tolerance = 1e-5,
  passes = STEPS,
  returns = true,
  constants = { rate = RATE, steps = STEPS },
  -- Heat from a single point would spread through subnormal numbers, and time those instead.
  data = function(n)
    return { common.uniform({ n, n }, 1, 65) }, { gpu.zeros({ n, n }) }
  end,
  prepare = function(_, start)
    return function()
      return diffuse(start, RATE, STEPS)
    end
  end,
}
