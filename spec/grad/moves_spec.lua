local differences = require("spec.support.differences")
local gpu = require("gpu")

local check, sample = differences.check, differences.sample

describe("the gradient of moved elements #doubles", function()
  it("adds up for one that is gathered twice", function()
    check(function(a)
      return a:gather({ 3, 1, 3 })
    end, sample({ 3 }))
  end)

  for _, reduce in ipairs({ false, "add", "max" }) do
    it(("goes to the target and the values of a:scatter by %s"):format(reduce or "storing"), function()
      check(function(a, values)
        return a * a, a:scatter({ 3, 1, 3 }, values, reduce or nil)
      end, sample({ 3 }), sample({ 3 }, 2))
    end)
  end

  it("is shared among equal extremes that are scattered", function()
    local _, target, values = gpu.grad(function(a, b)
      return a:scatter({ 1, 1, 2, 2 }, b, "max"):sum()
    end)(gpu.array({ 5, 1, 0 }, "float64"), gpu.array({ 5, 4, 2, 2 }, "float64"))
    assert.same({ { 0.5, 0, 1 }, { 0.5, 0, 0.5, 0.5 } }, { target:totable(), values:totable() })
  end)

  it("follows a sort", function()
    check(function(a)
      return a:sort({ descending = true })
    end, sample({ 4 }))
  end)

  it("follows a filter and a mask", function()
    check(function(a)
      return a[a:lt(1)], a:filter(function(v)
        return v > 1
      end)
    end, sample({ 4 }))
  end)

  it("reaches the numbers that arrays and records are made from", function()
    check(function(x, y)
      return gpu.linspace(x, y, 3, "float64"), gpu.records({ { m = x }, { m = y * y } }, "float64").fields.m
    end, 0.5, 2)
  end)
end)
