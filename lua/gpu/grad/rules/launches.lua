-- The rule of a user's own function. The compiler differentiates it, and src/bind/call/recording.h has the rest.
local core = require("gpu.core")
local lift = require("gpu.grad.rules.memory").lift
local record = require("gpu.grad.record")
local tape = require("gpu.grad.tape")
local trees = require("gpu.grad.trees")

local ipairs, next, rawget, select, type = ipairs, next, rawget, select, type
local unpack = table.unpack or rawget(_G, "unpack")
local primitives, is_array = core.tape, core.is_array

core.hooks.track = tape.track

---@param recording userdata
---@param pools any[] lists of marks, each followed by a dtype
---@param device gpu.Device
function core.hooks.launched(recording, pools, device)
  tape.push(function()
    local sums = {}
    for index = 1, #pools, 2 do
      sums[#sums + 1] = tape.pool(pools[index], pools[index + 1], device)
    end
    primitives.go_back(recording, tape.arrays, sums)
  end)
end

---@param arguments any[] of a launch
---@return gpu.Device? device that its operands or options name
local function device_among(arguments)
  for _, argument in next, arguments do
    local is_table = type(argument) == "table"
    local array = is_table and rawget(argument, "out") or argument
    local device = is_table and rawget(argument, "device") or is_array(array) and array.device
    if device then
      return device
    end
  end
  return nil
end

---A list of records stays a table, in which the launch finds the tracked numbers itself.
---@param operand any
---@param arguments any[] of the launch
---@return any
local function as_operand(operand, arguments)
  local first = operand
  for _ = 1, 9 do
    if type(first) ~= "table" then
      break
    end
    first = rawget(first, 1)
  end
  local is_numeric = type(operand) == "table" and type(tape.plain(first)) == "number"
  return is_numeric and trees.find(operand, tape.mark) and lift(operand, nil, device_among(arguments)) or operand
end

---What `totable` would give, with tracked numbers.
---@param result any
---@return any
local function as_table(result)
  if not is_array(result) then
    return type(result) == "userdata" and record.within(result.totable, result) or result
  end
  local place, nest = tape.place(result), result:totable()
  if not place then
    return nest
  end
  local numbers = tape.derive_all(result:reshape(result.count):totable(), function(gradients)
    for position = 1, result.count do
      gradients[position] = gradients[position] or 0.0
    end
    tape.add(place, core.array(gradients, { dtype = place.dtype, device = place.device }):reshape(place.shape))
  end)
  local position = 0
  local function fill(list)
    for index, item in ipairs(list) do
      if type(item) == "table" then
        fill(item)
      else
        position = position + 1
        list[index] = numbers[position]
      end
    end
    return list
  end
  return fill(nest)
end

---@type gpu.Rule
local function launch(call, ...)
  primitives.set_mode("launching")
  return call(...)
end

record.define(core, "generate each", launch)
record.define(core.array_methods, "map", launch)

record.define(core, "map", function(call, fn, ...)
  local operands = { ... }
  for index, operand in next, operands do
    operands[index] = as_operand(operand, { ... })
  end
  return launch(call, fn, unpack(operands, 1, select("#", ...)))
end)

record.define(core, "run_on_gpu", function(call, matrix, fn, options, ...)
  if type(matrix) ~= "table" or type(options) == "table" and rawget(options, "out") then
    return launch(call, as_operand(matrix, { options }), fn, options, ...)
  end
  local results = { launch(call, as_operand(matrix, { options }), fn, options, ...) }
  primitives.set_mode("off")
  for index, result in ipairs(results) do
    results[index] = as_table(result)
  end
  return unpack(results)
end)

for _, call in ipairs({ core.generate, core.each, core.map, core.run_on_gpu, core.array_methods.map }) do
  record.sees_all[call] = true
end
