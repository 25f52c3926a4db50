-- Whole scripts on groups, each in one way. spec/full/group/scripts_spec.lua tries all the ways, and more checks.
local examples = require("spec.support.group.examples")
local setups = require("spec.support.group.setups")

local MPICH, OPENMPI, GPUS = setups.ranks("mpich", 3), setups.ranks("openmpi", 2), setups.gpus(2)

describe("a group", function()
  it("loads and saves the files of one device, on " .. MPICH.title, function()
    setups.check(MPICH, "files")
  end)

  it("sends only halos, shows its gathers and survives one that does not fit, on " .. GPUS.title, function()
    setups.check(GPUS, "traffic")
  end)

  it("raises a kernel's error everywhere, and goes on, on " .. OPENMPI.title, function()
    setups.check(OPENMPI, "failures")
  end)

  it("tells ranks that have drifted from those that differ harmlessly, on " .. OPENMPI.title, function()
    setups.check(OPENMPI, "drift")
  end)

  it("gathers for the calls that cannot work on parts", function()
    setups.check(setups.members(3), "fallback")
  end)

  it("runs examples/heat.lua unchanged, on " .. MPICH.title, function()
    examples.check(MPICH, "heat")
  end)

  it("runs examples/cavity.lua unchanged, on " .. GPUS.title, function()
    examples.check(GPUS, "tiny_cavity")
  end)

  it("runs examples/fluid.lua unchanged, on " .. OPENMPI.title, function()
    examples.check(OPENMPI, "fluid")
  end)
end)
