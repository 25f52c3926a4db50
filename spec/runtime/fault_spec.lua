-- A sample of spec/full/fault_spec.lua.
local faults = require("spec.support.faults")

describe("a failed allocation or driver call #backends", function()
  it("while a device is found and opened gives an error, no leak and a usable device", function()
    assert.is_true(faults.sweep({ { script = "opening", kind = "driver error" } }) > 40)
  end)

  it("anywhere in a one-liner does too", function()
    local sweeps = {}
    for index, kind in ipairs({ "Lua memory", "C memory", "driver memory" }) do
      sweeps[index] = { script = "a one-liner", kind = kind }
    end
    assert.is_true(faults.sweep(sweeps) > 50)
  end)

  it("leaves no failure of a kernel, and no transfer, to come back later #emulator", function()
    local trials = faults.sweep({
      { script = "a kernel that fails", kind = "driver error" },
      { script = "files", kind = "driver error" },
    })
    assert.is_true(trials > 100)
  end)
end)
