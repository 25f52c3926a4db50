local measure = require("bench.measure")
local report = require("bench.report")
local system = require("bench.system")

---Times a new process, in which the driver's own cache is always empty.
---@param name string
---@param cache? string Our cache's folder; without one, it is empty too.
---@return bench.Contender
local function first_result(name, cache)
  local compiles, loads
  return {
    name = name,
    run = function()
      return system.with_folder(function(scratch)
        local command = "LUA_GPU_CACHE=%s POCL_CACHE_DIR=%s CUDA_CACHE_DISABLE=1 %s bench/scripts/first_result.lua"
        local output = system.run(command, cache or scratch .. "/ours", scratch .. "/pocl", system.lua)
        local seconds
        seconds, compiles, loads = output:match("(%S+)%s+(%S+)%s+(%S+)")
        return tonumber(seconds)
      end)
    end,
    check = function()
      assert(tonumber(cache and loads or compiles) == 1, name .. " is not what was measured")
    end,
  }
end

---@type bench.Row
return function()
  report.heading("cache", "a 30-line function, from its first call to its result in a new process")
  system.with_folder(function(cache)
    local cached, cold = first_result("from the disk cache", cache), first_result("a cold build")
    cached.run()
    measure.race({ cached, cold }, 3)
    report.times({ cached, cold })
    local ratio = cold.median / cached.median
    report.timed_target("under a twentieth of a cold build", ("1/%.0f"):format(ratio), ratio > 20)
  end)
end
