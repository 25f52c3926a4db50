-- How the time of some workloads grows with their size.
local catalogue = require("bench.runner.catalogue")
local gpu = require("gpu")
local measure = require("bench.measure")
local report = require("bench.report")
local setting = require("bench.setting")
local system = require("bench.system")

-- In float32, one array of this many is larger than the cache.
local ELEMENTS = setting.size({ small = 100, medium = 1e7, large = 2e7 })

local WORKLOADS = {
  { id = "tuned/saxpy", rank = 1 },
  { id = "tuned/blackscholes", rank = 1 },
  { id = "tuned/stencil2d", rank = 2 },
  { id = "tuned/stencil3d", rank = 3 },
  { id = "library/histogram", rank = 1 },
  { id = "library/total", rank = 1 },
  { id = "library/scan", rank = 1 },
  { id = "library/sort", rank = 1 },
}

---@param workload bench.Workload
---@param size integer
---@return bench.Contender
local function at_size(workload, size)
  local work = workload.prepare(size, system.unpack(system.joined(workload.data(size, (workload.cases or {})[1]))))
  local function run()
    work()
    gpu.sync()
  end
  return { name = workload.title, run = run }
end

---@type bench.Row
return function()
  report.heading("scaling", ("ten times %d elements, in times the time"):format(ELEMENTS))
  gpu.default_dtype("float32")
  local worst, worst_id = 0, ""
  for _, entry in ipairs(WORKLOADS) do
    local workload = catalogue.workload(entry.id)
    local few, many =
      math.floor(ELEMENTS ^ (1 / entry.rank) + 0.5), math.floor((10 * ELEMENTS) ^ (1 / entry.rank) + 0.5)
    local contenders = { at_size(workload, few), at_size(workload, many) }
    measure.race(contenders, 7)
    local growth = contenders[2].median / contenders[1].median * 10 / (many / few) ^ entry.rank
    print(("  %-50s %10.1f"):format(entry.id, growth))
    if growth > worst then
      worst, worst_id = growth, entry.id
    end
  end
  report.timed_target("at most 12 times the time", ("%.1f, in `%s`"):format(worst, worst_id), worst <= 12)
end
