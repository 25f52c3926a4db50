local child = require("spec.support.child")
local files = require("spec.support.files")
local host = require("spec.support.host")
local ranks = require("spec.support.group.ranks")

describe("docs/clusters.md #mpi", function()
  it("has a Slurm script that runs the heat example on all its tasks", function()
    local script = assert(files.read("docs/clusters.md"):match("```sh\n(#!/bin/sh\n#SBATCH.-)```"))
    files.with_folder(function(folder)
      -- To a shell, the lines for sbatch are comments. MPICH's launcher stands in for srun.
      files.write(folder .. "/job.sh", script)
      files.write(
        folder .. "/srun",
        ('#!/bin/sh\nshift 2\nexec %s -n 2 %s "$@"\n'):format(ranks.LAUNCHERS.mpich, host.name)
      )
      local command = "chmod +x %s/srun && PATH=%s:$PATH sh %s/job.sh 70 3"
      local output = child.output(child.shell((command:gsub("%%s", { ["%s"] = files.quote(folder) }))))
      assert.equal(2, select(2, output:gsub("3 steps on 70 x 70 in %S+ s, on 2 ranks", "")))
    end)
  end)

  it("has a benchmark that holds two ranks against one core, and counts one row of halo", function()
    local options = { arguments = { 2, 64, 1 }, env = { MPIEXEC = ranks.LAUNCHERS.mpich } }
    assert.matches("edges, 64 x 64 .- 256 B", child.output(child.script("bench/ranks.lua", options)))
  end)
end)
