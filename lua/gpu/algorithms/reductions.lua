-- a:sum and its kin, a:reduce, a:cumsum and a:scan: their arguments, dtypes and empty cases.
local blame = require("gpu.blame")
local core = require("gpu.core")
local dimensions = require("gpu.dimensions")
local floats = require("gpu.floats")
local folds = require("gpu.algorithms.fold")
local left_fold = require("gpu.algorithms.left_fold")
local orders = require("gpu.algorithms.orders")
local is_same_shape = require("gpu.algorithms.plan").is_same_shape

local ipairs, next, select, sort, sub, type = ipairs, next, select, table.sort, string.sub, type
local allocate, describe, inspect, fail = core.allocate, core.describe, core.inspect, blame.fail

local LEAST_INTEGER = core.has_integers and math.mininteger or -2 ^ 63
local GREATEST_INTEGER = core.has_integers and math.maxinteger or 2 ^ 63

local methods = {}

---@class gpu.Reduction: gpu.LeftFold
---@field dims? integer[] that a reduction was given. If there are several, `dim` is nil.
---@field own_option? string that a statistic has, and checks
---@field own_value? any of that option
---@field keepdim? boolean
---@field exclusive? boolean
---@field associative? boolean

---@param fold gpu.Reduction
---@param flag string
---@param value any
local function read_dimensions(fold, flag, value)
  local rank = #fold.shape
  local dims = flag == "keepdim" and dimensions.check_several(value, rank) or { dimensions.check(value, rank) }
  fold.dims, fold.dim, fold.length = dims, #dims == 1 and dims[1] or nil, 1
  for _, dim in ipairs(dims) do
    fold.length = fold.length * fold.shape[dim]
  end
end

---@param fold gpu.Reduction
---@param flag string
---@param options table
local function read_options(fold, flag, options)
  local takes_function = fold.operation == "function"
  core.check_options(options, "a:" .. fold.name)
  for key, value in next, options do
    if key == "dim" then
      read_dimensions(fold, flag, value)
    elseif key == fold.own_option then
      fold.own_value = value
    elseif key == flag or takes_function and key == "associative" then
      if type(value) ~= "boolean" then
        fail("the option '%s' must be true or false, got %s", key, describe(value))
      end
      fold[key] = value
    elseif type(key) == "string" and key ~= "" then
      local others = takes_function and ", 'associative'" or fold.own_option and ", '" .. fold.own_option .. "'" or ""
      local shown = sub(blame.printable(key), 1, 80)
      fail("unknown option '%s' for a:%s, which has 'dim'%s and '%s'", shown, fold.name, others, flag)
    else
      local message = "a:%s takes one dimension, or {dim =, %s =}; got a table with the key %s"
      fail(
        flag == "keepdim" and message .. "; give several as {dim = {1, 2}}" or message,
        fold.name,
        flag,
        describe(key)
      )
    end
  end
end

---@param fold gpu.Reduction
---@param flag "keepdim"|"exclusive" the option that it has beside `dim`
---@param along any
---@return gpu.Reduction
local function read_along(fold, flag, along, ...)
  fold.length = fold.count
  if select("#", ...) > 0 then
    fail("too many arguments for a:%s; give options as {dim =, %s =}", fold.name, flag)
  elseif type(along) == "table" then
    read_options(fold, flag, along)
  elseif along ~= nil then
    read_dimensions(fold, flag, along)
  end
  fold.keeps = flag == "keepdim" and "last" or fold.exclusive and "exclusive" or "inclusive"
  fold.is_value = flag == "keepdim" and not fold.dims and not fold.keepdim
  return fold
end

---Checks a method's array and last argument. The fold has the array's dtype so far.
---@param name string
---@param operation string
---@param flag "keepdim"|"exclusive"
---@param array gpu.Array
---@return gpu.Reduction
local function begin(name, operation, flag, array, ...)
  return read_along(folds.new(name, operation, array) --[[@as gpu.Reduction]], flag, ...)
end

---Prepares the elements for totals of that dtype. Kernels read any integer as an int64.
---@param fold gpu.Reduction
---@param dtype gpu.DType
---@return gpu.Reduction
local function read_as(fold, dtype)
  local own = fold.dtype
  if own ~= dtype and (dtype ~= "int64" or own == "bool" or floats[own]) then
    fold.source = core.convert(fold.source, dtype)
  end
  fold.dtype = dtype
  return fold
end

---@param fold gpu.Reduction
---@return gpu.Reduction
local function as_numbers(fold)
  return floats[fold.dtype] and fold or read_as(fold, "int64")
end

---A scan with no dimension gives a vector of all the elements in row-major order.
---@param fold gpu.Reduction
---@return integer[]
local function shape_of_result(fold)
  if fold.keeps ~= "last" then
    return fold.dim and fold.shape or { fold.count }
  end
  return dimensions.reduced_shape(fold.shape, fold.dims, fold.keepdim)
end

---Reduces the longest dimension first, which reads the source where it lies and leaves least for the others.
---@param fold gpu.Reduction whose elements may be combined in any order
---@return gpu.Array
local function reduce_in_turn(fold)
  local dims, totals = {}, fold.source
  for place, dim in ipairs(fold.dims) do
    dims[place] = dim
  end
  sort(dims, function(a, b)
    return fold.shape[a] > fold.shape[b] or fold.shape[a] == fold.shape[b] and a > b
  end)
  for place, dim in ipairs(dims) do
    if place == 1 or fold.shape[dim] > 1 then
      local step = begin(fold.name, fold.operation, "keepdim", totals, dim)
      step.dtype, step.is_precise = place == 1 and fold.dtype or step.dtype, fold.is_precise
      totals = core.set_shape(left_fold.run(step), dimensions.reduced_shape(step.shape, step.dims, true))
      if place > 1 then
        step.source:free()
      end
    end
  end
  return totals
end

---@param fold gpu.Reduction whose source is not empty
---@return any
local function run(fold)
  if fold.dim or not fold.dims or #fold.dims == #fold.shape then
    return left_fold.run(fold)
  elseif not fold.fn and not fold.locates and fold.operation ~= "multiply" then
    return reduce_in_turn(fold)
  end
  local rows = {}
  for key, value in next, fold do
    rows[key] = value
  end
  rows.source = dimensions.as_rows(fold.source, fold.dims)
  rows.shape, rows.dim = rows.source.shape, 2
  local totals = left_fold.run(rows)
  rows.source:free()
  return totals
end

---@param fold gpu.Reduction
---@param of_none? gpu.Scalar what a reduction of no elements comes to, unless that is an error
---@return any
local function finish(fold, of_none)
  local dtype = fold.found and fold.found.dtype or fold.dtype
  if fold.count > 0 and fold.is_value then
    return run(fold)
  elseif fold.count > 0 and dtype == fold.dtype then
    return core.set_shape(run(fold), shape_of_result(fold))
  elseif fold.count > 0 then
    -- LuaJIT's whole numbers are folded as the doubles that they are, and stored as integers.
    local doubles = run(fold)
    local totals = allocate(fold.device, dtype, doubles.shape):assign(doubles)
    doubles:free()
    return core.set_shape(totals, shape_of_result(fold))
  elseif fold.length == 0 and fold.keeps == "last" and of_none == nil then
    fail("a:%s needs at least one element", fold.name)
  end
  local totals = allocate(fold.device, fold.locates and "int64" or dtype, shape_of_result(fold))
  if of_none ~= nil then
    totals:assign(of_none)
  end
  if fold.is_value then
    return core.take(totals)
  end
  return totals
end

function methods.sum(array, ...)
  return finish(as_numbers(begin("sum", "add", "keepdim", array, ...)), 0)
end

function methods.prod(array, ...)
  return finish(as_numbers(begin("prod", "multiply", "keepdim", array, ...)), 1)
end

function methods.all(array, ...)
  return finish(read_as(begin("all", "minimum", "keepdim", array, ...), "bool"), true)
end

function methods.any(array, ...)
  return finish(read_as(begin("any", "maximum", "keepdim", array, ...), "bool"), false)
end

function methods.cumsum(array, ...)
  local fold = begin("cumsum", "add", "exclusive", array, ...)
  fold.init = 0
  return finish(as_numbers(fold))
end

function methods.dot(a, b, along, ...)
  local device, dtype, _, shape = inspect(a)
  b = type(b) == "table" and core.operand(b, device, dtype) or b
  local _, _, _, other = inspect(b)
  local products = a * b
  if along == nil and not is_same_shape(shape, other) then
    local message = "a:dot(b) needs equal shapes, got %s and %s; give a dimension to broadcast them"
    fail(message, blame.shape_text(shape), blame.shape_text(other))
  end
  local swaps = along == nil and orders.swaps_to_memory(a, device) or {}
  if #swaps > 0 then
    products = orders.transposed(a, swaps) * orders.transposed(b, swaps)
  end
  return finish(as_numbers(begin("dot", "add", "keepdim", products, along, ...)), 0)
end

---Whether a GPU would read a view across its rows in memory, to find one position.
---@param fold gpu.Reduction
---@return boolean
local function is_transposed(fold)
  if not fold.is_value or fold.is_small or fold.capacity.is_for_cpu then
    return false
  end
  local _, is_pending, order = core.storage(fold.source)
  return not is_pending and order ~= nil and order[#order] ~= #order
end

---The extremes of the rows can be found in the order of memory. Then only the first row that has the best is searched.
---@param array gpu.Array
---@param name "min"|"max"
---@param locating "argmin"|"argmax"
---@return integer
local function locate_by_rows(array, name, locating)
  local extremes, length = array, 1
  for dimension = #array.shape, 2, -1 do
    extremes, length = methods[name](extremes, dimension), length * array.shape[dimension]
  end
  local row = methods[locating](extremes)
  return (row - 1) * length + methods[locating](array[row])
end

for name, operation in next, { min = "minimum", max = "maximum" } do
  local locating = "arg" .. name
  methods[name] = function(array, ...)
    return finish(begin(name, operation, "keepdim", array, ...))
  end
  methods[locating] = function(array, ...)
    local fold = begin(locating, operation, "keepdim", array, ...)
    if is_transposed(fold) then
      return locate_by_rows(array, name, locating)
    end
    fold.locates = true
    return finish(fold.dtype == "bool" and as_numbers(fold) or fold)
  end
end

---@param fold gpu.Reduction
---@return gpu.Grouping
local function classify(fold)
  local job = { file = "fold", kernel = "probe", name = fold.name, device = fold.device, float = "float32" }
  job.shape, job.gives, job.fn, job.init, job.elements = { 1 }, "int64", fold.fn, fold.init, fold.dtype
  job.associative = fold.associative and "by the user's word" or nil
  return core.classify(job)
end

local IS_BITWISE = { band = true, bor = true, bxor = true }

---Finds how a user's function can be regrouped, and in which dtype.
---@param fold gpu.Reduction
---@param fn any
---@param init any
---@return gpu.Reduction
local function take_function(fold, fn, init)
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
  local updates, widens = found.grouping == "update", found.counts and fold.is_value
  if found.dtype == "int64" then
    widens = not core.has_integers and (updates and not IS_BITWISE[found.operation] or not updates and fold.is_value)
  end
  local dtype = widens and has_doubles and "float64" or found.dtype
  if found.grouping == "associative" then
    read_as(fold, dtype)
  elseif found.counts_booleans then
    read_as(fold, "int64")
  end
  fold.found, fold.dtype, fold.lifts = found, dtype, updates or found.grouping == "keyed"
  fold.operation = updates and found.operation or "function"
  return fold
end

---Checks the arguments of a:reduce or a:scan, and classifies the function.
---@param name "reduce"|"scan"
---@param array gpu.Array
---@param fn any
---@param init any
---@return gpu.Reduction
local function begin_fold(name, array, fn, init, ...)
  return take_function(begin(name, "function", name == "scan" and "exclusive" or "keepdim", array, ...), fn, init)
end

function methods.reduce(array, fn, init, ...)
  local fold = begin_fold("reduce", array, fn, init, ...)
  return finish(fold, fold.init)
end

function methods.scan(array, fn, init, ...)
  return finish(begin_fold("scan", array, fn, init, ...))
end

for name, method in next, methods do
  methods[name] = core.public(method)
end

local reductions = { methods = methods, begin_fold = begin_fold }

---Checks the arguments of a method that takes dimensions as a:sum does.
---@param name string
---@param array gpu.Array
---@param along any
---@param own_option? string a further option, whose value is left in `own_value`
---@return gpu.Reduction
function reductions.begin_statistic(name, array, along, own_option)
  local fold = folds.new(name, "add", array) --[[@as gpu.Reduction]]
  fold.own_option = own_option
  return read_along(fold, "keepdim", along)
end

---a:sum for a statistic that keeps it from overflowing. A long float32 sum stays a float64.
---@param name string
---@param array gpu.Array
---@param along? table
---@return any
local function precise_sum(name, array, along)
  local fold = begin(name, "add", "keepdim", array, along)
  fold.is_precise = true
  return finish(as_numbers(fold), 0)
end

-- A group has a rule for it, which is all that the statistics need there.
reductions.precise_sum = core.public(precise_sum)

return reductions
