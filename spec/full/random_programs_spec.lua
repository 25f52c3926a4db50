local define_seeds = require("spec.support.fuzz.suite")

describe("2,000 random programs agree with the host #schedules", function()
  define_seeds(it, 1001, 3000, "elementwise")
end)

describe("400 random cooperative programs agree with the host #schedules", function()
  define_seeds(it, 1001, 1400, "cooperative")
end)

for _, kind in ipairs({ "float32", "mixed", "folds", "accumulations", "race-free", "races" }) do
  describe("400 random programs of the kind '" .. kind .. "' agree with their oracle #schedules", function()
    define_seeds(it, 1001, 1400, kind)
  end)
end
