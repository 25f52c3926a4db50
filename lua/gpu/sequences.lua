-- Constructors that compute their elements.
local blame = require("gpu.blame")
local core = require("gpu.core")
local floats = require("gpu.floats")

local fail = blame.fail
local cos, floor, huge, log, random, sqrt = math.cos, math.floor, math.huge, math.log, math.random, math.sqrt

local sequences = {}

-- Up to this many elements, the host is done long before a kernel would be built.
local HOST_COUNT = 65536

local function check_finite(value, what)
  if type(value) ~= "number" or not (value > -huge and value < huge) then
    fail("%s must be a finite number, got %s", what, blame.describe(value))
  end
end

local function check_count(value, what)
  if type(value) ~= "number" or not (value >= 0 and value < huge) or value ~= floor(value) then
    fail("%s must be a whole number from 0 up, got %s", what, blame.describe(value))
  end
  return floor(value)
end

-- A vector of element(1), element(2), ..., computed in the best precision that the device has.
local function tabulate(name, count, element, options)
  if count <= HOST_COUNT then
    local values = {}
    for i = 1, count do
      values[i] = element(i)
    end
    return core.array(values, options)
  end
  local out = core.empty(count, options)
  return core.generate(count, element, { out = out, float = core.capacity(out.device).widest, name = name })
end

local function count_steps(first, last, step)
  local span = last - first
  if (span < 0) ~= (last < first) then -- Integers wrapped around.
    span = (last + 0.0) - first
  end
  local count = floor(span / step) + 1
  if count > 2 ^ 56 then
    fail("the range has too many elements")
  end
  return count
end

-- Whether a value differs from the end of a range only by the rounding of the numbers that it was given.
local function is_end(value, first, last, step)
  local is_exact = first % 1 == 0 and last % 1 == 0 and step % 1 == 0
  local slack = math.min(2 ^ -50 * math.max(math.abs(first), math.abs(last)), math.abs(step) / 4)
  return not is_exact and math.abs(value - last) <= slack
end

---@param first number
---@param last number
---@param step? number
---@param options? gpu.Placement
---@return gpu.Array
sequences.range = blame.public("gpu.range(first, last [, step [, options]])", function(first, last, step, options)
  if step == nil then
    step = 1
  end
  check_finite(first, "the first value of a range")
  check_finite(last, "the last value of a range")
  check_finite(step, "the step of a range")
  if first + step == first or last + step == last and first ~= last then
    fail("the step of a range must not be zero, or too small to change its values")
  end
  local count = count_steps(first, last, step)
  if count <= HOST_COUNT then
    local values = {}
    for value = first, last, step do
      values[#values + 1] = value
    end
    return core.array(values, options)
  end
  local final = first + (count - 1) * step
  if is_end(final + step, first, last, step) then
    count, final = count + 1, last
  elseif is_end(final, first, last, step) then
    final = last
  elseif step > 0 and final > last or step < 0 and final < last then
    count = count - 1
    final = first + (count - 1) * step
  end
  return tabulate("range", count, function(i)
    return i == count and final or first + (i - 1) * step
  end, options)
end)

---@param first number
---@param last number
---@param count integer
---@param options? gpu.Placement
---@return gpu.Array
sequences.linspace = blame.public("gpu.linspace(first, last, count [, options])", function(first, last, count, options)
  check_finite(first, "the first value of gpu.linspace")
  check_finite(last, "the last value of gpu.linspace")
  count = check_count(count, "the number of elements")
  first, last = first * 1.0, (count == 1 and first or last) * 1.0
  -- Halves, because the distance between two finite numbers may not be finite.
  local half_first, half_step = first / 2, (last / 2 - first / 2) / (count - 1)
  return tabulate("linspace", count, function(i)
    return i == count and last or 2 * (half_first + (i - 1) * half_step)
  end, options)
end)

---@param size integer
---@param options? gpu.Placement
---@return gpu.Array
sequences.eye = blame.public("gpu.eye(size [, options])", function(size, options)
  size = check_count(size, "the size of gpu.eye")
  local matrix = core.zeros({ size, size }, options)
  local diagonal = matrix:reshape(matrix.count)[{ { 1, matrix.count, size + 1 } }]
  diagonal:fill(matrix.dtype == "bool" or 1)
  return matrix
end)

---@param name string
---@param sample fun(): number
---@param in_steps? fun(steps: integer): fun(): number for a half, which has so many equal steps below 1
local function sampler(name, sample, in_steps)
  return blame.public(("gpu.%s(shape [, options])"):format(name), function(shape, options)
    local out = core.empty(shape, options)
    if not floats[out.dtype] then
      fail("gpu.%s gives floats, not %s", name, out.dtype)
    end
    local float = floats[out.dtype]
    local draw = float.computed ~= out.dtype and in_steps and in_steps(float.whole) or sample
    return core.generate(shape, draw, { out = out, float = float.computed, name = name })
  end)
end

---@type fun(shape: gpu.Shape, options?: gpu.Placement): gpu.Array
sequences.rand = sampler("rand", function()
  return random()
end, function(steps)
  -- Rounding to the nearest half could give 1.
  return function()
    return floor(random() * steps) / steps
  end
end)

-- Box and Muller's method. random() may be 0 and is never 1.
---@type fun(shape: gpu.Shape, options?: gpu.Placement): gpu.Array
sequences.randn = sampler("randn", function()
  local radius = sqrt(-2 * log(1 - random()))
  return radius * cos(6.283185307179586 * random())
end)

return sequences
