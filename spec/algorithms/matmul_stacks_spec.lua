-- a:matmul of stacks, by our own kernels, against NumPy's rules written in plain Lua.
local doubles = require("spec.support.doubles")
local gpu = require("gpu")
local products = require("spec.support.algorithms.products")

local function check(...)
  local names, launches = products.check_stacks("float32", ...)
  assert.same({ "matmul", 1 }, { names, launches })
end

-- Few and small, for the sake of Oclgrind.
describe("the product of stacks #schedules", function()
  it("is right for small matrices, for larger ones and for vectors", function()
    check({ 2, 1, 3, 2 }, { 3, 2, 3 })
    check({ 2, 17, 3 }, { 2, 3, 18 })
    check({ 3, 1, 40 }, { 3, 40, 9 })
    check({ 3, 1, 40 }, { 3, 40, 9 }, nil, { 3, 1, 2 })
  end)
end)

describe("a:matmul of stacks #backends", function()
  it("multiplies each pair of matrices", function()
    local a = gpu.array({ { { 1, 2 }, { 3, 4 } }, { { 0, 1 }, { 1, 0 } } }, "float32")
    assert.same({ { { 7, 10 }, { 15, 22 } }, { { 1, 0 }, { 0, 1 } } }, a:matmul(a):totable())
    assert.same({ { 21, 43 }, { 10, 1 } }, (a + 0):matmul({ 1, 10 }):totable())
  end)

  it("broadcasts, in one launch", function()
    for _, size in ipairs({ { 2, 3, 2 }, { 5, 6, 7 }, { 17, 9, 19 }, { 1, 20, 15 }, { 15, 20, 1 }, { 1, 9, 1 } }) do
      local m, k, n = size[1], size[2], size[3]
      check({ 3, m, k }, { 3, k, n })
      check({ 1, m, k }, { 1, k, n })
      check({ 2, 3, m, k }, { k, n })
      check({ m, k }, { 2, 3, k, n })
      check({ 2, 1, m, k }, { 3, k, n })
      check({ 2, 3, m, k }, { 2, 1, k, n })
      check({ 2, 1, m, k }, { 2, 3, k, n })
    end
    check({ 2, 1, 2, 1, 2, 1, 2, 3 }, { 2, 1, 2, 1, 2, 3, 2 })
  end)

  it("takes a vector on either side, and drops its dimension", function()
    for _, size in ipairs({ 3, 20 }) do
      check({ 2, 3, 4, size }, { size })
      check({ 2, 3, 4, size }, { size }, { 3, 1, 4, 2 }, { -1 })
      check({ size }, { 2, 3, size, 17 })
      check({ size }, { 1, size, 1 }, { -1 })
    end
  end)

  it("reads any view in place", function()
    local orders = { { 1, 2, 3, 4 }, { 1, 3, 2, 4 }, { 4, 3, 2, 1 }, { -2, 1, -4, 3 } }
    for _, size in ipairs({ { 3, 3, 3 }, { 17, 5, 18 }, { 1, 19, 17 } }) do
      for index, order in ipairs(orders) do
        check({ 2, 3, size[1], size[2] }, { 2, 3, size[2], size[3] }, order, orders[index % #orders + 1])
        check({ 2, 3, size[1], size[2] }, { size[2], size[3] }, order)
      end
    end
  end)

  it("does attention's two products on a cache of keys and values", function()
    for _, length in ipairs({ 1, 7, 150 }) do
      check({ 4, 1, 16 }, { 4, 16, length }, { 2, 1, 3 }, { 3, 1, 2 })
      check({ 4, 1, length }, { 4, length, 16 }, nil, { 2, 1, 3 })
    end
  end)

  it("does a long stack of tiny matrices", function()
    check({ 8300, 3, 3 }, { 8300, 3, 2 })
    check({ 8300, 3, 3 }, { 3, 2 })
  end)

  it("cuts a great depth into parts", function()
    products.check_stacks("float32", { 2, 2, 8200 }, { 2, 8200, 2 })
    products.check_stacks("float32", { 2, 1, 8200 }, { 2, 8200, 3 })
  end)

  it("computes in every dtype", function()
    for _, dtype in ipairs(doubles.usable({ "float64", "uint8" })) do
      local a = gpu.array({ { { 200, 1 } }, { { 2, 3 } } }, dtype)
      local result = a:matmul(a:transpose(2, 3))
      assert.same({ { { 40001 } }, { { 13 } } }, result:totable())
      assert.equal(dtype == "uint8" and "int64" or dtype, result.dtype)
    end
    products.check_stacks("int64", { 2, 17, 5 }, { 2, 5, 18 })
  end)

  it("takes empty sizes", function()
    local function product(first, second)
      return gpu.ones(first, "float32"):matmul(gpu.ones(second, "float32"))
    end
    assert.same({ 0, 2, 4 }, product({ 0, 2, 3 }, { 3, 4 }).shape)
    assert.same({ 5, 0, 2, 4 }, product({ 5, 1, 2, 3 }, { 0, 3, 4 }).shape)
    assert.same({ 2, 0 }, product(3, { 2, 3, 0 }).shape)
    assert.same({ { { 0, 0 } }, { { 0, 0 } } }, product({ 2, 1, 0 }, { 0, 2 }):totable())
  end)
end)
