local differences = require("spec.support.differences")
local fails = require("spec.support.fails")
local gpu = require("gpu")

local check, sample = differences.check, differences.sample

local INF = math.huge

-- The gradient of a function of one vector, as a list.
local function slopes(fn, list)
  return (select(2, gpu.grad(fn)(gpu.array(list, "float64"))):totable())
end

describe("the gradient of a reduction #doubles", function()
  for name in ("sum mean prod min max norm var std logsumexp softmax log_softmax"):gmatch("%S+") do
    it(("agrees with central differences for a:%s"):format(name), function()
      check(function(a)
        return a[name](a, -1)
      end, sample({ 2, 3 }))
    end)
  end

  it("goes to both operands of a:dot, which broadcast", function()
    check(function(a, b)
      return a:dot(b, 1)
    end, sample({ 2, 3 }), sample({ 3 }, 2))
  end)

  it("is shared among equal extremes", function()
    assert.same({ 0.5, 0, 0.5 }, slopes(gpu.ones(1).max, { 3, 1, 3 }))
  end)

  it("is right for a product with zeros and infinities", function()
    local prod = gpu.ones(1).prod
    assert.same({ 0, 6, 0 }, slopes(prod, { 2, 0, 3 }))
    assert.same({ 0, 0, 0 }, slopes(prod, { 0, 0, 3 }))
    assert.same({ 6, INF, INF }, slopes(prod, { INF, 2, 3 }))
  end)

  it("is 0 where a norm or a deviation is 0", function()
    for name, value in pairs({ norm = 0, std = 0.1 }) do
      local _, gradient = gpu.grad(differences.weighted(function(a)
        return a[name](a, -1)
      end))(gpu.full({ 2, 3 }, value, "float64"))
      assert.same({ { 0, 0, 0 }, { 0, 0, 0 } }, gradient:totable())
    end
  end)

  it("adds up to 1 for a logsumexp that is rounded", function()
    assert.same({ 0.5, 0, 0.5 }, slopes(gpu.ones(1).logsumexp, { 1e20, -INF, 1e20 }))
  end)
end)

describe("the gradient of a fold #doubles", function()
  it("goes through a:cumsum", function()
    check(function(a)
      return a:cumsum({ exclusive = true })
    end, sample({ 3 }))
  end)

  it("reaches what a sum of terms captures and starts from, though the array is constant", function()
    local data = sample({ 3 })
    check(function(mean, init)
      return data:reduce(function(s, v)
        return s + (v - mean) * (v - mean)
      end, init)
    end, 0.5, 2)
  end)

  it("is refused for any other function", function()
    fails("gpu.grad has no rule for a:scan with a function that does not add a term", check, function(a)
      return a:scan(math.max, 0)
    end, sample({ 3 }))
    local data = sample({ 3 })
    fails("gpu.grad has no rule for", check, function(decay)
      return data:reduce(function(s, v)
        return decay * s + v
      end, 0)
    end, 0.5)
  end)
end)
