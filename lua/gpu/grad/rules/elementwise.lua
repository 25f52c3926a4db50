-- The rules of array expressions, from the table in slopes.lua.
local core = require("gpu.core")
local lift = require("gpu.grad.rules.memory").lift
local number_methods = require("gpu.grad.number")
local record = require("gpu.grad.record")
local slopes = require("gpu.grad.slopes")
local tape = require("gpu.grad.tape")

local next, select, type, unpack = next, select, type, table.unpack or rawget(_G, "unpack")
local define, methods, is_array, plain = record.define, core.array_methods, core.is_array, tape.plain

local POSITIONS = { x = 1, y = 2, z = 3, r = "result" }

---Tables become arrays, since the script may change them before the way back.
---@param count integer
---@param ... any
---@return any[] operands
---@return table<integer|string, any> plain with no tracked numbers
local function operands_of(count, ...)
  local operands, known, beside = { ... }, {}, nil
  for index = 1, count do
    beside = is_array(operands[index]) and operands[index] or beside
  end
  for index = 1, count do
    operands[index] = lift(operands[index], beside)
    known[index] = plain(operands[index])
  end
  return operands, known
end

---On LuaJIT a whole number counts as an integer, so with no float array beside it the result could have no gradient.
---@param operands any[]
---@param known table<integer|string, any> in which it makes a float array of each tracked number
---@param first integer the first operand that has a say in the dtype
local function keep_floats(operands, known, first)
  local device
  for index, operand in ipairs(core.has_integers and {} or operands) do
    if is_array(operand) and index >= first and operand.dtype:find("float") then
      return
    end
    device = is_array(operand) and operand.device or device
  end
  for index = first, device and #operands or 0 do
    if tape.is_number_object(operands[index]) then
      known[index] = core.full(1, known[index], { dtype = core.default_float(device), device = device })
    end
  end
end

---@param slope gpu.Slope
---@param g gpu.Array
---@param kept table<integer|string, any>
---@return gpu.Array
local function through(slope, g, kept)
  if type(slope) == "number" then
    return slope == 1 and g or g * slope
  end
  local arguments = { g } ---@type (gpu.Array|number|gpu.Options)[]
  for name in slope[1]:gmatch(".") do
    local value = kept[POSITIONS[name]]
    arguments[#arguments + 1] = is_array(value) and core.convert(value, g.dtype)
      or type(value) == "boolean" and (value and 1.0 or 0.0)
      or value * 1.0
  end
  arguments[#arguments + 1] = { lazy = true, dtype = g.dtype }
  return core.map(slope[2], unpack(arguments))
end

---@param rule gpu.Slope[]
---@param call function
---@return gpu.Array
local function apply(rule, call, ...)
  local count = select("#", ...)
  local operands, known = operands_of(count, ...)
  if rule[2] ~= 0 then
    keep_floats(operands, known, 1)
  end
  local result = call(unpack(known, 1, count))
  local places, kept = {}, {}
  known.result = result
  for index = 1, #rule do
    places[index] = rule[index] ~= 0 and tape.place(operands[index]) or nil
    for name in (places[index] and type(rule[index]) == "table" and rule[index][1] or ""):gmatch(".") do
      local position = POSITIONS[name]
      kept[position] = kept[position] or tape.keep(known[position])
    end
  end
  if not next(places) then
    return result
  end
  return tape.derive(result, function(g)
    for index, place in next, places do
      tape.add(place, through(rule[index], g, kept))
    end
  end)
end

local operators = core.array_metatable

for name, rule in next, slopes do
  local call = operators[name] or methods[name]
  local with_second = name == "log" and slopes.log_to_base or name == "atan" and slopes.atan2 or rule
  if call then
    record.rules[call] = function(_, ...)
      return apply(select(2, ...) ~= nil and with_second or rule, call, ...)
    end
  end
end

define(core, "erf log1p expm1 sign isnan isinf isfinite", function(call, x, ...)
  local name = record.names[call]:match("%w+$")
  if tape.is_number_object(x) and select("#", ...) == 0 then
    return record.within(number_methods[name], x)
  end
  return record.enter(call, x, ...)
end)

define(core, "where", function(call, ...)
  local operands, known = operands_of(select("#", ...), ...)
  keep_floats(operands, known, 2)
  local result = call(unpack(known, 1, select("#", ...)))
  local condition, yes, no = tape.keep(known[1]), tape.place(operands[2]), tape.place(operands[3])
  if not yes and not no then
    return result
  end
  return tape.derive(result, function(g)
    tape.add(yes, yes and call(condition, g, 0))
    tape.add(no, no and call(condition, 0, g))
  end)
end)

define(methods, "modf", function(call, array, ...)
  local whole, fraction = call(array, ...)
  local place = tape.place(array)
  return whole, tape.derive(fraction, function(g)
    tape.add(place, g)
  end)
end)

define(methods, "frexp", function(call, array, ...)
  local mantissa, exponent = call(array, ...)
  local place, kept = tape.place(array), tape.keep(exponent)
  return tape.derive(mantissa, function(g)
    tape.add(place, g:ldexp(-kept))
  end), exponent
end)

define(methods, "lt le gt ge eq ne logical_and logical_or logical_not isnan isinf isfinite saturate_uint8", record.pass)
define(operators, "__lt __le", record.pass)
