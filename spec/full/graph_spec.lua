local child = require("spec.support.child")
local graphs = require("spec.support.graphs")

describe("400 random graphs of expressions agree with their steps and with plain Lua #schedules", function()
  graphs.define_seeds(it, 1001, 1400)
end)

describe("20 random graphs of expressions", function()
  it("agree with their steps and with plain Lua on a device without doubles", function()
    local source = "for seed = 2001, 2020 do require('spec.support.graphs').check(seed) end print('agreed')"
    local options = { env = { LUA_GPU_FLOAT64 = "off" }, timeout = 600 }
    assert.equal("agreed\n", child.output(child.run(source, options)))
  end)
end)
