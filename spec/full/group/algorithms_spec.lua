local run_cases = require("spec.support.group.run_cases")

for _, name in ipairs({ "reductions", "operations", "systems", "others" }) do
  describe(("a group's cases of %s agree with one device #doubles #long"):format(name), function()
    it("on 3 members", function()
      run_cases(name, 3, 0)
    end)

    it("where small arrays are copied", function()
      run_cases(name, 3, 50)
    end)

    it("on 3 ranks of MPICH #mpi #posix", function()
      run_cases(name, 3, 0, "mpich")
    end)

    it("on 2 ranks of Open MPI, where small arrays are copied #mpi #posix", function()
      run_cases(name, 2, 50, "openmpi")
    end)
  end)
end
