-- Runs a file of cases/ in new processes, and demands that each finds the group to agree with one device.
local child = require("spec.support.child")
local files = require("spec.support.files")
local ranks = require("spec.support.group.ranks")

local SCRIPT = [[
local algorithms = require("spec.support.group.algorithms")
algorithms.open(%q, %d)
require("spec.support.group.cases.%s")
algorithms.finish()
]]

-- Without `mpi`, the members are in one process.
return function(name, size, copy_below, mpi)
  files.with_folder(function(folder)
    local script = SCRIPT:format(mpi and "mpi" or tostring(size), copy_below, name)
    local options = { env = { FOLDER = folder }, timeout = 1200 }
    local result = mpi and ranks.run(mpi, size, script, options) or child.run(script, options)
    local is_right = result.status == 0 and result.stdout == ("all agree\n"):rep(mpi and size or 1)
    assert(is_right, result.status .. "\n" .. result.stdout .. result.stderr)
  end)
end
