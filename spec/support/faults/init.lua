-- Failing the allocations and driver calls of a script, each in turn. docs/testing.md says what must hold.
local child = require("spec.support.child")
local files = require("spec.support.files")
local host = require("spec.support.host")

local faults = {}

faults.KINDS = { "Lua memory", "C memory", "driver memory", "driver error" }
faults.SCRIPTS = require("spec.support.faults.scripts")

-- The end of a timer may fail to be recorded, and reading it then fails too.
local HARMLESS = "emulated CUDA: cuEventElapsedTime: an event was never recorded[^\n]*\n"

-- Each sweep is {script =, kind =, lasting =, step =, cold =}. A lasting failure takes in all later calls of its kind.
-- With `step`, only every so-manyth call is tried. With `cold`, each trial finds the disk cache empty.
-- Raises if anything went wrong, and gives the number of trials.
function faults.sweep(sweeps)
  return files.with_folder(function(folder)
    local shim, trials = folder .. "/shim.so", 0
    local command = "cc -shared -fPIC -Isrc $(pkg-config --cflags %s) spec/support/faults/shim.c -o %s"
    child.output(child.shell(command:format(host.name, files.quote(shim))))
    for _, sweep in ipairs(sweeps) do
      local arguments = { shim, folder, sweep.script, sweep.kind, sweep.lasting and "lasting" or "once" }
      arguments[6], arguments[7] = sweep.step or 1, sweep.cold and "cold" or nil
      local env = { LUA_GPU_CACHE = sweep.cold and folder .. "/cache" or nil }
      local result = child.script(
        "spec/support/faults/sweep.lua",
        { arguments = arguments, env = env, misuses = true, timeout = 900 }
      )
      local report = result.stdout .. result.stderr:gsub(HARMLESS, "")
      local count = result.status == 0 and report:match("^(%d+)\n$")
      assert(count, ("%s, %s: status %d\n%s"):format(sweep.script, sweep.kind, result.status, report))
      trials = trials + tonumber(count)
    end
    return trials
  end)
end

return faults
