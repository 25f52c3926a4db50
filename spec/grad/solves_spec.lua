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

describe("the gradient of dense linear algebra #doubles", function()
  it("goes through gpu.solve", function()
    check(gpu.solve, positive(sample({ 2, 2 })), sample({ 2 }, 2))
  end)
end)

describe("the gradient of a factorization #doubles #posix", function()
  local function float64(nest)
    return gpu.array(nest, "float64")
  end

  it("agrees with central differences", function()
    check(function(a)
      local values, vectors = gpu.eigh(positive(a))
      local u, s, vh = gpu.svd(a)
      return gpu.cholesky(positive(a)), values, vectors * vectors, u:matmul(vh), s, gpu.qr(a, { mode = "r" }) ^ 2
    end, sample({ 2, 2 }))
  end)

  it("is refused for the vectors of a repeated value, but not for the others", function()
    local a = float64({ { 1, 0, 0 }, { 0, 1, 0 }, { 0, 0, 3 } })
    local function squared_vector(column)
      return function(m)
        local values, vectors = gpu.eigh((m + m:transpose()) / 2)
        return values:sum(), vectors[{ {}, column }]:sum() ^ 2
      end
    end
    check(squared_vector(3), a)
    fails("no rule for gpu.eigh by the vectors of a repeated value", check, squared_vector(1), a)
    fails("no rule for gpu.svd by the vectors of a repeated value", check, gpu.svd, a)
  end)

  it("is refused where the rank is not full", function()
    local a = float64({ { 1, 2 }, { 2, 4 } })
    fails("no rule for gpu.svd by the vectors of a singular value of 0", check, gpu.svd, a)
    fails("no rule for gpu.qr of a matrix whose first columns depend on each other", check, gpu.qr, a)
    fails("no rule for gpu.lstsq by a matrix of less than full rank", check, gpu.lstsq, a, sample({ 2 }))
  end)

  it("is refused for vectors that only complete a basis", function()
    fails("no rule for gpu.qr by the vectors that only complete a basis", check, function(a)
      return gpu.qr(a, { mode = "complete" })
    end, sample({ 2, 1 }))
  end)
end)
