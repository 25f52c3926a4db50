local gpu = require("gpu")

describe("a checkpoint inside another", function()
  it("may use a constant array that the outer one has made", function()
    local inner = gpu.checkpoint(function(a, factors)
      return a * factors
    end)
    local outer = gpu.checkpoint(function(a)
      return inner(a, gpu.array({ 2, 3 })):sum()
    end)
    local value, gradient = gpu.grad(outer)(gpu.array({ 1, 1 }))
    assert.same({ 5, { 2, 3 } }, { value, gradient:totable() })
  end)
end)
