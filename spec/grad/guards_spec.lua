local fails = require("spec.support.fails")
local gpu = require("gpu")

describe("a function that gpu.grad does not follow", function()
  it("is refused by name if it captures a tracked number", function()
    local data = gpu.array({ 1, 2 })
    local function count_above(limit)
      return #data:filter(function(v)
        return v > limit
      end)
    end
    local function count_above_own(limits)
      return #data:filter(function(v)
        return v > limits[v]
      end)
    end
    local message = "no rule for a call of filter whose function captures a tracked number"
    fails(message, gpu.grad(count_above), 1.5)
    fails(message, gpu.grad(count_above_own), { 1.5, 1.5 })
  end)
end)

describe("an error of gpu.grad itself", function()
  it("has the script's line", function()
    fails(("guards_spec.lua:%d: the function of gpu.grad"):format(debug.getinfo(1, "l").currentline + 1), function()
      gpu.grad(tostring)(1)
    end)
  end)
end)
