local catalogue = require("bench.runner.catalogue")
local gpu = require("gpu")
local report = require("bench.report")
local setting = require("bench.setting")
local system = require("bench.system")

---@type bench.Row
return function()
  gpu.default_dtype("float32")
  local workload = catalogue.workload("library/fused")
  local count = math.floor(setting.size(workload.sizes))
  report.heading("fusion", workload.title:format(count))
  local work = workload.prepare(count, system.unpack(system.joined(workload.data(count))))
  collectgarbage()
  setting.device:trim()
  local before = gpu.stats()
  work()
  local after = gpu.stats()
  local launches, bytes = after.launches - before.launches, after.bytes_live + after.bytes_idle - before.bytes_live
  local measured = ("%d launches, %d bytes"):format(launches, bytes)
  report.timed_target("at most 2 launches, and no temporary", measured, launches <= 2 and bytes < count / 100)
end
