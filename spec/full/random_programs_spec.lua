local check_of = require("spec.support.fuzz.suite")
local host = require("spec.support.host")
local seeds = require("spec.support.seeds")

for _, case in ipairs({
  { kind = "elementwise", part = 0.275 },
  { kind = "objects", part = 0.1 },
  { kind = "cdata", part = 0.05 },
  { kind = "cooperative", part = 0.15 },
  { kind = "float32", part = 0.075 },
  { kind = "mixed", part = 0.075 },
  { kind = "folds", part = 0.075 },
  { kind = "accumulations", part = 0.075 },
  { kind = "patterns", part = 0.15 },
  { kind = "race-free", part = 0.075 },
  { kind = "races", part = 0.075 },
  { kind = "gradients", part = 0.5 },
}) do
  -- Only LuaJIT has cdata.
  if case.kind ~= "cdata" or host.is_jit then
    describe(("a random program agrees with its oracle: %s #schedules #hosts #seeds"):format(case.kind), function()
      seeds.define_many(it, case.part, check_of(case.kind))
    end)
  end
end
