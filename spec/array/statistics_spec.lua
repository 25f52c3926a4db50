local fails = require("spec.support.fails")
local gpu = require("gpu")
local host = require("spec.support.host")
local reference = require("spec.support.reference")

local INF, NAN = math.huge, 0 / 0

describe("a:var and a:std", function()
  it("divide by the count less the correction", function()
    local m = gpu.array({ { 1, 3, 8 }, { 2, 2, 2 } }, "float32") + 1000
    assert.near(32 / 6, m:var(), 1e-6)
    assert.near(math.sqrt(32 / 5), m:std({ correction = 1 }), 1e-6)
    assert.same({ 13, 0 }, m:var({ dim = -1, correction = 1 }):totable())
    reference.assert_list({ INF, NAN }, m:var({ dim = 2, correction = 3 }), "no freedom")
    fails("'correction' must be a finite number, got true", m.var, m, { correction = true })
    fails("unknown option 'correction' for a:mean", m.mean, m, { correction = 1 })
  end)
end)

describe("a:median and a:quantile", function()
  it("interpolate between the nearest elements", function()
    local m = gpu.array({ { 7, 1, 3, 15 }, { 4, 4, 0, 2 } }, "float32")
    assert.same({ 3.5, { 5, 3 } }, { m:median(), m:median(2):totable() })
    assert.same({ { 1, 0 }, { 2.5, 1.5 }, { 15, 4 } }, m:quantile({ 0, 0.25, 1 }, -1):totable())
    assert.same({ 2, 1, 4 }, m:quantile({ 0, 1 }, { dim = 1, keepdim = true }).shape)
    for interpolation, expected in pairs({ lower = 1, higher = 3, nearest = 3, midpoint = 2 }) do
      assert.equal(expected, m[1]:quantile(0.25, { interpolation = interpolation }))
    end
    fails("from 0 to 1, or a list of those, got 50", m.quantile, m, 50)
    fails('must be one of "linear"', m.quantile, m, 0.5, { interpolation = "cubic" })
  end)

  it("give NaN for NaN or no elements, and do not overflow", function()
    local rows = gpu.array({ { 1, NAN }, { INF, INF }, { 1, INF }, { 2 ^ 127, 1.5 * 2 ^ 127 } }, "float32")
    reference.assert_list({ NAN, INF, INF, 1.25 * 2 ^ 127 }, rows:median(2), "median")
    reference.assert_list({ NAN, NAN }, gpu.zeros({ 2, 0 }):median(2), "empty")
  end)
end)

describe("a:isclose and a:allclose", function()
  it("allow atol + rtol * |b|, and an infinity only beside itself", function()
    local a = gpu.array({ 100, 100, INF, INF, 1, NAN }, "float32")
    local b = gpu.array({ 100.0001, 100.01, INF, -INF, INF, NAN }, "float32")
    assert.same({ true, false, true, false, false, false }, a:isclose(b):totable())
    assert.same({ true, true, true, false, false, true }, a:isclose(b, { atol = 0.02, equal_nan = true }):totable())
    assert.same({ true, false }, { a[{ { 1, 2 } }]:allclose(100), a:allclose(a) })
    fails("from 0 up", a.allclose, a, b, { rtol = -1 })
  end)

  it("tell large integers apart", function()
    local large = gpu.array({ 2 ^ 31 }, "int64")
    large = large * large
    assert.is_false(large:allclose(large + 2, { rtol = 0, atol = 1 }))
    assert.is_true(large:allclose(large + 1, { rtol = 0, atol = 1 }))
    assert.is_false((large - 1 + large):allclose(-large - large))
  end)
end)

describe("random integers #hosts", function()
  it("include both bounds, each as often as the rest", function()
    gpu.seed(5)
    local throws = gpu.randint(-2, 3, { 60, 100 })
    local counts = { 0, 0, 0, 0, 0, 0 }
    for _, throw in ipairs(reference.flatten(throws:totable())) do
      counts[throw + 3] = counts[throw + 3] + 1
    end
    for _, count in ipairs(counts) do
      assert.near(1000, count, 120)
    end
    gpu.seed(5)
    assert.same(throws[1]:totable(), gpu.randint(-2, 3, 100):totable())
    assert.same({ "int64", { 7, 7 } }, { throws.dtype, gpu.randint(7, 7, 2):totable() })
    fails("low <= high", gpu.randint, 2, 1, 3)
    fails("up to 256 in uint8", gpu.randint, 0, 256, 3, "uint8")
    fails("up to 16777217 in float32", gpu.randint, 0, 2 ^ 24 + 1, 3, "float32")
  end)

  it("have no bias in the widest ranges", function()
    gpu.seed(5)
    -- Scaling 64 random bits to three quarters of their range would give one residue half of the time.
    local quarter = host.is_jit and 2 ^ 52 or math.floor(2 ^ 62)
    local drawn = gpu.randint(-quarter - quarter, quarter - 1, 3000)
    assert.near(1000, drawn:ge(0):sum(), 100)
    for residue = 0, 2 do
      assert.near(1000, (drawn % 3):eq(residue):sum(), 100)
    end
  end)

  it("come as a permutation", function()
    gpu.seed(5)
    local order, rises = gpu.randperm(1000):totable(), 0
    for i = 2, #order do
      rises = rises + (order[i] > order[i - 1] and 1 or 0)
    end
    assert.near(500, rises, 40)
    table.sort(order)
    assert.same(gpu.range(1, 1000):totable(), order)
    assert.same({ { 1 }, {} }, { gpu.randperm(1, "uint8"):totable(), gpu.randperm(0):totable() })
    fails("up to 300 in uint8", gpu.randperm, 300, "uint8")
  end)
end)
