local data = require("bench.data")
local gpu = require("gpu")
local measure = require("bench.measure")
local native = require("bench.native")
local report = require("bench.report")
local setting = require("bench.setting")

local COUNT, LAUNCHES = 64, setting.size({ small = 20, medium = 2000 })

local inputs = data.noise(COUNT, 0, 8, 3)

---@param results number[] What the last of the launches gave.
local function check(results)
  for index, x in ipairs(inputs.values) do
    local expected = ((LAUNCHES + 0.5) * x + 0.25) * 1.5
    assert(math.abs(results[index] / expected - 1) < 1e-6, "a launch gave a wrong result")
  end
end

---@param name string
---@param options? table
---@return bench.Contender
local function ours(name, options)
  local x, y = inputs.array, nil
  return {
    name = name,
    run = function()
      local started = gpu.clock()
      for launch = 1, LAUNCHES do
        local a, b, c = launch + 0.5, 0.25, 1.5
        y = gpu.run_on_gpu(x, function(v)
          return (a * v + b) * c
        end, options)
      end
      gpu.sync()
      return (gpu.clock() - started) / LAUNCHES
    end,
    check = function()
      check(assert(y):totable())
    end,
  }
end

---A loop in C that sets no arguments.
---@return bench.Contender
local function bare_enqueue()
  local kernel, y = native.kernel(setting.source("launch"), "scalar"), native.buffer(COUNT)
  return {
    name = setting.device.backend == "cuda" and "cuLaunchKernel alone" or "clEnqueueNDRangeKernel alone",
    run = function()
      native.bind(kernel, "bbfffi", inputs.buffer, y, LAUNCHES + 0.5, 0.25, 1.5, COUNT)
      local started = gpu.clock()
      native.enqueue(kernel, { COUNT }, { COUNT }, LAUNCHES)
      native.finish()
      return (gpu.clock() - started) / LAUNCHES
    end,
    check = function()
      check(native.read(y))
    end,
  }
end

---@type bench.Row
return function()
  report.heading("launch", ("one launch with a fresh closure and three captures, among %d queued"):format(LAUNCHES))
  local into, bare = ours("lua-gpu, into an array", { out = gpu.empty(COUNT, "float32") }), bare_enqueue()
  local contenders = { into, ours("lua-gpu, making an array"), bare }
  measure.race(contenders, 101)
  report.times(contenders)
  local extra = (into.median - bare.median) * 1e6
  report.timed_target("at most 3 us above a bare enqueue", ("%+.2f us"):format(extra), extra <= 3)
end
