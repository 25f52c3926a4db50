local gpu = require("gpu")
local lineup = require("bench.runner.lineup")
local measure = require("bench.measure")
local Process = require("bench.runner.process")
local report = require("bench.report")
local setting = require("bench.setting")
local simulations = require("bench.simulations")
local system = require("bench.system")

local WORK = {
  { "heat", setting.size({ small = 16, medium = 512, large = 1024 }), setting.size({ small = 4, medium = 100 }) },
  { "fluid", setting.size({ small = 12, medium = 128, large = 256 }), setting.size({ small = 4, medium = 64 }) },
}
local PEERS = { { "taichi", "Taichi" }, { "warp", "Warp" }, { "jax", "JAX" } }
local RESULTS = { "the value", "the gradient by the array", "the gradient by the number" }

local MOST_RATIO, ROUNDS = 4, 15

-- The gradient by a number is a sum of millions of terms in float32, and a difference of two runs is no more exact.
local TOLERANCE = 0.01

---@class bench.Differentiator
---@field name string
---@field value bench.Contender
---@field gradient bench.Contender

---@param name string
---@param value fun(): number?
---@param gradient fun(): number?
---@return bench.Differentiator
local function differentiator(name, value, gradient)
  return { name = name, value = { name = name, run = value }, gradient = { name = name, run = gradient } }
end

---Scaling an argument by 1 + h changes the loss by h times its product with its gradient.
---@param simulation bench.Simulation
---@return gpu.Array[] results Each of RESULTS, as a vector.
local function checked_results(simulation)
  local loss, array, number, h = simulation.loss, simulation.array, simulation.number, 0.02
  local value, by_array, by_number = gpu.grad(loss)(array, number)
  for index, pair in ipairs({
    { value, loss(array, number) },
    { (by_array * array):sum(), (loss(array * (1 + h), number) - loss(array * (1 - h), number)) / (2 * h) },
    { by_number * number, (loss(array, number * (1 + h)) - loss(array, number * (1 - h))) / (2 * h) },
  }) do
    local message = "%s gives %g where plain runs give %g"
    assert(math.abs(pair[1] / pair[2] - 1) < TOLERANCE, message:format(RESULTS[index], pair[1], pair[2]))
  end
  return { gpu.array({ value }, "float32"), by_array:reshape(by_array.count), gpu.array({ by_number }, "float32") }
end

---Starts a process that has done the work once, and holds its results against lua-gpu's.
---@param key string
---@param row string
---@param folder string That has the inputs.
---@param expected gpu.Array[]
---@param processes bench.Process[] To which it is added.
---@return (fun(): number)? run
---@return string? problem
local function start_peer(key, row, folder, expected, processes)
  local command = ("%s bench/peers/python/server.py %s_gradients"):format(lineup.python, key)
  local process = Process.start(command, tonumber(os.getenv("BENCH_TIMEOUT") or ""))
  table.insert(processes, process)
  if process:ask("load", "runtime/" .. row, "float32", 0, folder, folder) ~= "ready" then
    return nil, process.version and "it failed" or "it is missing"
  end
  for index, wanted in ipairs(expected) do
    local difference = (gpu.load(("%s/result-%d.npy"):format(folder, index)) - wanted):norm() / wanted:norm()
    if difference ~= difference or difference > TOLERANCE then
      return nil, ("%s differs by %.1f%%"):format(RESULTS[index], 100 * difference)
    end
  end
  return function()
    return assert(tonumber(process:ask("time", 1) or ""), "a peer failed while it was timed")
  end
end

---@param name string
---@param field bench.Differentiator[] lua-gpu is the first.
local function time_and_report(name, field)
  local contenders = {}
  for _, one in ipairs(field) do
    contenders = system.joined(contenders, { one.value, one.gradient })
  end
  measure.race(contenders, ROUNDS)
  print(("  %-30s %12s %20s %8s"):format("", "value", "value and gradient", "ratio"))
  for _, one in ipairs(field) do
    local value, both = one.value.median or 0, one.gradient.median or 0
    print(("  %-30s %12s %20s %7.2fx"):format(one.name, report.duration(value), report.duration(both), both / value))
  end
  local ours = field[1].gradient.median
  local ratio = ours / field[1].value.median
  local wanted = ("%s, value and gradient in at most %d times the value's time"):format(name, MOST_RATIO)
  report.timed_target(wanted, ("%.2f"):format(ratio), ratio <= MOST_RATIO)
  for index = 2, #field do
    ratio = ours / field[index].gradient.median
    wanted = ("%s, value and gradient in at most the time of %s"):format(name, field[index].name)
    report.timed_target(wanted, ("%.2f"):format(ratio), ratio <= 1)
  end
end

---@param name string
---@param size integer
---@param steps integer
---@param folder string
---@param processes bench.Process[]
local function compare(name, size, steps, folder, processes)
  ---@type bench.Simulation
  local simulation = simulations[name](size, steps)
  print("  " .. simulation.title)
  local expected, with_gradient = checked_results(simulation), gpu.grad(simulation.loss)
  local field = {
    differentiator("lua-gpu", function()
      simulation.loss(simulation.array, simulation.number)
    end, function()
      with_gradient(simulation.array, simulation.number)
      gpu.sync()
    end),
  }
  local inputs = { simulation.array, gpu.array({ simulation.number }, "float32"), gpu.array({ steps }, "int32") }
  for index, input in ipairs(system.joined(inputs, simulation.constants)) do
    gpu.save(("%s/input-%d.npy"):format(folder, index), input)
  end
  for _, peer in ipairs(PEERS) do
    if lineup.is_chosen(peer[1]) then
      local value, problem = start_peer(peer[1], name .. "_value", folder, { expected[1] }, processes)
      local gradient
      if value then
        gradient, problem = start_peer(peer[1], name .. "_gradient", folder, expected, processes)
      end
      if value and gradient then
        table.insert(field, differentiator(peer[2] .. " " .. processes[#processes].version, value, gradient))
      else
        print(("  NOT COMPARED with %s, since %s"):format(peer[2], problem))
      end
    end
  end
  time_and_report(name, field)
end

---@type bench.Row
return function()
  report.heading("gradients", "a simulation's loss alone, and with its gradient by an array and a number, in float32")
  for _, work in ipairs(WORK) do
    system.with_folder(function(folder)
      local processes = {}
      local ok, problem = pcall(compare, work[1], work[2], work[3], folder, processes)
      for _, process in ipairs(processes) do
        process:stop()
      end
      assert(ok, problem)
    end)
  end
end
