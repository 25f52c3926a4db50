-- Algorithms on float16 and bfloat16 give what they give for the same numbers in float32. spec/full/halves_spec.lua has
-- all of them; these are the ones with code of their own.
local gpu = require("gpu")
local halves = require("spec.support.algorithms.halves")
local products = require("spec.support.algorithms.products")

describe("an algorithm on halves #schedules", function()
  for _, name in ipairs({ "sum", "sort", "scatter_add", "convolve" }) do
    it(name .. " agrees with float32", function()
      halves.check_operation(name, "float16", { 5, 40 })
    end)
  end

  it("adds up in float32", function()
    assert.equal(5000, gpu.ones(5000, "float16"):sum())
  end)

  it("never draws 1 in gpu.rand", function()
    local drawn = gpu.rand(4000, "bfloat16"):totable()
    table.sort(drawn)
    assert.same({ 0, 255 / 256 }, { drawn[1], drawn[#drawn] })
  end)

  it("multiplies matrices where they lie", function()
    products.check("float16", 7, 37, 35, products.BOTH_WAYS)
    assert.equal("matmul", (products.check_stacks("bfloat16", { 3, 2, 5 }, { 3, 5, 2 })))
  end)

  it("multiplies a matrix and a vector with no wider copy", function()
    local matrix, row, column = products.matrix(40, 50), products.matrix(1, 40, 2), products.matrix(50, 1, 3)
    local weights = gpu.array(matrix, "bfloat16")
    local left, right = gpu.array(row[1], "float32"), gpu.array(column, "float32"):reshape(50)
    local kernels = products.kernels_of(function()
      assert.same(products.multiply(row, matrix)[1], left:matmul(weights):totable())
      products.expect(products.multiply(matrix, column), weights:matmul(right):reshape({ 40, 1 }), "by a column")
    end)
    assert.is_nil(kernels:find("expression"))
  end)
end)
