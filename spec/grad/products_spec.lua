local differences = require("spec.support.differences")

local check, sample = differences.check, differences.sample

local function product(a, b)
  return a:matmul(b)
end

describe("the gradient of a product #doubles", function()
  it("goes to both matrices", function()
    check(product, sample({ 2, 3 }), sample({ 3, 2 }, 2))
  end)

  it("goes to a vector and a matrix", function()
    check(product, sample({ 3 }), sample({ 3, 2 }, 2))
  end)

  it("is added up for a matrix that meets a stack", function()
    check(product, sample({ 2, 2, 3 }), sample({ 3, 2 }, 2))
  end)
end)
