-- What a launch on a group moves, by `gpu.stats().bytes_sent`, and what it must still refuse.
local setups = require("spec.support.group.setups")

describe("a group's launches", function()
  it("move the rows that their indices name, if those are stale #hosts", function()
    setups.check(setups.members(3), "halos")
  end)

  it("give what one device does, where parts meet", function()
    setups.check(setups.members(3), "parts")
  end)

  it("move only halos for a stencil's gradient under MPI #mpi #posix", function()
    setups.check(setups.ranks("mpich", 2), "stencil_gradient")
  end)

  it("agree with one device in random programs, which spec/full has more of", function()
    for _, seed in ipairs({ "16", "39" }) do
      local result = setups.members(3).run("tools/fuzz.lua", { args = { seed, "--groups" } })
      assert.matches("\n1 passed, 0 failed\n$", result.stdout .. result.stderr)
    end
  end)
end)
