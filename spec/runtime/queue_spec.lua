-- Kernels without checks share their launch numbers, and a driver is only told of the arguments that changed.
local fails = require("spec.support.fails")
local gpu = require("gpu")
local host = require("spec.support.host")

local wait_for_zero, refuse_negative = host.evaluate([[
  return function(v, step)
    while v ~= 0 do v = v - step end
    return step
  end, function(v)
    assert(v >= 0, "negative")
    return v
  end]])

describe("a kernel without checks #backends", function()
  it("runs ahead of a failure and never behind one, where it might not end", function()
    local whole, endless = gpu.array({ 3 }, "float32"), gpu.array({ -1 }, "float32")
    for _ = 1, 2 do
      local first, second = gpu.map(wait_for_zero, whole, 0.5), gpu.map(wait_for_zero, whole, 1.5)
      whole:map(refuse_negative)
      local third = gpu.map(wait_for_zero, whole, 1.5)
      endless:map(refuse_negative)
      gpu.map(wait_for_zero, endless, 1.5)
      gpu.map(wait_for_zero, endless, 1.5)
      fails("negative", gpu.sync)
      assert.same({ 0.5, 1.5, 1.5 }, { first[1], second[1], third[1] })
    end
  end)
end)
