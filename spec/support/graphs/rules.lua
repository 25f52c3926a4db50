-- The documented meaning of each elementwise operation, in plain Lua. An operand is {dtype, shape, values} for an
-- array, and {value} for a number or a boolean.
local gpu = require("gpu")
local host = require("spec.support.host")

local rules = {}

rules.RANGES = {
  int8 = { -128, 127 },
  int16 = { -32768, 32767 },
  int32 = { -2147483648, 2147483647 },
  int64 = { -9007199254740992, 9007199254740992 },
  uint8 = { 0, 255 },
  uint16 = { 0, 65535 },
  uint32 = { 0, 4294967295 },
}

function rules.is_float(dtype)
  return dtype == "float32" or dtype == "float64"
end

function rules.number(value)
  return value == true and 1 or value or 0
end

local function truth(value)
  return value ~= false and value ~= 0
end

-- As an element of that dtype.
function rules.convert(value, dtype)
  if dtype == "bool" then
    return truth(value)
  end
  return rules.is_float(dtype) and gpu[dtype](value) or rules.number(value)
end

local function is_float_number(value)
  if host.is_jit then
    return type(value) == "number" and (value % 1 ~= 0 or 1 / value == -math.huge)
  end
  return math.type(value) == "float"
end

local function meeting_dtype(operands)
  local seen = {}
  for _, operand in ipairs(operands) do
    seen[operand.dtype or is_float_number(operand.value)] = true
  end
  return seen.float64 and "float64" or seen.float32 and "float32" or seen[true] and gpu.default_dtype() or "int64"
end

local function kept_dtype(operands)
  local meeting, kept = meeting_dtype(operands), "bool"
  for _, operand in ipairs(operands) do
    kept = operand.dtype or kept
  end
  local range = rules.RANGES[kept]
  for _, operand in ipairs(operands) do
    local value = operand.value
    local fits = type(value) == "boolean" or value and range and range[1] <= value and value <= range[2]
    if meeting ~= "int64" or not (fits or operand.dtype == kept) then
      return meeting
    end
  end
  return kept
end

local function float_dtype(operands)
  local meeting = meeting_dtype(operands)
  return meeting == "int64" and gpu.default_dtype() or meeting
end

local function bool_dtype()
  return "bool"
end

local function floor(x)
  if type(x) == "boolean" or x ~= x then
    return x
  end
  return math.floor(x)
end

local function ceil(x)
  if type(x) == "boolean" or x ~= x then
    return x
  end
  return math.ceil(x)
end

local function round(x)
  local below = floor(x)
  if below == x or x ~= x then
    return x
  end
  return (x - below > 0.5 or x - below == 0.5 and below % 2 == 1) and below + 1 or below
end

function rules.minimum(a, b)
  if b ~= b or rules.number(b) < rules.number(a) then
    return b
  end
  return a
end

function rules.maximum(a, b)
  if b ~= b or rules.number(b) > rules.number(a) then
    return b
  end
  return a
end

local function clamp(x, low, high)
  return rules.minimum(rules.maximum(x, low), high)
end

local function tanh(x)
  return math.abs(x) < 1e-4 and x - x ^ 3 / 3 or 1 - 2 / (math.exp(2 * x) + 1)
end

local function spelt(expression)
  return host.evaluate("return function(a, b) return " .. expression .. " end")
end

local function metamethod(name)
  return function(a, b)
    return getmetatable(gpu.is_array(a) and a or b)[name](a, b)
  end
end

local function method(name)
  return function(a, ...)
    return a[name](a, ...)
  end
end

-- Of each operation: `apply` takes arrays, and `plain` takes elements of the dtype that `working` gives.
rules.operations = {}

local function define(name, count, working, plain, traits)
  local operation = traits or {}
  operation.name, operation.count, operation.working, operation.plain = name, count, working, plain
  operation.is_method = name:sub(1, 2) ~= "__"
  operation.apply = operation.apply or (operation.is_method and method or metamethod)(name)
  for _ = 1, operation.weight or 1 do
    table.insert(rules.operations, operation)
  end
end

define("__add", 2, meeting_dtype, spelt("a + b"), { weight = 5 })
define("__sub", 2, meeting_dtype, spelt("a - b"), { weight = 3 })
define("__mul", 2, meeting_dtype, spelt("a * b"), { weight = 5 })
define("__unm", 1, meeting_dtype, spelt("-a"))
define("abs", 1, meeting_dtype, math.abs)
define("__mod", 2, meeting_dtype, spelt("a % b"), { divides = true })
define("__div", 2, float_dtype, spelt("a / b"), { is_inexact = true })
define("__pow", 2, float_dtype, spelt("a ^ b"), { is_inexact = true, weight = 2 })
for _, name in ipairs({ "sqrt", "exp", "log", "sin", "cos", "tan", "tanh" }) do
  define(name, 1, float_dtype, name == "tanh" and tanh or math[name], { is_inexact = true })
end
define("floor", 1, kept_dtype, floor)
define("ceil", 1, kept_dtype, ceil)
define("round", 1, kept_dtype, round)
define("minimum", 2, kept_dtype, rules.minimum)
define("maximum", 2, kept_dtype, rules.maximum)
define("clamp", 3, kept_dtype, clamp)
define("where", 3, function(operands)
  return kept_dtype({ operands[2], operands[3] })
end, function(condition, a, b)
  if condition then
    return a
  end
  return b
end, { apply = gpu.where, has_condition = true, weight = 3 })
for _, pair in ipairs({ "lt <", "le <=", "gt >", "ge >=", "eq ==", "ne ~=" }) do
  define(pair:sub(1, 2), 2, meeting_dtype, spelt("a" .. pair:sub(3) .. " b"), { compares = true })
end
define("logical_and", 2, bool_dtype, spelt("a and b"))
define("logical_or", 2, bool_dtype, spelt("a or b"))
define("logical_not", 1, bool_dtype, spelt("not a"))
if not host.is_jit then
  local function bits_dtype(operands)
    for _, operand in ipairs(operands) do
      if operand.dtype ~= "bool" and type(operand.value) ~= "boolean" then
        return meeting_dtype(operands)
      end
    end
    return "bool"
  end

  local function on_numbers(plain)
    return function(a, b)
      return plain(rules.number(a), rules.number(b))
    end
  end

  define("__idiv", 2, meeting_dtype, spelt("a // b"), { divides = true })
  define("__shl", 2, meeting_dtype, spelt("a << b"), { needs_integers = true })
  define("__shr", 2, meeting_dtype, spelt("a >> b"), { needs_integers = true })
  define("__band", 2, bits_dtype, on_numbers(spelt("a & b")), { needs_integers = true })
  define("__bor", 2, bits_dtype, on_numbers(spelt("a | b")), { needs_integers = true })
  define("__bxor", 2, bits_dtype, on_numbers(spelt("a ~ b")), { needs_integers = true })
  define("__bnot", 1, meeting_dtype, spelt("~a"), { needs_integers = true, refuses_masks = true })
end

function rules.count(shape)
  local count = 1
  for _, size in ipairs(shape) do
    count = count * size
  end
  return count
end

-- Nil if they do not broadcast together.
function rules.shape_of(operands)
  local shape = {}
  for _, operand in ipairs(operands) do
    local own = operand.shape or {}
    while #shape < #own do
      table.insert(shape, 1, 1)
    end
    for i, size in ipairs(own) do
      local at = #shape - #own + i
      if size ~= 1 and shape[at] ~= 1 and shape[at] ~= size then
        return nil
      end
      shape[at] = size == 1 and shape[at] or size
    end
  end
  return shape
end

local function element_of(operand, shape, position)
  if not operand.dtype then
    return operand.value
  end
  local rest, offset, stride = position - 1, 0, 1
  for back = 0, #operand.shape - 1 do
    local size, own = shape[#shape - back], operand.shape[#operand.shape - back]
    offset, stride = offset + (own > 1 and rest % size or 0) * stride, stride * own
    rest = math.floor(rest / size)
  end
  return operand.values[offset + 1]
end

-- The list of what `fn` gives for the elements at each place of `shape`.
function rules.map(fn, operands, shape)
  local values = {}
  for position = 1, rules.count(shape) do
    local elements = {}
    for i, operand in ipairs(operands) do
      elements[i] = element_of(operand, shape, position)
    end
    values[position] = fn(host.unpack(elements, 1, #operands))
  end
  return values
end

local CHOICES = { minimum = true, maximum = true, clamp = true, where = true }

-- The result, or nil if it would be an error or more than this host can check.
function rules.evaluate(operation, operands)
  local shape, working = rules.shape_of(operands), operation.working(operands)
  local is_valid = shape and not (operation.needs_integers and rules.is_float(working))
  is_valid = is_valid and not (operation.refuses_masks and operands[1].dtype == "bool")
  local dtype = operation.compares and "bool" or working
  local values = is_valid
    and rules.map(function(...)
      local elements = { ... }
      for i, operand in ipairs(operands) do
        -- Arrays are compared exactly, and so are integers with any number.
        local is_exact = operation.compares and (operand.dtype or not rules.is_float(operands[1].dtype))
        local as = operation.has_condition and i == 1 and "bool" or is_exact and "int64" or working
        elements[i] = rules.convert(elements[i], as)
        -- A choice keeps whole digits that float32 would lose, by a wider dtype or an error.
        local given = select(i, ...)
        local loses_digits = as == "float32" and math.abs(elements[i]) >= 2 ^ 24 and elements[i] ~= given
        is_valid = is_valid and not (loses_digits and CHOICES[operation.name])
      end
      if operation.divides and working == "int64" and elements[2] == 0 then
        is_valid = false
        return 0
      end
      local value = rules.convert(operation.plain(host.unpack(elements)), dtype)
      is_valid = is_valid and not (host.is_jit and dtype == "int64" and math.abs(value) >= 2 ^ 53)
      return value
    end, operands, shape)
  -- A rounded quotient may lie on the other side of a whole number, and LuaJIT's `%` is not exact.
  local is_unchecked = operation.divides and rules.is_float(dtype) and (host.is_jit or dtype == "float32")
  return is_valid and { dtype = dtype, shape = shape, values = values, is_unchecked = is_unchecked } or nil
end

return rules
