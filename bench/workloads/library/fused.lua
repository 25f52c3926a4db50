local gpu = require("gpu")

---@type bench.Workload
return {
  title = "`(a * b + c):exp():sum()` of %d elements",
  sizes = { small = 3000, medium = 2 ^ 24, large = 2 ^ 26 },
  tolerance = 2e-3,
  passes = 1,
  returns = true,
  target = { peer = "NumPy", speed = 3 },
  data = function(n)
    return { gpu.rand(n), gpu.rand(n), gpu.rand(n) }, { gpu.zeros(1) }
  end,
  prepare = function(_, a, b, c)
    return function()
      return (a * b + c):exp():sum()
    end
  end,
}
