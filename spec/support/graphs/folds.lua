-- Each algorithm that consumes an array, with what plain Lua gives for it.
local gpu = require("gpu")
local host = require("spec.support.host")
local reference = require("spec.support.reference")
local rules = require("spec.support.graphs.rules")

local number = rules.number

local function same(dtype)
  return dtype
end

local function widened(dtype)
  return rules.is_float(dtype) and dtype or "int64"
end

local function floating(dtype)
  return rules.is_float(dtype) and dtype or gpu.default_dtype()
end

local function always(dtype)
  return function()
    return dtype
  end
end

local function add(a, b)
  return a + number(b)
end

local function total(fn, init)
  return function(line)
    return (select(2, reference.scan(line, fn, init)))
  end
end

local function extreme(pick)
  return function(line)
    return total(pick, line[1])(line)
  end
end

local function position_of(pick)
  return function(line)
    local best = extreme(pick)(line)
    for i, value in ipairs(line) do
      if value == best or value ~= value then
        return i
      end
    end
  end
end

local sum_of_floats = total(add, 0.0)

local function squares_around(line, centre)
  return total(function(sum, value)
    return sum + (number(value) - centre) ^ 2
  end, 0)(line)
end

local function counted(line)
  return total(function(sum, value)
    return sum + number(rules.convert(value, "bool"))
  end, 0)(line)
end

-- Associative, and does not commute.
local last_positive = host.evaluate("return function(a, b) if b > 0 then return b end return a end")

local function plain_last_positive(a, b)
  return last_positive(a, number(b))
end

local folds = {}

local function define(name, dtype, plain, traits)
  local fold = traits or {}
  fold.name, fold.dtype, fold.plain = name, dtype, plain
  fold.apply = fold.apply or function(a, options)
    return a[name](a, options)
  end
  table.insert(folds, fold)
end

define("sum", widened, total(add, 0), { adds = true })
define(
  "prod",
  widened,
  total(function(a, b)
    return a * number(b)
  end, 1),
  { multiplies = true }
)
define("min", same, extreme(rules.minimum), { needs_elements = true })
define("max", same, extreme(rules.maximum), { needs_elements = true })
define("argmin", always("int64"), position_of(rules.minimum), { needs_elements = true })
define("argmax", always("int64"), position_of(rules.maximum), { needs_elements = true })
define("any", always("bool"), function(line)
  return counted(line) > 0
end)
define("all", always("bool"), function(line)
  return counted(line) == #line
end)
define("mean", floating, function(line)
  return sum_of_floats(line) / #line
end, { adds = true })
define("std", floating, function(line)
  return math.sqrt(squares_around(line, sum_of_floats(line) / #line) / #line)
end, { adds = true })
define("norm", floating, function(line)
  return math.sqrt(squares_around(line, 0))
end, { adds = true })
define(
  "dot",
  widened,
  total(function(sum, value)
    return sum + number(value) * number(value)
  end, 0),
  {
    multiplies = true,
    apply = function(a, options)
      return a:dot(a, options)
    end,
  }
)
define("reduce", widened, total(plain_last_positive, 3), {
  apply = function(a, options)
    return a:reduce(last_positive, 3, options)
  end,
})
define("cumsum", widened, function(line, is_exclusive)
  return (reference.scan(line, add, 0, is_exclusive))
end, { scans = true, adds = true })
define("scan", widened, function(line, is_exclusive)
  return (reference.scan(line, plain_last_positive, 3, is_exclusive))
end, {
  scans = true,
  apply = function(a, options)
    return a:scan(last_positive, 3, options)
  end,
})

local function lines_of(source, dimension, fn)
  if not dimension then
    return fn(source.values)
  elseif source.shape[dimension] > 0 then
    return #source.values > 0 and reference.along(source.values, source.shape, dimension, fn) or {}
  end
  local shape = { host.unpack(source.shape) }
  shape[dimension] = 1
  local values = {}
  for i = 1, rules.count(shape) do
    values[i] = fn({})[1]
  end
  return values
end

-- What a fold gives for a {dtype, shape, values}, along a dimension or for nil as a whole. The flag is the option
-- `keepdim` or `exclusive`.
function folds.evaluate(fold, source, dimension, flag)
  local shape = {}
  for i, size in ipairs(source.shape) do
    if dimension and (fold.scans or i ~= dimension) then
      table.insert(shape, size)
    elseif flag and not fold.scans then
      table.insert(shape, 1)
    end
  end
  shape[1] = shape[1] or fold.scans and #source.values or 1
  local dtype = fold.dtype(source.dtype)
  local values = lines_of(source, dimension, function(line)
    return fold.scans and fold.plain(line, flag) or { fold.plain(line) }
  end)
  -- Sums cancel, so their error goes by their terms. Whether a total overflows depends on the order.
  local magnitude, largest = 0.0, 1.0
  for _, value in ipairs(source.values) do
    local size = math.abs(number(value) + 0.0)
    magnitude, largest = magnitude + size, largest * math.max(size, size > 0 and 1 / size or 1)
  end
  local reach = fold.name == "prod" and largest or magnitude ^ 2
  local is_rounded = (fold.adds or fold.multiplies) and (rules.is_float(dtype) or host.is_jit and reach >= 2 ^ 53)
  return {
    dtype = dtype,
    shape = shape,
    values = values,
    is_inexact = is_rounded,
    magnitude = fold.adds and magnitude or nil,
    is_unchecked = is_rounded and (reach ~= reach or reach > 1e36 or not rules.is_float(dtype)),
  }
end

return folds
