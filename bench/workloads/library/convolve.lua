local gpu = require("gpu")

---@type bench.Workload
return {
  title = "`a:convolve` of %d x %d pixels with 7 x 7 weights",
  sizes = { small = 24, medium = 2048, large = 8192 },
  tolerance = 1e-5,
  returns = true,
  target = { peer = "NumPy", speed = 5 },
  data = function(n)
    return { gpu.rand({ n, n }), gpu.rand({ 7, 7 }) }, { gpu.zeros({ n, n }) }
  end,
  prepare = function(_, image, weights)
    return function()
      return image:convolve(weights)
    end
  end,
}
