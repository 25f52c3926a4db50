-- One call of a function of dense linear algebra: its arguments, its temporary arrays, and what is wrong with its
-- matrices. Inside it, a stack has one dimension.
local blame = require("gpu.blame")
local core = require("gpu.core")

local floor, max = math.floor, math.max
local ipairs, next, select, setmetatable, type = ipairs, next, select, setmetatable, type
local fail, shape_text = blame.fail, blame.shape_text

local NO_MATRIX = floor(2 ^ 31 - 1)

---@class gpu.DenseCall
---@field name string such as "gpu.solve"
---@field device gpu.Device
---@field dtype gpu.FloatType in which it computes
---@field stack integer[] the dimensions before a matrix's, in the results
---@field stack_of_a? integer[] if the first argument's are others
---@field temporaries gpu.Array[]
---@field faults? gpu.Array
local Call = {}
Call.__index = Call

-- As in kernels/lua/dense.lua. Each may cause those after it.
Call.FAULT = { A = 1, B = 2, ASYMMETRY = 3, SINGULARITY = 4, OVERFLOW = 5 }

---@param shape integer[]
---@param first? integer
---@param second? integer
---@return integer[]
function Call.extend(shape, first, second)
  local longer = {}
  for dimension, size in ipairs(shape) do
    longer[dimension] = size
  end
  longer[#shape + 1], longer[#shape + 2] = first, second
  return longer
end

---@param shape integer[]
---@return integer[] stack, integer rows, integer columns
function Call.split(shape)
  local stack = Call.extend(shape)
  stack[#shape], stack[#shape - 1] = nil, nil
  return stack, shape[#shape - 1], shape[#shape]
end

---@param shape integer[]
---@return integer
function Call.count(shape)
  local count = 1
  for _, size in ipairs(shape) do
    count = count * size
  end
  return count
end

---@param value any
---@return gpu.FloatType?
local function float_of(value)
  if not core.is_array(value) then
    return nil
  end
  local _, dtype = core.inspect(value)
  return dtype == "float64" and "float64" or dtype:find("float") and "float32" or nil
end

---@param name string
---@param value any
---@param device gpu.Device
---@param dtype gpu.FloatType
---@return gpu.Array
local function place(name, value, device, dtype)
  local array = core.operand(value, device, dtype)
  if not array then
    fail("%s takes an array or a table, got %s", name, core.describe(value))
  end
  return array --[[@as gpu.Array]]
end

---Arrays choose the device and the dtype. Tables then become arrays, which may widen that dtype.
---@param name string
---@param a any
---@param ... any a second argument
---@return gpu.DenseCall call, gpu.Array a, gpu.Array b
function Call.new(name, a, ...)
  local b = ...
  local device = core.is_array(a) and core.inspect(a) or core.is_array(b) and core.inspect(b) or core.device()
  local dtype = float_of(a) or float_of(b) or core.default_float(device)
  a = place(name, a, device, dtype)
  b = select("#", ...) > 0 and place(name, b, device, dtype) or a
  dtype = (a.dtype == "float64" or b.dtype == "float64") and "float64" or dtype
  if #a.shape < 2 then
    fail("%s takes a matrix or a stack of matrices, got shape %s", name, shape_text(a.shape))
  end
  local call = { name = name, device = device, dtype = dtype, stack = (Call.split(a.shape)), temporaries = {} }
  return setmetatable(call, Call), a, b
end

---@param options any
---@param kinds table<string, string> the type of each
---@return table
function Call:options(options, kinds)
  if options == nil then
    return {}
  end
  core.check_options(options, self.name)
  for key, value in next, options do
    if not kinds[key] then
      local shown = type(key) == "string" and "'" .. blame.printable(key) .. "'" or core.describe(key)
      fail("unknown option %s for %s", shown, self.name)
    elseif type(value) ~= kinds[key] then
      local wanted = kinds[key] == "boolean" and "true or false" or "a " .. kinds[key]
      fail("the option '%s' must be %s, got %s", key, wanted, core.describe(value))
    end
  end
  return options
end

---@param a gpu.Array
---@return integer size
function Call:check_square(a)
  local _, m, n = Call.split(a.shape)
  if m ~= n then
    fail("%s takes a square matrix or a stack of them, got shape %s", self.name, shape_text(a.shape))
  end
  return n
end

---Stretches the call's stack to take in that of the right-hand sides.
---@param a gpu.Array
---@param b gpu.Array
---@return integer[] stack of b
---@return integer? sides nil for a vector
function Call:take_sides(a, b)
  local stack, m = Call.split(a.shape)
  local others, rows, sides = {}, #b, nil
  if #b.shape > 1 then
    others, rows, sides = Call.split(b.shape)
  end
  local rank, fits = max(#stack, #others), rows == m
  self.stack, self.stack_of_a = {}, stack
  for dimension = 1, rank do
    local ours, theirs = stack[dimension - rank + #stack] or 1, others[dimension - rank + #others] or 1
    self.stack[dimension], fits = ours == 1 and theirs or ours, fits and (ours == theirs or ours == 1 or theirs == 1)
  end
  if not fits then
    local advice = #stack > 0 and sides == m and ". For a stack of vectors, give b:unsqueeze(-1)" or ""
    local reason = rows == m and "the stacks do not broadcast" or ("b must have %d rows"):format(m)
    fail("%s cannot take shapes %s and %s: %s%s", self.name, shape_text(a.shape), shape_text(b.shape), reason, advice)
  end
  return others, sides
end

---Has `finish` free an array.
---@param array gpu.Array
---@return gpu.Array
function Call:keep(array)
  self.temporaries[#self.temporaries + 1] = array
  return array
end

---@param shape integer[]
---@param dtype? gpu.DType
---@return gpu.Array
function Call:allocate(shape, dtype)
  return core.allocate(self.device, dtype or self.dtype, shape)
end

---@param shape integer[]
---@param value number
---@return gpu.Array
function Call:full(shape, value)
  return core.full(shape, value, { dtype = self.dtype, device = self.device })
end

---Contiguous elements of the call's dtype, so that few kernels serve all. They must not be written.
---@param array gpu.Array
---@param shape integer[]
---@return gpu.Array
function Call:pack(array, shape)
  if shape[1] >= NO_MATRIX then
    fail("%s takes fewer than 2^31 - 1 matrices, got shape %s", self.name, shape_text(array.shape))
  end
  return core.set_shape(self:keep(core.pack(array, self.dtype)), shape)
end

---Launches a kernel, which may note faults.
---@param file "dense"|"lu"
---@param kernel string
---@param job table
---@return gpu.Array
function Call:run(file, kernel, job)
  self.faults = self.faults or self:keep(core.full(5, NO_MATRIX, { dtype = "int32", device = self.device }))
  job.file, job.kernel, job.name = file, kernel, self.name:sub(5) .. ": " .. kernel:gsub("_", " ")
  job.device, job.float, job.dtype, job.faults = self.device, self.dtype, self.dtype, self.faults
  return core.job(job)
end

---@param from gpu.Array
---@param shape integer[]
---@param how {turns?: "yes", keeps?: "lower"|"upper", fault: integer}
---@return gpu.Array
function Call:copy(from, shape, how)
  local job =
    { from = from, shape = shape, gives = self.dtype, turns = how.turns, keeps = how.keeps, fault = how.fault }
  return self:run("dense", "copy", job)
end

---@param matrix integer its position in the stack
---@return string such as "the matrix" or "matrix [2][1] of the stack"
function Call:matrix_text(matrix)
  local stack = self.stack_of_a or self.stack
  local text, rest = "", matrix - 1
  for dimension = #stack, 1, -1 do
    text, rest = ("[%d]"):format(rest % stack[dimension] + 1) .. text, floor(rest / stack[dimension])
  end
  return #stack > 0 and "matrix " .. text .. " of the stack" or "the matrix"
end

---Frees the temporary arrays, and passes on the results.
---@generic T
---@param ... T
---@return T ...
function Call:finish(...)
  for _, array in ipairs(self.temporaries) do
    array:free()
  end
  self.temporaries, self.faults = {}, nil
  return ...
end

---@param message string
function Call:fail(message, ...)
  self:finish()
  fail("%s: " .. message, self.name, ...)
end

---Waits for the kernels, and gives the first fault that they have noted.
---@return integer? fault, integer matrix
function Call:first_fault()
  for fault, matrix in ipairs(self.faults:totable()) do
    if matrix ~= NO_MATRIX then
      return fault, matrix
    end
  end
  return nil, 0
end

---@param fault integer? nil for none
---@param matrix integer
---@return any nothing
function Call:report(fault, matrix)
  local FAULT = Call.FAULT
  if fault == FAULT.A then
    self:fail("%s has an element that is NaN or infinite", self:matrix_text(matrix))
  elseif fault == FAULT.B then
    self:fail("b has an element that is NaN or infinite")
  elseif fault == FAULT.ASYMMETRY then
    self:fail("%s is not symmetric", self:matrix_text(matrix))
  elseif fault == FAULT.SINGULARITY then
    local message = "%s is singular, or too close to that for %s. gpu.lstsq gives a least-squares solution"
    self:fail(message, self:matrix_text(matrix), self.dtype)
  elseif fault == FAULT.OVERFLOW then
    self:fail("the result is too large for %s", self.dtype)
  end
  return nil
end

function Call:check()
  self:report(self:first_fault())
end

return Call
