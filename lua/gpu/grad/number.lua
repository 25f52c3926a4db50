-- Tracked numbers. Each is an empty object, whose value and mark the tape has. On LuaJIT it is cdata if that is to be
-- had, since nothing else can be compared with a plain number there.
local blame = require("gpu.blame")
local core = require("gpu.core")
local record = require("gpu.grad.record")
local slopes = require("gpu.grad.slopes")
local tape = require("gpu.grad.tape")

local getmetatable, ipairs, next, pcall, tostring, type = getmetatable, ipairs, next, pcall, tostring, type
local exp, floor, huge, log = math.exp, math.floor, math.huge, math.log
local unpack = table.unpack or rawget(_G, "unpack")
local atan, atan2 = math.atan, rawget(math, "atan2") or math.atan
local expm1, plain = core.expm1, tape.plain

---@param x number
---@return number
local function round(x)
  local below = floor(x)
  return (x - below > 0.5 or x - below == 0.5 and below % 2 == 1) and below + 1 or below
end

-- stylua: ignore start
local VALUES = {
  __add = function(x, y) return x + y end,
  __sub = function(x, y) return x - y end,
  __mul = function(x, y) return x * y end,
  __div = function(x, y) return x / y end,
  __pow = function(x, y) return x ^ y end,
  __mod = function(x, y) return x % y end,
  __idiv = function(x, y) return floor(x / y) * 1.0 end,
  __unm = function(x) return -x end,
  abs = math.abs, sqrt = math.sqrt, exp = exp, log = log, log_to_base = log, fmod = math.fmod,
  sin = math.sin, cos = math.cos, tan = math.tan, asin = math.asin, acos = math.acos, atan = atan, atan2 = atan2,
  deg = math.deg, rad = math.rad, floor = floor, ceil = math.ceil, round = round,
  erf = core.erf, log1p = core.log1p, expm1 = expm1, sign = core.sign,
  trunc = function(x) return (x < 0 and math.ceil or floor)(x) end,
  log2 = function(x) return log(x, 2) end,
  log10 = function(x) return log(x, 10) end,
  sinh = function(x) return (expm1(x) - expm1(-x)) / 2 end,
  cosh = function(x) return (exp(x) + exp(-x)) / 2 end,
  tanh = function(x) return expm1(2 * x) == huge and 1.0 or expm1(2 * x) / (expm1(2 * x) + 2) end,
  ldexp = function(x, y) return x * 2 ^ y end,
  minimum = function(x, y) return (x ~= x or x < y) and x or y end,
  maximum = function(x, y) return (x ~= x or x > y) and x or y end,
  clamp = function(x, y, z)
    x = (x ~= x or x > y) and x or y
    return (x ~= x or x < z) and x or z
  end,
}
-- stylua: ignore end
VALUES.pow = VALUES.__pow

---A result that does not vary with any tracked argument, such as a floor, is a plain number.
---@param name string
---@param ... any
---@return any
local function apply(name, ...)
  local rule, known, places = slopes[name], {}, nil
  for index, argument in ipairs({ ... }) do
    known[index] = index <= #rule and plain(argument) or nil
    if rule[index] and rule[index] ~= 0 and tape.mark(argument) then
      places = places or {}
      places[index] = tape.place(argument)
    end
  end
  for index = 1, #rule do
    if type(known[index]) ~= "number" then
      blame.fail("a tracked number's %s needs numbers, got %s", name, core.describe(known[index]))
    end
  end
  local result = VALUES[name](unpack(known)) --[[@as number]]
  if not places then
    return result
  end
  local named = { x = known[1], y = known[2], z = known[3], r = result }
  return tape.derive(result, function(g)
    for index, place in next, places do
      local slope = rule[index]
      if type(slope) == "number" then
        tape.add(place, g * slope)
      else
        local uses = slope[1]
        tape.add(place, slope[2](g, named[uses:sub(1, 1)], named[uses:sub(2, 2)], named[uses:sub(3, 3)]))
      end
    end
  end)
end

local methods = {}
---@type table<string, any>
local metatable = { __index = methods, __name = "tracked number, which has methods such as x:sqrt(); see gpu.constant" }

---An operator is the other operand's, if that is an array or an object.
---@param name string
---@return function
local function operator(name)
  local own = core.public(function(x, y)
    return apply(name, x, y)
  end)
  record.rules[own] = function(_, x, y)
    return apply(name, x, y)
  end
  record.sees_all[own], record.names[own] = true, "a tracked number's " .. name
  return function(x, y)
    local class = (type(y) == "table" or core.is_array(y)) and getmetatable(y)
    return (type(class) == "table" and class[name] or own)(x, y)
  end
end

for name in next, VALUES do
  if name:sub(1, 2) == "__" then
    metatable[name] = operator(name)
  elseif name ~= "log_to_base" then
    local function body(x, y, z)
      return apply(y and (name == "log" and "log_to_base" or name == "atan" and "atan2") or name, x, y, z)
    end
    methods[name] = core.public(body)
    record.rules[methods[name]] = function(_, ...)
      return body(...)
    end
    record.sees_all[methods[name]], record.names[methods[name]] = true, "a tracked number's " .. name
  end
end

methods.min, methods.max = methods.minimum, methods.maximum

for _, name in ipairs({ "isnan", "isinf", "isfinite" }) do
  methods[name] = function(x)
    return core[name](plain(x))
  end
end

-- stylua: ignore start
function metatable.__lt(x, y) return plain(x) < plain(y) end
function metatable.__le(x, y) return plain(x) <= plain(y) end
function metatable.__eq(x, y) return type(plain(x)) == type(plain(y)) and plain(x) == plain(y) end
function metatable.__tostring(x) return tostring(plain(x)) end
function metatable.__concat(x, y) return plain(x) .. plain(y) end
-- stylua: ignore end

---The FFI is only opened for a script that takes a gradient.
function tape.new_object()
  local has_ffi, ffi = pcall(require, not core.has_integers and "ffi" or nil)
  if has_ffi then
    local ctype = ffi.metatype("struct { char tracked_number; }", metatable)
    tape.new_object = function()
      return ctype()
    end
  else
    tape.new_object = function()
      return core.tape.new_object(metatable)
    end
  end
  return tape.new_object()
end

return methods
