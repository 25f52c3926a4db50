local counts = require("spec.support.counts")
local fails = require("spec.support.fails")
local gpu = require("gpu")
local reference = require("spec.support.reference")

local INF, NAN = math.huge, 0 / 0

local function sample(position)
  return 1000 + position * 37 % 101 / 8
end

local function logsumexp(line)
  local sum = 0
  for _, value in ipairs(line) do
    sum = sum + math.exp(value - 1000)
  end
  return { 1000 + math.log(sum) }
end

local function each_with_total(fn)
  return function(line)
    local results, total = {}, logsumexp(line)[1]
    for i, value in ipairs(line) do
      results[i] = fn(value - total)
    end
    return results
  end
end

local REFERENCES =
  { softmax = each_with_total(math.exp), log_softmax = each_with_total(tonumber), logsumexp = logsumexp }

local function check(name, shape, dim)
  local nest = reference.nest(shape, sample)
  local expected = reference.along(reference.flatten(nest), shape, dim, REFERENCES[name])
  local a = gpu.array(nest, "float32")
  local results = a[name](a, dim)
  local got = results:reshape(-1):totable()
  assert.same({ "float32", #expected }, { results.dtype, #got })
  for i, value in ipairs(expected) do
    local scale = name == "softmax" and value or math.max(math.abs(value), 1)
    if got[i] ~= got[i] or math.abs(got[i] - value) > 3e-6 * scale then
      error(("%s of %s: element %d should be %g, and is %g"):format(name, table.concat(shape, " x "), i, value, got[i]))
    end
  end
end

describe("softmax and its kin #schedules #costly", function()
  it("agree with plain Lua on rows whose powers would overflow", function()
    for name in pairs(REFERENCES) do
      check(name, { 3, 5 }, 2)
      check(name, { 2, 77 }, 2)
    end
    check("softmax", { 2, 1100 }, 2)
    check("softmax", { 3000, 3 }, 2)
  end)

  it("agree with it across rows, short and long", function()
    check("softmax", { 2, 5, 3 }, 2)
    for name in pairs(REFERENCES) do
      check(name, { 130, 2 }, 1)
    end
  end)

  it("treat infinities and NaN as SciPy and PyTorch do", function()
    local rows = gpu.array({ { 0, -INF, 0 }, { -INF, -INF, -INF }, { 1, INF, 2 }, { NAN, INF, 0 } }, "float32")
    reference.assert_list({ 0.5, 0, 0.5, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN }, rows:softmax(), "softmax")
    assert.equal(-INF, rows:log_softmax()[1][2])
    reference.assert_list({ -INF, INF, NAN }, rows:logsumexp(-1)[{ { 2, 4 } }], "logsumexp")
    local long = gpu.full({ 130, 2 }, -INF, "float32")
    long[7][2] = INF
    assert.same({ -INF, INF }, long:logsumexp(1):totable())
  end)
end)

describe("softmax", function()
  it("is one launch, with the scale and the mask of attention", function()
    local scores, seen = gpu.array({ { 2, 9 }, { 4, 4 } }, "float32"), gpu.array({ { true, false }, { true, true } })
    local weights
    local launches = counts.launches(function()
      weights = gpu.where(seen, scores * 0.5, -INF):softmax():totable()
    end)
    assert.same({ 1, { { 1, 0 }, { 0.5, 0.5 } } }, { launches, weights })
  end)

  it("takes integers and empty arrays, and logsumexp gives a Lua value", function()
    assert.near(3 + math.log(2), gpu.array({ 3, 3 }, "uint8"):logsumexp(), 1e-6)
    local none = gpu.zeros({ 2, 0 })
    assert.same(
      { { 2, 0 }, { -INF, -INF }, -INF },
      { none:softmax().shape, none:logsumexp(2):totable(), none:logsumexp() }
    )
    fails("dimension 3 out of range 1..2", none.softmax, none, 3)
    fails("unknown option 'axis' for a:softmax", none.softmax, none, { axis = 1 })
  end)
end)
