local define_seeds = require("spec.support.fuzz.suite")
local program = require("spec.support.fuzz.program")

describe("2,000 random programs agree with the host #schedules", function()
  define_seeds(it, 1001, 3000)
end)

describe("400 random cooperative programs agree with the host #schedules", function()
  define_seeds(it, 1001, 1400, program.generate_cooperative)
end)
