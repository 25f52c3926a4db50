local child = require("spec.support.child")

-- A finalizer floods the cache at the first allocation, then at the second, and so on. A kernel for no elements is
-- never built.
local FLOOD = [[
  local gpu = require "gpu"
  local a, none, offsets = gpu.array({1, 2, 3}), gpu.zeros(0), {0}
  local function square(v) return v * v + offsets[1] end
  local function copy(v) return v end
  local countdown, names = 0, 0
  require("spec.support.eager_collector")(function()
    countdown = countdown - 1
    for _ = 1, countdown == 0 and 1100 or 0 do
      names = names + 1
      none:map(copy, {name = "k" .. names})
    end
  end)
  for _, options in ipairs({ {}, {lazy = true} }) do
    for delay = 1, 3 do
      a:map(square, options)
      collectgarbage()
      countdown = delay
      local result = a:map(square, options)
      countdown = 0
      assert(result[1] == 1 and result[2] == 4 and result[3] == 9)
    end
  end
  print(names >= 4 * 1100)
]]

describe("the cache of kernels", function()
  it("lets a call keep its kernel while a finalizer pushes that out", function()
    assert.equal("true\n", child.output(child.run(FLOOD)))
  end)
end)
