-- What the rules of the library's operations share.
local core = require("gpu.core")
local is_same_shape = require("gpu.algorithms.plan").is_same_shape
local tape = require("gpu.grad.tape")
local trees = require("gpu.grad.trees")

local ipairs, select, type, unpack = ipairs, select, type, table.unpack or rawget(_G, "unpack")
local is_array = core.is_array

local common = {}

---An empty array counts as not tracked, so no rule has to go back to one.
---@param value any
---@return gpu.Place?
function common.place(value)
  return not (is_array(value) and value.count == 0) and tape.place(value) --[[@as gpu.Place]] or nil
end

---Copies a table in which there are tracked numbers, with plain ones in their places.
---@param value any
---@return any
function common.plain(value)
  return trees.find(value, tape.is_number_object) and trees.map(value, tape.plain) or value
end

---The rule of a function whose results do not vary smoothly with its arguments, which may hold tracked numbers.
---@type gpu.Rule
function common.pass(call, ...)
  local arguments, count = { ... }, select("#", ...)
  for index = 1, count do
    arguments[index] = common.plain(arguments[index])
  end
  return call(unpack(arguments, 1, count))
end

---The gradient that a place has so far, for a step that changes only some of its elements.
---@param place gpu.Place
---@return gpu.Array view
function common.gradient_at(place)
  local total = tape.arrays[place.mark] or core.zeros(place.room, { dtype = place.dtype, device = place.device })
  tape.arrays[place.mark] = total
  return core.tape.view(total, place)
end

---A lazy array stays so if it has the shape already, and a number stays a number.
---@param value any
---@param shape integer[]
---@return any
function common.shaped(value, shape)
  return is_array(value) and not is_same_shape(value.shape, shape) and value:reshape(shape) or value
end

---Maps a function lazily, over numbers and at least one array.
---@param dtype gpu.DType a float, in which it computes
---@param fn function
---@param ... gpu.Array|number
---@return gpu.Array
function common.lazily(dtype, fn, ...)
  local operands = { ... } ---@type any[]
  for index, operand in ipairs(operands) do
    operands[index] = type(operand) == "number" and operand * 1.0 or core.convert(operand, dtype)
  end
  operands[#operands + 1] = { lazy = true, dtype = dtype } --[[@as any]]
  return core.map(fn, unpack(operands))
end

---A gradient of 0 stays 0 at any slope, so a value that goes unused adds no NaN.
---@param g number
---@param slope number
---@return number
function common.scale(g, slope)
  return g == 0 and g or g * slope
end

---Whether an element is the one that a minimum or maximum has chosen, as 1 or 0.
---@param x number
---@param extreme number
---@return number
function common.is_chosen(x, extreme)
  return (x == extreme or x ~= x) and 1.0 or 0.0
end

---Its part of a gradient that is divided among the chosen.
---@param g number
---@param is_chosen number
---@param count number
---@return number
function common.share(g, is_chosen, count)
  return is_chosen == 0 and 0.0 or g / count
end

return common
