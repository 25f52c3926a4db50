local gpu = require("gpu")

---@type bench.Workload
return {
  title = "the `max` of %d elements",
  sizes = { small = 3000, medium = 2 ^ 24, large = 2 ^ 26 },
  tolerance = 0,
  passes = 1,
  returns = true,
  target = { peer = "NumPy", speed = 1 },
  data = function(n)
    return { gpu.randn(n) }, { gpu.zeros(1) }
  end,
  prepare = function(_, values)
    return function()
      return values:max()
    end
  end,
}
