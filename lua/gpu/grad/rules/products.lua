-- The rules of a:matmul, for dense and sparse matrices.
local common = require("gpu.grad.rules.common")
local core = require("gpu.core")
local lift = require("gpu.grad.rules.memory").lift
local record = require("gpu.grad.record")
local sparse = require("gpu.algorithms.sparse")
local tape = require("gpu.grad.tape")

local getmetatable, insert, ipairs, max, unpack =
  getmetatable, table.insert, ipairs, math.max, table.unpack or rawget(_G, "unpack")
local define, keep, shaped = record.define, tape.keep, common.shaped

local products = {}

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

---Adds a product to the gradient of a matrix or a stack. Where that was broadcast, the products are added up as they
---are made, and never stored.
---@param place gpu.Place
---@param shape integer[] of the place, as matrices
---@param left gpu.Array
---@param right gpu.Array of the same rank
---@param how? {tf32?: boolean, is_gradient_on_right?: boolean}
function products.add(place, shape, left, right, how)
  local stack, kept, summed = (how and how.is_gradient_on_right and right or left).shape, {}, {}
  shape = widened(shape, #stack)
  for dim = 1, #shape - 2 do
    insert(shape[dim] < stack[dim] and summed or kept, dim)
  end
  if summed[1] then
    left, right = merged(left, kept, summed, 2), merged(right, kept, summed, 1)
  end
  local product
  if left.shape[#left.shape] > 1 then
    product = left:matmul(right, { tf32 = how and how.tf32 })
  elseif how and how.is_gradient_on_right then
    product = common.lazily(right.dtype, common.scale, right, left)
  else
    product = common.lazily(left.dtype, common.scale, left, right)
  end
  tape.add(place, shaped(product, place.shape))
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
  local tf32 = options and options.tf32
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
      products.add(a_place, left, g, shaped(kept_b, right):transpose(rank - 1, rank), { tf32 = tf32 })
    end
    if b_place then
      local how = { tf32 = tf32, is_gradient_on_right = true }
      products.add(b_place, right, shaped(kept_a, left):transpose(rank - 1, rank), g, how)
    end
  end)
end)

-- Sparse matrices

local is_needed = setmetatable({}, { __mode = "k" })

---@type gpu.Rule
local function free_unless_needed(call, matrix, ...)
  if not is_needed[matrix] then
    call(matrix, ...)
  end
end

---A sparse matrix never changes, so it is kept by leaving it to the collector, should the script free it.
---@param matrix gpu.Sparse
function products.keep_sparse(matrix)
  for _, release in ipairs({ matrix.free, getmetatable(matrix).__close }) do
    record.rules[release], record.sees_all[release] = free_unless_needed, true
  end
  is_needed[matrix] = true
  tape.push(function()
    is_needed[matrix] = nil
  end)
end

define(core.sparse_methods, "matmul", function(call, matrix, x, ...)
  x = core.is_sparse(matrix) and lift(x, matrix) or x
  local result = call(matrix, x, ...)
  local place = common.place(x)
  if not place or result.count == 0 then
    return result
  end
  products.keep_sparse(matrix)
  return tape.derive(result, function(g)
    tape.add(place, sparse.transposed_matmul(matrix, g))
  end)
end)

return products
