-- Holds gpu.grad against central differences. The arguments are float64 arrays, numbers and tables of those, and any
-- other value is passed as it is. The function may give several arrays and numbers, whose elements are then added up
-- with weights that all differ. It gets copies, so it may overwrite them.
local Random = require("spec.support.random")
local gpu = require("gpu")
local reference = require("spec.support.reference")

local unpack = table.unpack or unpack

local differences = {}

-- An array of numbers between 0.5 and 1.5, which lie too far apart for a step to change their order.
function differences.sample(shape, seed, dtype)
  local random, count, ranks = Random.new(seed or 1), 1, {}
  for _, size in ipairs(shape) do
    count = count * size
  end
  for i = 1, count do
    ranks[i] = 0.5 + (i - 0.25 - random:fraction() / 2) / count
  end
  return gpu.array(random:shuffle(ranks), dtype or "float64"):reshape(shape):clone()
end

local function is_float_array(value)
  return gpu.is_array(value) and value.dtype:find("float") ~= nil
end

local function elements_of(value)
  return gpu.is_array(value) and reference.flatten(value:totable()) or { value }
end

local function weight(position)
  return math.cos(position * 2.1) + 0.2
end

-- The function whose gradient is taken: it gives the weighted sum of the results of `fn`.
function differences.weighted(fn)
  return function(...)
    local total, position = 0, 0
    for _, result in ipairs({ fn(...) }) do
      if is_float_array(result) and result.count > 0 then
        local weights = {}
        for i = 1, result.count do
          weights[i] = weight(position + i)
        end
        weights = gpu.array(weights, result.dtype == "float64" and "float64" or "float32")
        total, position = total + (result:reshape(-1) * weights):sum(), position + result.count
      elseif not gpu.is_array(result) and type(gpu.constant(result)) == "number" then
        total, position = total + result * weight(position + 1), position + 1
      end
    end
    return total
  end
end

-- A copy in which `delta` is added to one element of the leaf at `path`.
local function nudged(value, here, path, position, delta)
  if type(value) == "table" then
    local copy = {}
    for key, item in pairs(value) do
      copy[key] = nudged(item, ("%s[%s]"):format(here, key), path, position, delta)
    end
    return setmetatable(copy, getmetatable(value))
  elseif type(value) == "number" then
    return value + (here == path and delta or 0.0)
  elseif here ~= path then
    return is_float_array(value) and value:clone() or value
  end
  local elements = elements_of(value)
  elements[position] = elements[position] + delta
  return gpu.array(elements, value.dtype):reshape(value.shape)
end

local function each_leaf(value, gradient, path, visit)
  if type(value) == "table" then
    for key, item in pairs(value) do
      each_leaf(item, gradient[key], ("%s[%s]"):format(path, key), visit)
    end
  elseif type(value) == "number" or is_float_array(value) then
    visit(value, gradient, path)
  end
end

local function check(step, tolerance, fn, ...)
  local arguments, count, total = { ... }, select("#", ...), differences.weighted(fn)
  local function value_at(path, position, delta)
    return total(unpack(nudged(arguments, "argument", path, position, delta), 1, count))
  end
  local function compare(what, expected, got, slack)
    local is_close = math.abs(got - expected) <= slack * (1 + math.abs(expected))
    if not is_close then
      error(("%s should be %.12g, and is %.12g"):format(what, expected, got), 0)
    end
  end
  local found = { gpu.grad(total)(...) }
  local gradients = { unpack(found, 2, count + 1) }
  compare("the value", value_at(), found[1], tolerance / 100)
  each_leaf(arguments, gradients, "argument", function(leaf, gradient, path)
    if gpu.is_array(leaf) and table.concat(gradient.shape, " ") ~= table.concat(leaf.shape, " ") then
      error(("the gradient of %s has the shape {%s}"):format(path, table.concat(gradient.shape, ", ")), 0)
    end
    for position, got in ipairs(elements_of(gradient)) do
      local slope = (value_at(path, position, step) - value_at(path, position, -step)) / (2 * step)
      compare(("element %d of the gradient of %s"):format(position, path), slope, got, tolerance)
    end
  end)
  return unpack(gradients, 1, count)
end

-- Raises unless gpu.grad gives the value of `fn` and its slopes. It gives the gradients.
function differences.check(fn, ...)
  return check(1e-5, 1e-6, fn, ...)
end

-- The same for a function that rounds to float32 on its way.
function differences.check_roughly(fn, ...)
  return check(2e-3, 2e-3, fn, ...)
end

return differences
