local devices = require("bench.devices")
local gpu = require("gpu")
local measure = require("bench.measure")
local native = require("bench.native")
local report = require("bench.report")
local setting = require("bench.setting")

local KB, MB = 1024, 1024 * 1024
local SIZES = { 1, 256, 4 * KB, 64 * KB, MB, 16 * MB, 128 * MB, 512 * MB }

-- The pool's block and the driver's exist together, and OpenCL only promises a quarter of its memory in one piece.
local LARGEST = math.min(setting.size({ small = 64 * KB, medium = 512 * MB }), setting.device.memory / 4)

---A sample lasts long enough for the clock, and no longer.
---@param name string
---@param times integer
---@param work fun(times: integer)
---@return bench.Contender
local function repeated(name, times, work)
  times = setting.is_small and 2 or times
  return {
    name = name,
    run = function()
      local started = gpu.clock()
      work(times)
      return (gpu.clock() - started) / times
    end,
  }
end

---@param bytes integer
---@return bench.Contender[]
local function ways_to_allocate(bytes)
  local writes = math.ceil(math.min(20, MB / bytes))
  local function driver(is_written)
    return function(times)
      native.allocate_and_free(bytes, is_written, times)
    end
  end
  return {
    repeated("pooled", 2000, function(times)
      for _ = 1, times do
        gpu.empty(bytes, "uint8"):free()
      end
    end),
    repeated("driver", 20, driver(false)),
    repeated("pooled, written", writes, function(times)
      for _ = 1, times do
        local array = gpu.zeros(bytes, "uint8")
        gpu.sync()
        array:free()
      end
    end),
    repeated("driver, written", writes, driver(true)),
  }
end

---@param bytes integer
---@return string
local function size_text(bytes)
  return bytes >= MB and ("%d MB"):format(bytes / MB) or bytes >= KB and ("%d KB"):format(bytes / KB) or bytes .. " B"
end

---@param label string
---@param ways bench.Contender[]
---@param cell fun(way: bench.Contender): string
local function print_line(label, ways, cell)
  local line = ("  %8s"):format(label)
  for _, way in ipairs(ways) do
    line = line .. ("%18s"):format(cell(way))
  end
  print(line)
end

---@type bench.Row
return function()
  devices.open_baseline()
  report.heading("allocation", "taking memory and giving it back, from the pool and straight from the driver")
  print_line("size", ways_to_allocate(1), function(way)
    return way.name
  end)
  local least, most, misses = math.huge, 0, 0
  for _, bytes in ipairs(SIZES) do
    if bytes <= LARGEST then
      gpu.empty(bytes, "uint8"):free()
      local ways, before = ways_to_allocate(bytes), gpu.stats().allocations
      measure.race(ways, 11)
      print_line(size_text(bytes), ways, function(way)
        return report.duration(way.median)
      end)
      least, most = math.min(least, ways[1].median), math.max(most, ways[1].median)
      misses = misses + gpu.stats().allocations - before
      setting.device:trim()
    end
  end
  report.target("the pool serves every request after a size's first", misses .. " went to the driver", misses == 0)
  local range = ("%s to %s"):format(report.duration(least), report.duration(most))
  report.timed_target("pooled, at most 1 us at every size", range, most <= 1e-6)
end
