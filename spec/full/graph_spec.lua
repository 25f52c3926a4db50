local child = require("spec.support.child")
local graphs = require("spec.support.graphs")
local seeds = require("spec.support.seeds")

-- A graph is many kernels, so there is one for every twenty programs.
describe("a random graph of expressions agrees with its steps and with plain Lua #schedules #hosts #seeds", function()
  seeds.define_many(it, 0.05, graphs.check)
end)

describe("20 random graphs of expressions", function()
  it("agree with their steps and with plain Lua on a device without doubles", function()
    local source = "for seed = 2001, 2020 do require('spec.support.graphs').check(seed) end print('agreed')"
    local options = { env = { LUA_GPU_FLOAT64 = "off" }, timeout = 600 }
    assert.equal("agreed\n", child.output(child.run(source, options)))
  end)
end)
