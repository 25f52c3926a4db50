-- a:sum and its kin, a:reduce, a:cumsum and a:scan: their arguments, dtypes and empty cases.
local blame = require("gpu.blame")
local core = require("gpu.core")
local floats = require("gpu.floats")
local left_fold = require("gpu.algorithms.left_fold")
local capacities = require("gpu.algorithms.plan").capacities

local match, next, select, sub, type = string.match, next, select, string.sub, type
local allocate, convert, describe, inspect, fail = core.allocate, core.convert, core.describe, core.inspect, blame.fail

local IS_LUAJIT = _VERSION == "Lua 5.1"
local LEAST_INTEGER, GREATEST_INTEGER =
  IS_LUAJIT and -2 ^ 63 or math.mininteger, IS_LUAJIT and 2 ^ 63 or math.maxinteger

local methods = {}

---@class gpu.Reduction: gpu.LeftFold
---@field count integer of elements
---@field keepdim? boolean
---@field exclusive? boolean
---@field associative? boolean

---@param fold gpu.Reduction
---@param value any
local function read_dimension(fold, value)
  local dim = core.check_integer(value, "a dimension")
  if dim < 1 or dim > #fold.shape then
    fail("dimension %s out of range 1..%d", describe(dim), #fold.shape)
  end
  fold.dim, fold.length = dim, fold.shape[dim]
end

---@param fold gpu.Reduction
---@param flag string
---@param options table
local function read_options(fold, flag, options)
  local takes_function = fold.operation == "function"
  core.check_options(options, "a:" .. fold.name)
  for key, value in next, options do
    if key == "dim" then
      read_dimension(fold, value)
    elseif key == flag or takes_function and key == "associative" then
      if type(value) ~= "boolean" then
        fail("the option '%s' must be true or false, got %s", key, describe(value))
      end
      fold[key] = value
    elseif type(key) == "string" and key ~= "" then
      local others = takes_function and ", 'associative'" or ""
      fail(
        "unknown option '%s' for a:%s, which has 'dim'%s and '%s'",
        sub(match(key, "^[^%z]*"), 1, 80),
        fold.name,
        others,
        flag
      )
    else
      fail("a:%s takes one dimension, or {dim =, %s =}; got a table with the key %s", fold.name, flag, describe(key))
    end
  end
end

---Checks a method's array and last argument. The fold has the array's dtype so far.
---@param name string
---@param operation string
---@param flag "keepdim"|"exclusive" the option that it has beside `dim`
---@param array gpu.Array
---@param along any
---@return gpu.Reduction
local function begin(name, operation, flag, array, along, ...)
  local device, dtype, count, shape = inspect(array)
  if select("#", ...) > 0 then
    fail("too many arguments for a:%s; give options as {dim =, %s =}", name, flag)
  end
  local fold = {
    name = name,
    operation = operation,
    device = device,
    capacity = capacities[device],
    dtype = dtype,
    shape = shape,
    count = count,
    length = count,
    huge = nil, -- This makes room, so that the table need not grow for a sum.
  }
  if type(along) == "table" then
    read_options(fold, flag, along)
  elseif along ~= nil then
    read_dimension(fold, along)
  end
  return fold
end

---Gives the elements for totals of that dtype. Kernels read any integer as an int64.
---@param fold gpu.Reduction
---@param array gpu.Array
---@param dtype gpu.DType
---@return gpu.Array
local function elements_as(fold, array, dtype)
  local own = fold.dtype
  fold.dtype = dtype
  if own == dtype or dtype == "int64" and own ~= "bool" and not floats[own] then
    return array
  end
  return convert(array, dtype)
end

---@param fold gpu.Reduction
---@param array gpu.Array
---@return gpu.Array
local function numbers(fold, array)
  return floats[fold.dtype] and array or elements_as(fold, array, "int64")
end

---@param fold gpu.Reduction
---@param elements gpu.Array
---@param keeps "last"|"inclusive"|"exclusive"
---@param shape integer[] of the result
---@return gpu.Array
local function fold_to_array(fold, elements, keeps, shape)
  local dtype = fold.found and fold.found.dtype or fold.dtype
  if fold.count == 0 then
    return allocate(fold.device, fold.locates and "int64" or dtype, shape)
  end
  local totals = left_fold.run(fold, elements, keeps, false)
  if dtype ~= fold.dtype then
    -- LuaJIT's whole numbers are folded as the doubles that they are, and stored as integers.
    local doubles = totals
    totals = allocate(fold.device, dtype, doubles.shape):assign(doubles)
    doubles:free()
  end
  return core.set_shape(totals, shape)
end

---@param fold gpu.Reduction
---@param elements gpu.Array
---@param of_none? gpu.Scalar what no elements come to, unless that is an error
---@return any
local function reduce(fold, elements, of_none)
  local is_value = not fold.dim and not fold.keepdim
  if is_value and fold.count > 0 then
    return left_fold.run(fold, elements, "last", true)
  elseif fold.length == 0 and of_none == nil then
    fail("a:%s needs at least one element", fold.name)
  end
  local shape = {}
  for dimension = 1, #fold.shape do
    if fold.dim and fold.dim ~= dimension then
      shape[#shape + 1] = fold.shape[dimension]
    elseif fold.keepdim then
      shape[#shape + 1] = 1
    end
  end
  shape[1] = shape[1] or 1
  local totals = fold_to_array(fold, elements, "last", shape)
  if fold.count == 0 and of_none ~= nil then
    totals:assign(of_none)
  end
  if is_value then
    return core.take(totals)
  end
  return totals
end

---With no dimension, the result is a vector of all the elements in row-major order.
---@param fold gpu.Reduction
---@param elements gpu.Array
---@return gpu.Array
local function scan(fold, elements)
  local keeps = fold.exclusive and "exclusive" or "inclusive"
  return fold_to_array(fold, elements, keeps, fold.dim and fold.shape or { fold.count })
end

function methods.sum(array, ...)
  local fold = begin("sum", "add", "keepdim", array, ...)
  return reduce(fold, numbers(fold, array), 0)
end

function methods.prod(array, ...)
  local fold = begin("prod", "multiply", "keepdim", array, ...)
  return reduce(fold, numbers(fold, array), 1)
end

function methods.cumsum(array, ...)
  local fold = begin("cumsum", "add", "exclusive", array, ...)
  fold.init = 0
  return scan(fold, numbers(fold, array))
end

function methods.dot(a, b, along, ...)
  local device, dtype, _, shape = inspect(a)
  if type(b) == "table" then
    b = core.upload_beside(b, device, dtype)
  end
  local _, _, _, other = inspect(b)
  local products = a * b
  local is_equal = #shape == #other
  for dimension = 1, #shape do
    is_equal = is_equal and shape[dimension] == other[dimension]
  end
  if along == nil and not is_equal then
    local message = "a:dot(b) needs equal shapes, got %s and %s; give a dimension to broadcast them"
    fail(message, blame.shape_text(shape), blame.shape_text(other))
  end
  local fold = begin("dot", "add", "keepdim", products, along, ...)
  return reduce(fold, numbers(fold, products), 0)
end

for name, operation in next, { min = "minimum", max = "maximum" } do
  local locating = "arg" .. name
  methods[name] = function(array, ...)
    return reduce(begin(name, operation, "keepdim", array, ...), array)
  end
  methods[locating] = function(array, ...)
    local fold = begin(locating, operation, "keepdim", array, ...)
    fold.locates = true
    return reduce(fold, fold.dtype == "bool" and numbers(fold, array) or array)
  end
end

for name, operation in next, { all = "minimum", any = "maximum" } do
  methods[name] = function(array, ...)
    local fold = begin(name, operation, "keepdim", array, ...)
    return reduce(fold, elements_as(fold, array, "bool"), name == "all")
  end
end

---@param fold gpu.Reduction
---@return gpu.Grouping
local function classify(fold)
  return core.classify({ file = "fold", kernel = "probe", name = fold.name, device = fold.device, float = "float32" }, {
    fn = fold.fn,
    init = fold.init,
    elements = fold.dtype,
    associative = fold.associative and "by the user's word" or nil,
  })
end

local IS_BITWISE = { band = true, bor = true, bxor = true }

---Finds how a user's function can be regrouped, and in which dtype. Gives the elements for that.
---@param fold gpu.Reduction
---@param array gpu.Array
---@param fn any
---@param init any
---@param is_value boolean
---@return gpu.Array
local function take_function(fold, array, fn, init, is_value)
  fold.fn, fold.init = core.check_function(fn, "a:" .. fold.name), init
  if type(init) ~= "number" and type(init) ~= "boolean" then
    fail("a:%s(fn, init) needs a number or a boolean to start from, got %s", fold.name, describe(init))
  end
  local found = classify(fold)
  if found.leaves_init and fold.length > 0 and not fold.exclusive then
    -- The integer at that end serves as well as an infinity, and then no element has to pass through a float.
    fold.init = found.operation == "minimum" and GREATEST_INTEGER or LEAST_INTEGER
    found = classify(fold)
  end
  local has_doubles = fold.capacity.widest == "float64"
  if found.dtype == "float32" and not has_doubles and left_fold.exceeds_float32(fold.init) then
    local message = "a:%s cannot start from %s, which float32 does not hold, on a device without doubles; "
      .. "start from math.huge, or round it with gpu.float32"
    fail(message, fold.name, describe(fold.init))
  end
  local updates, widens = found.grouping == "update", found.counts and is_value
  if found.dtype == "int64" then
    widens = IS_LUAJIT and (updates and not IS_BITWISE[found.operation] or not updates and is_value)
  end
  local dtype = widens and has_doubles and "float64" or found.dtype
  if found.grouping == "associative" then
    array = elements_as(fold, array, dtype)
  elseif found.counts_booleans then
    array = elements_as(fold, array, "int64")
  end
  fold.found, fold.dtype, fold.lifts = found, dtype, updates or found.grouping == "keyed"
  fold.operation = updates and found.operation or "function"
  return array
end

function methods.reduce(array, fn, init, ...)
  local fold = begin("reduce", "function", "keepdim", array, ...)
  local elements = take_function(fold, array, fn, init, not fold.dim and not fold.keepdim)
  return reduce(fold, elements, fold.init)
end

function methods.scan(array, fn, init, ...)
  local fold = begin("scan", "function", "exclusive", array, ...)
  return scan(fold, take_function(fold, array, fn, init, false))
end

for name, method in next, methods do
  methods[name] = core.public(method)
end

local reductions = { methods = methods, begin = begin }

---a:sum for a statistic that keeps it from overflowing. A long float32 sum stays a float64.
---@param name string
---@param array gpu.Array
---@param along? table
---@return any
function reductions.precise_sum(name, array, along)
  local fold = begin(name, "add", "keepdim", array, along)
  fold.keeps_doubles, fold.has_own_range = true, true
  return reduce(fold, numbers(fold, array), 0)
end

return reductions
