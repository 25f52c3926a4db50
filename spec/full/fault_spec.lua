local faults = require("spec.support.faults")

describe("each failed allocation or driver call gives an error, no leak and a usable device #backends", function()
  for _, script in ipairs(faults.SCRIPTS) do
    for _, kind in ipairs(faults.KINDS) do
      if not (script.needs_no_device and kind:find("driver")) then
        it(("in %s: %s"):format(script.name, kind), function()
          local trials = faults.sweep({
            { script = script.name, kind = kind },
            { script = script.name, kind = kind, lasting = true, step = kind == "Lua memory" and 7 or 1 },
          })
          assert.is_true(trials > 1)
        end)
      end
    end
  end

  for _, name in ipairs({ "a one-liner", "a hand-written kernel" }) do
    it(("while %s is built and saved"):format(name), function()
      local trials = faults.sweep({
        { script = name, kind = "C memory", cold = true },
        { script = name, kind = "driver memory", cold = true },
        { script = name, kind = "driver error", cold = true },
      })
      assert.is_true(trials > 50)
    end)
  end
end)
