local example = require("bench.workloads.example")
local gpu = require("gpu")

---@type bench.Workload
return {
  title = "examples/fluid.lua on %d x %d cells, for 8 steps a cell",
  sizes = { small = 32, medium = 128, large = 256 },
  tolerance = 0.15,
  returns = true,
  target = { peer = "Taichi", speed = 1.5 },
  -- Half of the block starts in the upper half of the tank.
  check = function(_, results)
    local blocks = example.block_means(results[1], 2)
    assert(blocks[1]:sum() < 0.05 * blocks:sum(), "the water has not fallen")
  end,
  digest = function(canvas)
    return example.block_means(canvas, 3)
  end,
  data = function(n)
    return {}, { gpu.zeros({ 3 * n, 3 * n }) }
  end,
  prepare = function(n)
    return example.load("fluid", n, 8 * n)
  end,
}
