local common = require("bench.workloads.common")
local convolution = require("examples.kernels.convolution")
local gpu = require("gpu")

---@type bench.Workload
return {
  title = "5 x 5 weights over %d x %d pixels, through shared memory",
  sizes = { small = 36, medium = 1024, large = 8192 },
  tolerance = 1e-5,
  passes = 1,
  returns = true,
  data = function(n)
    return { common.uniform({ n, n }, 0, 1), common.uniform({ 5, 5 }, -1, 1) }, { gpu.zeros({ n, n }) }
  end,
  prepare = function(_, image, weights)
    return function()
      return convolution.push(image, weights)
    end
  end,
}
