-- spec/full/group/algorithms_spec.lua has all the algorithms, with more shapes, views, dtypes and wrong calls.
local run_cases = require("spec.support.group.run_cases")

describe("the algorithms on a group #doubles", function()
  it("agree with one device and gather nothing, in one process", function()
    run_cases("basics", 3, 0)
  end)

  it("do so on ranks #mpi #posix", function()
    run_cases("basics", 3, 0, "mpich")
  end)
end)
