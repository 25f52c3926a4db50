-- a:matmul by our own kernels: these products are too small for a library. blas_spec.lua has the libraries.
local child = require("spec.support.child")
local counts = require("spec.support.counts")
local doubles = require("spec.support.doubles")
local fails = require("spec.support.fails")
local gpu = require("gpu")
local host = require("spec.support.host")
local products = require("spec.support.algorithms.products")

local A, B = { { 1, 2, 3 }, { 4, 5, 6 } }, { { 1, 0 }, { 2, 1 }, { -1, 3 } }
local PRODUCT = { { 2, 11 }, { 8, 23 } }

local function float32(values)
  return gpu.array(values, "float32")
end

-- Few and small, for the sake of Oclgrind.
describe("the product of matrices #schedules", function()
  it("is right over two slices, along rows and along columns", function()
    local a, b = products.matrix(5, 9, 1), products.matrix(9, 3, 2)
    local result = float32(a):matmul(products.lay_out(b, "float32", products.LAYOUTS[3]))
    products.expect(products.multiply(a, b), result, "the product")
  end)

  it("is right for eight-byte elements, in a larger tile", function()
    local a, b = products.matrix(33, 2, 1), products.matrix(2, 34, 2)
    products.expect(products.multiply(a, b), gpu.array(a, "int64"):matmul(b), "the product")
  end)
end)

describe("a:matmul #backends", function()
  it("stays exact where TF32 is allowed, for any shapes", function()
    local a, allowed = float32({ { 4097, 1 }, { 0, 1 } }), { tf32 = true }
    assert.same({ { 4097, 1 }, { 0, 1 } }, a:matmul({ { 1, 0 }, { 0, 1 } }, allowed):totable())
    assert.same({ 4098, 1 }, a:matmul({ 1, 1 }, allowed):totable())
    assert.equal(4098, a[1]:matmul({ 1, 1 }, allowed))
  end)

  it("reads every layout of either factor", function()
    products.check("float32", 5, 9, 3, products.LAYOUTS)
    products.check("float32", 7, 17, 18, products.BOTH_WAYS)
  end)

  it("is right around the edges of a tile, in every dtype", function()
    for _, dtype in ipairs(doubles.usable({ "float32", "float64", "int64" })) do
      products.check(dtype, 2, 1, 2)
      products.check(dtype, 12, 8, 32)
      products.check(dtype, 33, 7, 35)
    end
  end)

  it("keeps a NaN or an infinity to its own row and column", function()
    local a = float32({ { 1, 2, math.huge }, { 0 / 0, 1, 1 }, { 1, 2, 3 } })
    local result = a:matmul({ { 1, 1 }, { 1, 1 }, { 1, -1 } }):totable()
    assert.same({ { math.huge, -math.huge }, { 6, 0 } }, { result[1], result[3] })
    assert.is_true(result[2][1] ~= result[2][1] and result[2][2] ~= result[2][2])
  end)

  it("cuts a great depth into parts", function()
    products.check("float32", 3, 9001, 2, products.BOTH_WAYS)
  end)

  -- The emulated GPU has four units, so the first sizes get each of the larger tiles.
  it("is right over many tiles and slices #doubles", function()
    products.check("float32", 200, 9, 135, products.BOTH_WAYS)
    products.check("float32", 61, 17, 250, products.BOTH_WAYS)
    products.check("int64", 61, 17, 250)
    products.check("float32", 1600, 2, 7)
    products.check("float32", 2, 2, 4200)
    products.check("float32", 13, 530, 35, products.BOTH_WAYS)
    products.check("float64", 13, 270, 19, products.BOTH_WAYS)
    products.check("int64", 7, 270, 19)
  end)

  it("takes one launch and no copy for views, and names it", function()
    local a, b = products.lay_out(A, "float32", products.LAYOUTS[6]), float32(A):transpose()
    assert.equal(1, counts.launches(a.matmul, a, b))
    assert.equal("matmul", products.kernels_of(a.matmul, a, b))
  end)

  it("multiplies a vector from either side, in every layout", function()
    products.check("float32", 21, 35, 1, products.LAYOUTS)
    products.check("float32", 1, 35, 21, products.LAYOUTS)
    products.check("float32", 1, 35, 1)
    products.check("float32", 5, 1, 1)
    products.check("int64", 19, 22, 1, products.BOTH_WAYS)
  end)

  it("multiplies a vector by a long or a wide matrix", function()
    products.check("float32", 9, 4200, 1, products.BOTH_WAYS)
    products.check("float32", 1, 6, 4200, products.BOTH_WAYS)
  end)

  it("drops the dimension of a vector, and gives a number for two", function()
    local a, x = float32(A), float32({ 1, 2, -1 })
    assert.same({ 2, 8 }, a:matmul(x):totable())
    assert.same({ 2, 8 }, x:matmul(a:transpose()):totable())
    assert.same({ 6 }, x:matmul({ { 1 }, { 2 }, { -1 } }):totable())
    assert.same({ 6 }, float32({ { 1, 2, -1 } }):matmul(x):totable())
    assert.equal(6, x:matmul(x))
    assert.equal(8, x:matmul({ 4, 5, 6 }))
  end)

  it("stores no pending or narrow matrix for a vector", function()
    local narrow, x = gpu.full({ 100, 50 }, 200, "uint8"), gpu.ones(50, "float32")
    host.collect()
    for _, matrix in ipairs({ narrow, narrow + 0 }) do
      local before = gpu.stats()
      local result = matrix:matmul(x)
      assert.same({ "float32", 10000, 10000 }, { result.dtype, result[1], result[100] })
      assert.same(1, gpu.stats().launches - before.launches)
      assert.is_true(gpu.stats().bytes_live - before.bytes_live < 5000)
    end
  end)

  it("gives the widest float dtype, or else int64 #doubles", function()
    for _, case in ipairs({
      { "float32", "float64", "float64" },
      { "float64", "float32", "float64" },
      { "uint8", "float32", "float32" },
      { "uint8", "int64", "int64" },
    }) do
      local result = gpu.array(A, case[1]):matmul(gpu.array(B, case[2]))
      assert.same({ case[3], PRODUCT }, { result.dtype, result:totable() })
    end
    local bytes = gpu.full({ 2, 2 }, 255, "uint8")
    assert.equal(130050, bytes:matmul(bytes)[2][2])
    local links = gpu.array({ { true, true }, { false, true } }, "bool")
    assert.same({ { 1, 2 }, { 0, 1 } }, links:matmul(links):totable())
  end)

  it("lets a table take the array's float dtype", function()
    local halves = { { 0.5, 0 }, { 0, 0.5 }, { 0, 0 } }
    assert.equal("float32", float32(A):matmul(halves).dtype)
    assert.equal("int64", gpu.array(A, "int64"):matmul(B).dtype)
    local result = gpu.array(A, "int64"):matmul(halves)
    assert.same({ gpu.default_dtype(), { { 0.5, 1 }, { 2, 2.5 } } }, { result.dtype, result:totable() })
  end)

  it("is exact for integers past 2^53, and wraps at 2^64", function()
    local a = gpu.array({ { 2 ^ 31 + 1, 1 }, { 2 ^ 40, -2 ^ 40 } }, "int64")
    local result = a:matmul(gpu.array({ { 2 ^ 31 + 1, 0 }, { 2, 2 ^ 30 } }, "int64"))
    assert.equal("\3\0\0\0\1\0\0\64", result[{ 1, { 1, 1 } }]:tobytes())
    assert.equal(0, result[2][2])
  end)

  it("computes pending factors, and leaves them usable", function()
    local a = float32(A) + 0
    assert.same(PRODUCT, a:matmul(float32(B) + 0):totable())
    assert.same(A, a:totable())
  end)

  it("keeps no temporary", function()
    local a, b = gpu.array(A, "uint8"), float32(B)
    host.collect()
    collectgarbage("stop")
    local before = gpu.stats().bytes_live
    a:matmul(b):free()
    local after = gpu.stats().bytes_live
    collectgarbage("restart")
    assert.equal(before, after)
  end)

  it("takes empty sizes", function()
    local function product(first, second)
      return gpu.ones(first, "float32"):matmul(gpu.ones(second, "float32"))
    end
    assert.same({ { 0, 0, 0 }, { 0, 0, 0 } }, product({ 2, 0 }, { 0, 3 }):totable())
    assert.same({ 0, 0 }, product({ 2, 0 }, 0):totable())
    assert.same({ 0, 3 }, product({ 0, 2 }, { 2, 3 }).shape)
    assert.same({ 0 }, product(2, { 2, 0 }).shape)
    assert.equal(0, product(0, 0))
  end)

  it("follows the rules for a failed kernel", function()
    products.check_failure()
  end)

  it("names what is wrong with its arguments", function()
    local a, freed = float32(A), float32(B)
    freed:free()
    fails("cannot multiply shapes {2, 3} and {2, 3}: the inner sizes 3 and 2 differ", a.matmul, a, a)
    fails("shapes {3} and {2}", a.matmul, a[1], { 1, 2 })
    fails("shapes {2, 3} and {3, 1, 1}: the inner sizes 3 and 1 differ", a.matmul, a, gpu.empty({ 3, 1, 1 }))
    fails("the stacks {2} and {4, 3} do not broadcast", a.matmul, gpu.empty({ 2, 1, 1 }), gpu.empty({ 4, 3, 1, 1 }))
    fails("a:matmul(b) takes an array or a table, got 2", a.matmul, a, 2)
    fails("a:matmul(b) takes an array or a table, got nil", a.matmul, a)
    fails("too many arguments for a:matmul(b, {tf32 =})", a.matmul, a, B, {}, 1)
    fails("unknown option 'fast' for a:matmul", a.matmul, a, B, { fast = true })
    fails("'tf32' must be true or false", a.matmul, a, B, { tf32 = 1 })
    fails("the options of a:matmul must be a table", a.matmul, a, B, true)
    fails("expected an array", a.matmul, A, a)
    fails("freed", a.matmul, a, freed)
    fails("too large", a.matmul, gpu.empty({ 2 ^ 40, 0 }), gpu.empty({ 0, 2 ^ 40 }))
  end)

  it("refuses arrays on two devices #emulator", function()
    local result = child.run(
      [[
      local gpu = require("gpu")
      gpu.empty({2, 2}):matmul(gpu.empty({2, 2}, {device = gpu.devices()[2]}))]],
      child.SEVERAL_DEVICES
    )
    assert.matches("move it with a:to(device)", result.stderr, 1, true)
  end)
end)
