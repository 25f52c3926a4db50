local gpu = require("gpu")

---@type bench.Workload
return {
  title = "a `histogram` of %d elements in 256 bins",
  sizes = { small = 3000, medium = 2 ^ 24, large = 2 ^ 26 },
  dtypes = { "float32", "float64" },
  tolerance = 0,
  passes = 1,
  returns = true,
  data = function(n)
    return { gpu.rand(n) }, { gpu.zeros(256, "int32") }
  end,
  prepare = function(_, values)
    return function()
      return values:histogram(256, 0, 1)
    end
  end,
}
