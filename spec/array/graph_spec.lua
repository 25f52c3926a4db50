local graphs = require("spec.support.graphs")
local seeds = require("spec.support.seeds")

describe("a random graph of expressions agrees with its steps and with plain Lua #schedules #hosts", function()
  seeds.define_few(it, 4, graphs.check)
end)
