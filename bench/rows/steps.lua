local report = require("bench.report")
local setting = require("bench.setting")
local system = require("bench.system")

local SIZE, STEPS = setting.size({ small = 64, medium = 2048 }), setting.size({ small = 100, medium = 5000 })

---@type bench.Row
return function()
  report.heading(
    "steps",
    ("%d steps of the heat equation on %d x %d, never calling collectgarbage"):format(STEPS, SIZE, SIZE)
  )
  local output = system.run("%s bench/scripts/steps.lua %s %s", system.lua, SIZE, STEPS)
  local seconds, peak, builds, transferred = output:match("(%S+)%s+(%S+)%s+(%S+)%s+(%S+)")
  local megabytes = tonumber(peak) / 1e6
  print(("  %-50s %10s"):format("lua-gpu, with its build", report.duration(assert(tonumber(seconds)))))
  report.target("at most 128 MB of device memory", ("%.0f MB"):format(megabytes), megabytes <= 128)
  report.target("one compile", builds, tonumber(builds) == 1)
  report.target("no array transfer", transferred .. " bytes", tonumber(transferred) == 0)
end
