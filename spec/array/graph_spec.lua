local graphs = require("spec.support.graphs")

describe("a random graph of expressions agrees with its steps and with plain Lua #schedules", function()
  graphs.define_seeds(it, 1, 4)
end)
