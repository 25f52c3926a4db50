-- The rules of a:matmul, for dense and sparse matrices.
local common = require("gpu.grad.rules.common")
local core = require("gpu.core")
local lift = require("gpu.grad.rules.memory").lift
local record = require("gpu.grad.record")
local tape = require("gpu.grad.tape")

local insert, ipairs, max, unpack = table.insert, ipairs, math.max, table.unpack or unpack
local define, keep, shaped = record.define, tape.keep, common.shaped

---@param shape integer[]
---@param rank integer
---@return integer[] with sizes of 1 in front
local function widened(shape, rank)
  local sizes = {}
  for dim = 1, rank do
    sizes[dim] = shape[dim - rank + #shape] or 1
  end
  return sizes
end

---Moves some dimensions of a stack into one of its matrices'.
---@param stack gpu.Array
---@param kept integer[] the dimensions that stay
---@param summed integer[] the others
---@param side 1|2 rows or columns
---@return gpu.Array
local function merged(stack, kept, summed, side)
  local shape, order, sizes = stack.shape, { unpack(kept) }, {}
  for place, dim in ipairs(kept) do
    sizes[place] = shape[dim]
  end
  for own = 1, 2 do
    local size = shape[#shape - 2 + own]
    for _, dim in ipairs(own == side and summed or {}) do
      order[#order + 1], size = dim, size * shape[dim]
    end
    order[#order + 1], sizes[#sizes + 1] = #shape - 2 + own, size
  end
  return stack:permute(order):reshape(sizes)
end

---The gradient of a factor. Where that was broadcast, the products are added up as they are made, and never stored.
---@param left gpu.Array
---@param right gpu.Array
---@param shape integer[] of the factor, with the rank of these two
---@param g gpu.Array which is one of them
---@param options table
---@return gpu.Array
local function summed_product(left, right, shape, g, options)
  local stack, kept, summed, is_on_left = g.shape, {}, {}, left == g
  for dim = 1, #shape - 2 do
    insert(shape[dim] < stack[dim] and summed or kept, dim)
  end
  if summed[1] then
    left, right = merged(left, kept, summed, 2), merged(right, kept, summed, 1)
  end
  if left.shape[#left.shape] == 1 then
    return common.lazily(g.dtype, common.scale, is_on_left and left or right, is_on_left and right or left)
  end
  return left:matmul(right, options)
end

define(core.array_methods, "matmul", function(call, a, b, options, ...)
  b = core.is_array(a) and lift(b, a) or b
  local result = call(a, b, options, ...)
  local a_place, b_place, a_shape, b_shape = common.place(a), common.place(b), a.shape, b.shape
  if a.count == 0 or b.count == 0 or not a_place and not b_place then
    return result
  end
  local kept_a, kept_b = b_place and keep(a), a_place and keep(b)
  local dtype = (a.dtype == "float64" or b.dtype == "float64") and "float64" or "float32"
  options = { tf32 = options and options.tf32 }
  return tape.derive(result, function(g)
    if not core.is_array(g) then
      tape.add(a_place, a_place and common.lazily(dtype, common.scale, g, kept_b))
      tape.add(b_place, b_place and common.lazily(dtype, common.scale, g, kept_a))
      return
    end
    -- A vector is a row on the left, and a column on the right.
    local rank, shape = max(#a_shape, #b_shape), {}
    local left, right = widened(a_shape, rank), widened(#b_shape == 1 and { b_shape[1], 1 } or b_shape, rank)
    for dim = 1, rank - 2 do
      shape[dim] = max(left[dim], right[dim])
    end
    shape[rank - 1], shape[rank] = left[rank - 1], right[rank]
    g = shaped(g, shape)
    if a_place then
      local turned = shaped(kept_b, right):transpose(rank - 1, rank)
      tape.add(a_place, shaped(summed_product(g, turned, left, g, options), a_shape))
    end
    if b_place then
      local turned = shaped(kept_a, left):transpose(rank - 1, rank)
      tape.add(b_place, shaped(summed_product(turned, g, right, g, options), b_shape))
    end
  end)
end)
