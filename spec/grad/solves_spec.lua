local differences = require("spec.support.differences")
local fails = require("spec.support.fails")
local gpu = require("gpu")

local check, sample = differences.check, differences.sample

local function positive(a)
  return a:matmul(a:transpose()) + gpu.eye(#a, "float64")
end

describe("the gradient of gpu.cg #doubles", function()
  it("goes to a dense matrix and to b", function()
    check(function(a, b)
      return (gpu.cg(positive(a), b, { tolerance = 1e-14 }))
    end, sample({ 2, 2 }), sample({ 2 }, 2))
  end)

  it("goes to what a function captures, as that was during the solve", function()
    check(function(d, k, b)
      local x = gpu.cg(function(u)
        return u * d * k
      end, b, { tolerance = 1e-14 })
      k = d:fill(9)
      return x
    end, sample({ 2 }), 1.5, sample({ 2 }, 2))
  end)

  it("is refused for an estimate that is no solution", function()
    fails("gpu.grad has no rule for the estimate of gpu.cg", check, function(a, b)
      return select(2, gpu.cg(positive(a), b, { max_iterations = 1 })).estimate
    end, sample({ 2, 2 }), sample({ 2 }, 2))
  end)
end)
