local define_seeds = require("spec.support.fuzz.suite")

describe("2,000 random programs agree with the host #schedules", function()
  define_seeds(it, 1001, 3000)
end)
