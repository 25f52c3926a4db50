-- As much of the gpu module as the programs use, done by the interpreter on tables of dual numbers.
local dual = require("spec.support.fuzz.gradients.dual")
local host = require("spec.support.host")

local unpack = host.unpack

local gpu = {}

-- An array is a view of the list `cells`, so views alias as the real ones do.
local Array, methods = {}, {}

local function view(cells, offset, shape, strides)
  return setmetatable({ cells = cells, offset = offset, shape = shape, strides = strides }, Array)
end

function gpu.is_array(x)
  return getmetatable(x) == Array
end

local function for_each_position(shape, visit)
  for i = 1, shape[1] do
    for j = 1, shape[2] or 1 do
      visit(i, shape[2] and j)
    end
  end
end

-- The place in `cells` of a position in a vector or a matrix, to which the array is broadcast.
local function place(array, i, j)
  local shape, strides = array.shape, array.strides
  local last = shape[#shape] > 1 and ((j or i) - 1) * strides[#shape] or 0
  return array.offset + last + (shape[2] and shape[1] > 1 and (i - 1) * strides[1] or 0)
end

local function element(operand, i, j)
  return gpu.is_array(operand) and operand.cells[place(operand, i, j)] or operand
end

local function tabulate(shape, compute)
  shape = type(shape) == "table" and shape or { shape }
  local cells = {}
  for_each_position(shape, function(i, j)
    cells[#cells + 1] = compute(i, j)
  end)
  return view(cells, 1, shape, shape[2] and { shape[2], 1 } or { 1 })
end

local function slice(array, keys)
  local offset, shape, strides = array.offset, {}, {}
  for level, size in ipairs(array.shape) do
    local key, stride = keys[level] or {}, array.strides[level]
    if type(key) == "number" then
      offset = offset + (key - 1) * stride
    else
      local first, last, step = key[1] or 1, key[2] or size, key[3] or 1
      offset = offset + (first - 1) * stride
      shape[#shape + 1], strides[#strides + 1] = math.floor((last - first) / step) + 1, step * stride
    end
  end
  return view(array.cells, offset, shape, strides)
end

function Array.__index(array, key)
  if type(key) ~= "number" then
    return type(key) == "table" and slice(array, key) or methods[key]
  elseif key >= 1 and key <= array.shape[1] then
    local offset = array.offset + (key - 1) * array.strides[1]
    return array.shape[2] and view(array.cells, offset, { array.shape[2] }, { array.strides[2] }) or array.cells[offset]
  end
end

function Array.__newindex(array, key, value)
  if gpu.is_array(assert(array[key])) then
    array[key]:assign(value)
  else
    array.cells[place(array, key)] = value
  end
end

function methods.clone(array)
  return tabulate(array.shape, function(i, j)
    return element(array, i, j)
  end)
end

function methods.assign(array, source)
  source = gpu.is_array(source) and source:clone() or source
  for_each_position(array.shape, function(i, j)
    array.cells[place(array, i, j)] = element(source, i, j)
  end)
  return array
end
methods.fill = methods.assign

function methods.transpose(array)
  return view(array.cells, array.offset, { array.shape[2], array.shape[1] }, { array.strides[2], array.strides[1] })
end

function gpu.array(list)
  return tabulate({ #list, type(list[1]) == "table" and #list[1] or nil }, function(i, j)
    return j and list[i][j] or list[i]
  end)
end

function gpu.full(shape, value)
  return tabulate(shape, function()
    return value
  end)
end

function gpu.zeros(shape)
  return gpu.full(shape, 0)
end
gpu.private = gpu.zeros

function gpu.each(shape, kernel)
  for_each_position(type(shape) == "table" and shape or { shape }, kernel)
end

-- All reads come before the writes to `out`.
function gpu.generate(shape, kernel, options)
  local returned = tabulate(shape, function(i, j)
    return { kernel(i, j) }
  end)
  local results, out = {}, options and options.out
  for index, first in ipairs(returned.cells[1]) do
    local is_list = type(first) == "table" and not dual.is(first)
    results[index] = tabulate(is_list and { returned.shape[1], #first } or shape, function(i, j)
      return is_list and returned[i][index][j] or element(returned, i, j)[index]
    end)
    results[index] = out and (gpu.is_array(out) and out or out[index]):assign(results[index]) or results[index]
  end
  return unpack(results)
end

function gpu.run_on_gpu(array, kernel, options)
  return gpu.generate(array.shape, function(i, j)
    return kernel(element(array, i, j), i, j)
  end, options)
end

function gpu.map(kernel, ...)
  local operands, rows, columns = { ... }, nil, 1
  local last = operands[#operands]
  local options = type(last) == "table" and not getmetatable(last) and table.remove(operands) or nil
  for _, operand in ipairs(operands) do
    if gpu.is_array(operand) then
      local shape = operand.shape
      rows, columns = shape[2] and math.max(rows or 1, shape[1]) or rows, math.max(columns, shape[#shape])
    end
  end
  return gpu.generate(rows and { rows, columns } or { columns }, function(i, j)
    local elements = {}
    for index, operand in ipairs(operands) do
      elements[index] = element(operand, i, j)
    end
    return kernel(unpack(elements))
  end, options)
end

local function elementwise(operation)
  return function(...)
    return gpu.map(operation, ...)
  end
end

for event, operation in pairs(dual.operators) do
  Array[event] = elementwise(operation)
end
for _, name in ipairs({ "sin", "cos", "tanh", "exp", "log", "sqrt", "abs" }) do
  methods[name] = elementwise(dual.math[name])
end
methods.minimum, methods.maximum = elementwise(dual.math.min), elementwise(dual.math.max)

methods.gt = elementwise(function(a, b)
  return dual.less(b, a) and 1 or 0
end)

gpu.where = elementwise(function(condition, a, b)
  return condition ~= 0 and a or b
end)

-- Folds a whole array, or the first dimension of a matrix.
local function reduction(combine)
  local function reduce(array, dim)
    if dim then
      return tabulate(array.shape[2], function(j)
        return reduce(array[{ {}, j }])
      end)
    end
    local total
    for _, cell in ipairs(array:clone().cells) do
      total = total and combine(total, cell) or cell
    end
    return total
  end
  return reduce
end
methods.sum, methods.max = reduction(dual.operators.__add), reduction(dual.math.max)

function methods.mean(array)
  return array:sum() / (array.shape[1] * (array.shape[2] or 1))
end

function methods.cumsum(vector)
  local total = 0
  return tabulate(vector.shape, function(i)
    total = total + vector[i]
    return total
  end)
end

function methods.gather(vector, indices)
  return tabulate(indices.shape, function(i)
    return vector[indices[i]]
  end)
end

function gpu.atomic_add(array, index, value)
  array[index] = array[index] + value
end

function gpu.atomic_max(array, index, value)
  array[index] = dual.math.max(array[index], value)
end

function gpu.atomic_min(array, index, value)
  array[index] = dual.math.min(array[index], value)
end

function gpu.checkpoint(fn)
  return fn
end

function gpu.constant(x)
  return gpu.is_array(x) and gpu.map(gpu.constant, x) or (dual.parts(x))
end

local Records = {}

function Records.__index(records, index)
  return setmetatable({}, {
    __index = function(_, name)
      return records.fields[name][index]
    end,
    __newindex = function(_, name, value)
      records.fields[name][index] = value
    end,
  })
end

function gpu.records(list)
  local fields = {}
  for name in pairs(list[1]) do
    fields[name] = tabulate(#list, function(i)
      return list[i][name]
    end)
  end
  return setmetatable({ fields = fields }, Records)
end

return gpu
