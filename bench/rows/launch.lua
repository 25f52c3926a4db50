local devices = require("bench.devices")
local gpu = require("gpu")
local measure = require("bench.measure")
local native = require("bench.native")
local report = require("bench.report")
local setting = require("bench.setting")

local COUNT, LAUNCHES = 64, setting.size({ small = 20, medium = 2000 })

-- Behind a busy device, few enough that neither the runtime nor a driver waits for room in its queue.
local HELD_LAUNCHES = setting.size({ small = 20, medium = 500 })

-- One thread, for several times as long as those take to queue.
local HOLD_STEPS = setting.size({ small = 1, medium = 5000000 })
local HOLD_BODY = "{ float v = *y; while (steps--) v = v * 0.5f + 1; *y = v; }"
local HOLD = {
  opencl = "kernel void hold(global float *y, int steps) " .. HOLD_BODY,
  cuda = 'extern "C" __global__ void hold(float *y, int steps) ' .. HOLD_BODY,
}

local values = {}
for index = 1, COUNT do
  values[index] = index / 8
end
local inputs = gpu.array(values, "float32")

---@param results number[] What the last of the launches gave.
---@param launches integer
local function check(results, launches)
  for index, x in ipairs(values) do
    local expected = ((launches + 0.5) * x + 0.25) * 1.5
    assert(math.abs(results[index] / expected - 1) < 1e-6, "a launch gave a wrong result")
  end
end

---@param launches integer
---@param queue fun()
---@param wait fun()
---@param hold? fun() Keeps the device busy. The wait is then not timed.
---@return number seconds for each launch
local function time(launches, queue, wait, hold)
  if hold then
    hold()
  end
  local started = gpu.clock()
  queue()
  local queued = gpu.clock()
  wait()
  return ((hold and queued or gpu.clock()) - started) / launches
end

---@param name string
---@param is_held boolean
---@param options? table
---@return bench.Contender
local function ours(name, is_held, options)
  local x, y, launches = inputs, nil, is_held and HELD_LAUNCHES or LAUNCHES
  local holder, scratch = gpu.program(HOLD):kernel("hold", { "float32[]", "int32" }), gpu.zeros(1, "float32")
  local function hold()
    holder:launch({ grid = 1, block = 1 }, scratch, HOLD_STEPS)
  end
  local function queue()
    for launch = 1, launches do
      local a, b, c = launch + 0.5, 0.25, 1.5
      y = gpu.run_on_gpu(x, function(v)
        return (a * v + b) * c
      end, options)
    end
  end
  return {
    name = name,
    run = function()
      return time(launches, queue, gpu.sync, is_held and hold or nil)
    end,
    check = function()
      check(assert(y):totable(), launches)
    end,
  }
end

---A loop in C that sets no arguments.
---@param is_held boolean
---@return bench.Contender
local function bare_enqueue(is_held)
  local kernel, y = native.kernel(setting.source("launch"), "scalar"), native.buffer(COUNT)
  local x = native.buffer(COUNT, inputs:tobytes())
  local holder, launches =
    native.kernel(HOLD[setting.baseline_device.backend], "hold"), is_held and HELD_LAUNCHES or LAUNCHES
  local function hold()
    native.bind(holder, "bi", y, HOLD_STEPS)
    native.enqueue(holder, { 1 }, { 1 })
  end
  local function queue()
    native.enqueue(kernel, { COUNT }, { COUNT }, launches)
  end
  return {
    name = setting.device.backend == "cuda" and "cuLaunchKernel alone" or "clEnqueueNDRangeKernel alone",
    run = function()
      native.bind(kernel, "bbfffi", x, y, launches + 0.5, 0.25, 1.5, COUNT)
      return time(launches, queue, native.finish, is_held and hold or nil)
    end,
    check = function()
      check(gpu.frombytes(native.read(y), COUNT, "float32"):totable(), launches)
    end,
  }
end

---@param is_held boolean
---@return number microseconds above a bare enqueue
local function compare(is_held)
  local into = ours("lua-gpu, into an array", is_held, { out = gpu.empty(COUNT, "float32") })
  local bare = bare_enqueue(is_held)
  local contenders = { into, ours("lua-gpu, making an array", is_held), bare }
  measure.race(contenders, 101)
  report.times(contenders)
  return (into.median - bare.median) * 1e6
end

---@type bench.Row
return function()
  devices.open_baseline()
  report.heading("launch", ("one launch with a fresh closure and three captures, among %d queued"):format(LAUNCHES))
  local extra = compare(false)
  report.timed_target("at most 1.5 us above a bare enqueue", ("%+.2f us"):format(extra), extra <= 1.5)
  if setting.device.backend == "native" then
    return -- Nothing is queued there.
  end
  -- A CPU driver's threads sleep when they catch up, so the slower of two callers also pays for waking them more often.
  report.heading("launch", ("the caller's share alone, among %d queued behind a long kernel"):format(HELD_LAUNCHES))
  compare(true)
end
