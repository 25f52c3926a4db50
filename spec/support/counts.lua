-- How much an action adds to the counters of gpu.stats.
local gpu = require("gpu")

local counts = {}

local function counter(read)
  return function(action, ...)
    local before = read(gpu.stats())
    action(...)
    return read(gpu.stats()) - before
  end
end

-- A kernel from the disk cache is new to this process too.
counts.builds = counter(function(stats)
  return stats.compiles + stats.disk_hits
end)

counts.launches = counter(function(stats)
  return stats.launches
end)

counts.uploaded = counter(function(stats)
  return stats.bytes_uploaded
end)

-- Of a profile's report. Kernels with the same source share a build, so this does not depend on earlier specs.
function counts.translations(report)
  local count = 0
  for _, row in ipairs(report.lines) do
    count = count + (row.cost == "translate" and row.calls or 0)
  end
  return count
end

return counts
