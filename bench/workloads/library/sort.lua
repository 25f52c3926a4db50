local common = require("bench.workloads.common")
local gpu = require("gpu")

---@type bench.Workload
return {
  title = "a `sort` of %d keys",
  sizes = { small = 3000, medium = 2 ^ 22, large = 2 ^ 25 },
  dtypes = { "float32", "float64" },
  cases = common.KINDS_OF_KEYS,
  tolerance = 0,
  returns = true,
  target = { peer = "NumPy", speed = 0.7 },
  check = function(inputs, results)
    local keys = inputs[1]
    local order = keys:argsort()
    common.check_order(keys, order)
    assert(keys:gather(order):eq(results[1]):all(), "the keys are not sorted")
  end,
  data = function(n, case)
    return { common.keys(n, case) }, { gpu.zeros(n) }
  end,
  prepare = function(_, keys)
    return function()
      return keys:sort()
    end
  end,
}
