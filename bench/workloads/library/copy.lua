local gpu = require("gpu")

---@type bench.Workload
return {
  title = "a copy of %d elements, which shows what memory allows",
  sizes = { small = 3000, medium = 2 ^ 24, large = 2 ^ 26 },
  tolerance = 0,
  passes = 1,
  data = function(n)
    return { gpu.rand(n) }, { gpu.zeros(n) }
  end,
  prepare = function(_, values, out)
    return function()
      out:assign(values)
    end
  end,
}
