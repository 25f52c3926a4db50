-- a:matmul and a:convolve.
local Needs = require("gpu.group.needs")
local core = require("gpu.core")
local join = require("gpu.join")
local parts = require("gpu.group.algorithms.parts")
local rows = require("gpu.group.rows")
local rules = require("gpu.group.rules")

local floor, ipairs, max, min, select, type = math.floor, ipairs, math.max, math.min, select, type
local unpack = rawget(table, "unpack") or rawget(_G, "unpack")
local methods, storage_of, within = core.array_methods, rows.storage_of, rules.within

---Where the factors are cut along the dimension that they share, the product is the sum of the members' own.
---@param call function
---@param members gpu.Members
---@param a gpu.Array a vector or a matrix
---@param b gpu.Array likewise
---@param options any
---@return gpu.Array?
local function add_products(call, members, a, b, options)
  local left, right = core.allocate(members.device, a.dtype, { 0, 1 }), core.allocate(members.device, b.dtype, { 1, 1 })
  local samples, rank = parts.rehearse(call, members, {}, left, right, options), #a.shape
  if not samples or a.shape[rank] ~= #b then
    return nil
  end
  local turned, dtype = parts.turned(a, rank), samples[1].dtype
  local partition = rows.partition(members, b.shape, { turned, b })
  rows.fetch(partition, { turned, b })
  local products = parts.each(partition, function(member, first, stop)
    return call(rows.slice(turned, member, first, stop):transpose(), rows.slice(b, member, first, stop), options)
  end)
  local shape, lineage = rank == 2 and { #a, b.shape[2] } or { b.shape[2] }, rows.lineage(members, "matmul", a, b)
  if partition.kind == "copied" then
    return parts.assemble(rows.new_partition(members, shape[1], "copied"), shape, dtype, lineage, products)
  end
  return parts.combine(
    { action = "a:matmul", lineage = lineage, from = partition, shape = shape },
    products,
    dtype,
    "sum",
    dtype
  )
end

---Whether it sends less to add up products of the result's size than to give each member all of `b`.
---@param a gpu.Array
---@param b gpu.Array
---@return boolean
local function is_cut_inside(a, b)
  local rank = #a.shape
  if rank > 2 or #b.shape > 2 then
    return false
  elseif rank == 1 or parts.cut_dimension(a) == 2 then
    return rank == 1 or #a < #b or storage_of(a).count >= #a * (b.shape[2] or 1)
  end
  return not storage_of(b).is_small and parts.cut_dimension(b) == 1 and a.count + #a * (b.shape[2] or 1) < b.count
end

parts.define(methods, "matmul", function(call, members, a, b, options, ...)
  local rank = #a.shape
  if type(b) == "table" and rank > 1 and rows.rank_of_table(b) <= 2 then
    return parts.by_rows(call, members, { a }, a, b, options, ...)
  elseif not parts.is_own(members, b) or select("#", ...) > 0 then
    return nil
  end
  -- A factor that is used twice is once cut and once whole.
  b = rawequal(a, b) and within(methods.reshape, b, b.shape) or b
  local other = #b.shape
  if rank == 1 and other == 1 then
    local is_plain = options == nil and #a == #b and a.dtype ~= "bool" and b.dtype ~= "bool"
    return is_plain and within(methods.dot, a, b) or nil
  elseif is_cut_inside(a, b) then
    return add_products(call, members, a, b, options)
  end
  -- The result's rows are those of a stack, or else of the left matrix.
  local is_stack = other > 2 and other >= rank
  local cuts_a = not is_stack or other == rank and #a >= #b
  local cuts_b = is_stack and (other > rank or #b >= #a)
  if is_stack and other == rank and #a ~= #b and min(#a, #b) > 1 then
    return nil
  end
  return parts.by_rows(call, members, cuts_a and { a, cuts_b and b or nil } or { b }, a, b, options)
end)

---The rows that some of a result's are made from, in order, or all if they reach that far.
---@param first integer of those, which may lie beyond the array
---@param stop integer
---@param height integer
---@param wraps boolean
---@return gpu.Stretch[]
---@return integer start the row, as `first` counts, that they begin with
local function stretches_of(first, stop, height, wraps)
  if not wraps or first >= 0 and stop <= height then
    return { { max(first, 0), min(stop, height) } }, max(first, 0)
  elseif stop - first >= height then
    return { { 0, height } }, 0
  end
  return { { first % height, height }, { 0, stop % height } }, first
end

-- Each member filters its rows and a halo, and drops the rows for which it has taken the halo's edge for the border.
parts.define(methods, "convolve", function(call, members, array, weights, options, ...)
  local samples = parts.rehearse(call, members, { array }, array, weights, options, ...)
  if not samples or rawequal(array, weights) or #weights == 0 then
    return nil
  end
  local after, wraps = floor(#weights / 2), options ~= nil and options.border == "wrap"
  local before, whole = #weights - 1 - after, storage_of(weights) and { weights }
  local partition, layout, needs =
    rows.partition(members, array.shape, { array }, whole), rows.layout(array), Needs.new(members)
  for _, member in ipairs(parts.holders(partition)) do
    local first, stop = unpack(partition[member])
    for _, stretch in ipairs((stretches_of(first - before, stop + after, #array, wraps))) do
      needs:add(layout.storage, "reads", member, rows.stretch(layout, stretch[1], stretch[2]))
    end
  end
  if whole then
    rows.need(needs, "reads", partition, weights, true)
  end
  needs:fetch()
  local made = parts.each(partition, function(member, first, stop)
    local pieces, start = stretches_of(first - before, stop + after, #array, wraps)
    for index, stretch in ipairs(pieces) do
      pieces[index] = rows.slice(array, member, stretch[1], stretch[2])
    end
    local block = pieces[2] and join.concat(pieces) or pieces[1]
    return call(block, whole and rows.slice(weights, member) or weights, options)[{
      { first - start + 1, stop - start },
    }]
  end)
  return parts.assemble(
    partition,
    array.shape,
    samples[1].dtype,
    rows.lineage(members, "convolve", array, weights, options),
    made
  )
end)
