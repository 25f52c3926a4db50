local common = require("bench.workloads.common")
local gpu = require("gpu")

---@type bench.Workload
return {
  title = "`a:matmul(b)` with sides of %d, or up to four times that beside a vector",
  sizes = { small = 24, medium = 1024, large = 4096 },
  cases = { "matrices", "matrix by vector", "vector by matrix" },
  returns = true,
  pause = common.BLAS_PAUSE,
  target = { peer = "NumPy", speed = 0.9 },
  -- Between matrices, each row's sum is that row of `a` times the sums of the rows of `b`.
  check = function(inputs, results)
    local a, b, product = inputs[1], inputs[2], results[1]
    local expected = #b.shape == 1 and a:dot(b, 2)
      or #a.shape == 1 and b:dot(a:reshape({ #a, 1 }), 1)
      or a:dot(b:sum(2), 2)
    local found = #product.shape == 2 and product:sum(2) or product
    assert((found / expected - 1):abs():max() < 1e-4, "the product is wrong")
  end,
  data = function(n, case)
    if case == "matrices" then
      return { gpu.rand({ n, n }), gpu.rand({ n, n }) }, { gpu.zeros({ n, n }) }
    end
    local side = math.min(4 * n, 8192)
    local matrix, vector = gpu.rand({ side, side }), gpu.rand(side)
    return case == "matrix by vector" and { matrix, vector } or { vector, matrix }, { gpu.zeros(side) }
  end,
  prepare = function(_, a, b)
    return function()
      return a:matmul(b)
    end
  end,
}
