local child = require("spec.support.child")
local report = require("bench.report")

local function run()
  local output = child.output(child.script("bench/scripts/steps.lua", { timeout = 900 }))
  local seconds, peak, builds, transferred = output:match("(%S+)%s+(%S+)%s+(%S+)%s+(%S+)")
  local megabytes = tonumber(peak) / 1e6
  print(("  %-50s %10s"):format("lua-gpu, with its build", report.duration(assert(tonumber(seconds)))))
  report.target("at most 128 MB of device memory", ("%.0f MB"):format(megabytes), megabytes <= 128)
  report.target("one compile", builds, tonumber(builds) == 1)
  report.target("no array transfer", transferred .. " bytes", tonumber(transferred) == 0)
end

---@type bench.Row
return { title = "5,000 steps of the same stencil, never calling collectgarbage", run = run }
