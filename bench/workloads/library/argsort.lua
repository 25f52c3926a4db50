local common = require("bench.workloads.common")
local gpu = require("gpu")

---@type bench.Workload
return {
  title = "a stable `argsort` of %d keys",
  sizes = { small = 3000, medium = 2 ^ 22, large = 2 ^ 24 },
  cases = common.KINDS_OF_KEYS,
  tolerance = 0,
  returns = true,
  target = { peer = "NumPy", speed = 2 },
  check = function(inputs, results)
    common.check_order(inputs[1], results[1])
  end,
  -- The peers count from 0.
  digest = function(order)
    return order - order:min()
  end,
  data = function(n, case)
    return { common.keys(n, case) }, { gpu.zeros(n, "int64") }
  end,
  prepare = function(_, keys)
    return function()
      return keys:argsort()
    end
  end,
}
