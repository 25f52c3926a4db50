local gpu = require("gpu")
local hash = require("bench.workloads.hash")

---@type bench.Workload
return {
  title = "4 rounds of Jenkins's mix, %d keys",
  sizes = { small = 1000, medium = 2 ^ 23, large = 2 ^ 26 },
  dtypes = { "uint32" },
  tolerance = 0,
  element = hash,
  data = function(n)
    return { (gpu.rand(n, "float64") * 2 ^ 32):astype("uint32") }, { gpu.zeros(n, "uint32") }
  end,
  prepare = function(_, keys, out)
    return function()
      gpu.map(hash, keys, { out = out })
    end
  end,
}
