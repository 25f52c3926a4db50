local gpu = require("gpu")
local report = require("bench.report")
local setting = require("bench.setting")
local system = require("bench.system")

local HEAP_KILOBYTES = setting.size({ small = 4000, medium = 63000 })
local SIZE, FRAMES = setting.size({ small = 256, medium = 1024 }), setting.size({ small = 100, medium = 2000 })

---@return table[] world Rooms of small objects, as a game has.
local function make_world()
  local world = {}
  while collectgarbage("count") < HEAP_KILOBYTES do
    local room = {}
    for index = 1, 1000 do
      room[index] = { x = index, y = #world, name = "thing " .. index .. " of " .. #world }
    end
    world[#world + 1] = room
  end
  return world
end

---@param v number
---@return number
local function fade(v)
  return v * 0.5 + 1
end

---@param work fun()
---@return number seconds
local function time_of(work)
  local started = gpu.clock()
  work()
  gpu.sync()
  return gpu.clock() - started
end

---@param mode string Of the collector.
local function measure(mode)
  local u = gpu.map(fade, gpu.zeros({ SIZE, SIZE }, "float32"))
  local function frame()
    u = gpu.map(fade, u)
  end
  collectgarbage("stop")
  local world, full = make_world(), math.huge
  for _ = 1, 5 do
    full = math.min(full, time_of(collectgarbage))
  end
  collectgarbage("stop")
  -- The first use of new memory takes the system some milliseconds, which are not the collector's.
  local first, total, worst, worst_reuse = gpu.stats(), 0, 0, 0
  local last = first
  for _ = 1, FRAMES do
    local seconds, stats = time_of(frame), gpu.stats()
    total, worst = total + seconds, math.max(worst, seconds)
    worst_reuse = stats.allocations == last.allocations and math.max(worst_reuse, seconds) or worst_reuse
    last = stats
  end
  assert(u[1][1] == 2 and #world > 0, "the result is wrong")
  print(
    ("  %s: %d full collections, and %.0f MB of arrays"):format(
      mode,
      last.collections - first.collections,
      (last.bytes_live + last.bytes_idle) / 1e6
    )
  )
  for _, line in ipairs({
    { "a full collection", full },
    { "the mean call", total / FRAMES },
    { "the worst call that reuses memory", worst_reuse },
    { "the worst call", worst },
  }) do
    print(("  %-50s %10s"):format(line[1], report.duration(line[2])))
  end
  local wanted = mode .. ": a pause of at most 1/20 of a full collection"
  report.timed_target(wanted, ("1/%.1f"):format(full / worst_reuse), 20 * worst_reuse <= full)
end

---@type bench.Row
return function()
  local title = "%d times u = gpu.map(f, u) on %d x %d, beside a heap of %d MB"
  report.heading("pauses", title:format(FRAMES, SIZE, SIZE, HEAP_KILOBYTES / 1000))
  for _, mode in ipairs(system.is_jit and { "incremental" } or { "incremental", "generational" }) do
    if not system.is_jit then
      collectgarbage(mode --[[@as "incremental"]])
    end
    collectgarbage()
    gpu.device():trim()
    measure(mode)
  end
end
