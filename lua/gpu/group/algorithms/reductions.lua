-- Reductions. Along the cut dimension each member reduces its own rows, and the results are combined. The statistics
-- are written over sums and extremes, so they are entered.
local common = require("gpu.grad.rules.common")
local core = require("gpu.core")
local derive = require("gpu.group.algorithms.derive")
local dimensions = require("gpu.dimensions")
local fallback = require("gpu.group.fallback")
local floats = require("gpu.floats")
local gradients = require("gpu.grad.rules.reductions")
local parts = require("gpu.group.algorithms.parts")
local plan = require("gpu.algorithms.plan")
local reductions = require("gpu.algorithms.reductions")
local rows = require("gpu.group.rows")
local rules = require("gpu.group.rules")

local abs, floor, huge, ipairs, select, type = math.abs, math.floor, math.huge, ipairs, select, type
local define, methods, within, precise_sum = rules.define, core.array_methods, rules.within, reductions.precise_sum

-- Outside this range one device takes a product again in order.
local LIMIT_OF_PRODUCTS = 2 ^ 60

---@class gpu.GroupReduction
---@field members gpu.Members
---@field name string
---@field fold gpu.Reduction
---@field array gpu.Array
---@field cut integer the dimension along which the members share the work
---@field partition gpu.Partition
---@field piece fun(member: integer, first: integer, stop: integer): gpu.Array
---@field along table the options that keep all dimensions
---@field lineage string

---@param fold gpu.Reduction
---@param dim integer
---@return boolean
local function is_reduced(fold, dim)
  for _, reduced in ipairs(fold.dims or { dim }) do
    if reduced == dim then
      return true
    end
  end
  return false
end

---A view is taken along the dimension in which it is cut, if the results and positions then stay in order.
---@param fold gpu.Reduction
---@param locates boolean
---@return integer
local function choose_cut(fold, locates)
  local cut = parts.cut_dimension(fold.source)
  local combines = is_reduced(fold, cut)
  for dim = 1, cut - 1 do
    local is_in_the_way = is_reduced(fold, dim) == combines and (locates or not combines)
    if fold.shape[dim] > 1 and is_in_the_way then
      return 1
    end
  end
  return cut
end

---@param members gpu.Members
---@param fold gpu.Reduction
---@return gpu.GroupReduction
local function begin(members, fold)
  local array, cut = fold.source, choose_cut(fold, fold.name:find("^arg") ~= nil)
  local turned = parts.turned(array, cut)
  local job = { members = members, name = fold.name, fold = fold, array = array, cut = cut }
  job.partition, job.along = rows.partition(members, turned.shape, { turned }), { dim = fold.dims, keepdim = true }
  job.lineage = rows.lineage(members, fold.name, array, fold.dims)
  rows.fetch(job.partition, { turned })
  function job.piece(member, first, stop)
    local own = rows.slice(turned, member, first, stop)
    return cut == 1 and own or own:transpose(1, cut)
  end
  return job
end

---@param job gpu.GroupReduction
---@return gpu.Partials
local function partials_of(job)
  local shape = dimensions.reduced_shape(job.fold.shape, job.fold.dims, job.fold.keepdim)
  return { action = "a:" .. job.name, lineage = job.lineage, from = job.partition, shape = shape }
end

---@param job gpu.GroupReduction
---@param reduce fun(own: gpu.Array, along: table, first: integer): gpu.Array
---@return table<integer, gpu.Array>
local function reduce_parts(job, reduce)
  return parts.each(job.partition, function(member, first, stop)
    return reduce(job.piece(member, first, stop), job.along, first)
  end)
end

-- stylua: ignore start
local COMBINE = {
  sum = function(a, b) return a + b end,
  min = function(a, b) return (a ~= a or a <= b) and a or b end,
  max = function(a, b) return (a ~= a or a >= b) and a or b end,
  any = function(a, b) return a or b end,
  all = function(a, b) return a and b end,
}
-- stylua: ignore end

---@param job gpu.GroupReduction
---@param method string
---@param reduce fun(own: gpu.Array, along?: table): any
---@param carried gpu.DType of the partial results
---@param dtype gpu.DType
---@return any
local function combine(job, method, reduce, carried, dtype)
  local fold = job.fold
  local combine_values = fold.is_value and COMBINE[method == "min" and dtype == "bool" and "all" or method]
  combine_values = combine_values and method == "max" and dtype == "bool" and COMBINE.any or combine_values
  -- LuaJIT cannot read every int64.
  if not combine_values or job.array.dtype == "int64" and not core.has_integers then
    local totals = parts.combine(
      partials_of(job),
      reduce_parts(job, function(own, along)
        return core.convert(reduce(own, along), carried)
      end),
      carried,
      method,
      dtype
    )
    if fold.is_value then
      return within(core.take, totals)
    end
    return totals
  end
  local values = parts.share(job.partition, "a:" .. job.name, job.lineage, function(member, first, stop)
    return reduce(job.piece(member, first, stop))
  end)
  local total = values[1]
  for place = 2, #values do
    total = combine_values(total, values[place])
  end
  return dtype ~= carried and core[dtype](total) or total
end

---Whether some sums of an array's elements are not finite, and it may be their grouping that has made them so.
---@param array gpu.Array
---@param totals gpu.Array|number
---@return boolean
local function may_have_overflowed(array, totals)
  if not floats[array.dtype] or type(totals) == "number" and abs(totals) < huge then
    return false
  end
  return within(function()
    if type(totals) ~= "number" and totals:isfinite():all() then
      return false
    end
    return core.where(array:isfinite(), array:abs(), 0):max()
      > floats[floats[array.dtype].computed].largest / 2 / array.count
  end)
end

---@param job gpu.GroupReduction
---@param is_precise boolean
---@return any
local function sum(job, is_precise)
  local float = floats[job.array.dtype]
  local carried = float and job.fold.capacity.widest or "int64"
  local totals = combine(job, "sum", function(own, along)
    return precise_sum(job.name, own, along)
  end, carried, float and not is_precise and float.computed or carried)
  return (is_precise or not may_have_overflowed(job.array, totals)) and totals or nil
end

---@param job gpu.GroupReduction
---@return any
local function product(job)
  local float = floats[job.array.dtype]
  local dtype = float and float.computed or "int64"
  local totals = combine(job, "prod", methods.prod, dtype, dtype)
  local is_in_range = not float
    or within(function()
      local is_value = type(totals) == "number"
      local least, greatest =
        is_value and abs(totals) or totals:abs():min(), is_value and abs(totals) or totals:abs():max()
      return least > 1 / LIMIT_OF_PRODUCTS and greatest < LIMIT_OF_PRODUCTS
    end)
  return is_in_range and totals or nil
end

---Of equal extremes the first member's wins, which is also the first in the array.
---@param job gpu.GroupReduction
---@return any
local function locate(job)
  local fold, call, partials = job.fold, methods[job.name], partials_of(job)
  local stride, to = floor(fold.length / fold.shape[job.cut] + 0.5), rows.partition(job.members, partials.shape, {})
  local own_extremes = reduce_parts(job, function(own, along)
    return methods[job.name:sub(4)](own, along)
  end)
  local own_positions = reduce_parts(job, function(own, along, first)
    return call(own, along) + first * stride
  end)
  local extremes = parts.stack(partials, to, fold.dtype, own_extremes)
  local positions = parts.stack(partials, to, "int64", own_positions)
  local best = parts.each(to, function(member)
    return positions[member]:gather(call(extremes[member], { dim = 1, keepdim = true }), 1)
  end)
  local result = parts.assemble(to, partials.shape, "int64", job.lineage, best)
  return fold.is_value and within(core.take, result) or result
end

---@param job gpu.GroupReduction
---@return any
local function extreme(job)
  return combine(job, job.name, methods[job.name], job.fold.dtype, job.fold.dtype)
end

---@param job gpu.GroupReduction
---@return any
local function test(job)
  return combine(job, job.name, methods[job.name], "bool", "bool")
end

---The reductions that are not written over others.
---@type table<string, fun(job: gpu.GroupReduction): any>
local ACROSS =
  { prod = product, min = extreme, max = extreme, argmin = locate, argmax = locate, any = test, all = test }

function ACROSS.sum(job)
  return sum(job, false)
end

---@param fold gpu.Reduction
---@return gpu.DType
local function dtype_of(fold)
  local name, is_float = fold.name, floats[fold.dtype]
  if name == "any" or name == "all" then
    return "bool"
  elseif ACROSS[name] == locate or not is_float and (name == "sum" or name == "prod") then
    return "int64"
  end
  return (is_float or ACROSS[name]) and fold.dtype or core.default_float(fold.device)
end

---Where no member needs another's rows, each makes the call on its own.
---@param job gpu.GroupReduction
---@param dtype gpu.DType
---@param reduce fun(own: gpu.Array): any
---@return any
local function reduce_apart(job, dtype, reduce)
  local members, partition, shape = job.members, job.partition, partials_of(job).shape
  local function reduce_piece(member, first, stop)
    return reduce(job.piece(member, first, stop))
  end
  if job.fold.is_value then
    return parts.share(rows.new_partition(members, #job.array, "alone"), "a:" .. job.name, job.lineage, reduce_piece)[1]
  end
  local made = parts.each(partition, reduce_piece)
  if partition.kind == "copied" then
    return parts.assemble(rows.new_partition(members, shape[1], "copied"), shape, dtype, job.lineage, made)
  end
  local _, count = plan.split(shape, 1, #shape)
  local length = job.fold.shape[job.cut]
  return core.set_shape(
    parts.assemble(partition, { length, floor(count / length + 0.5) }, dtype, job.lineage, made),
    shape
  )
end

---@param job gpu.GroupReduction
---@return boolean
local function is_apart(job)
  return job.partition.kind == "copied" or not is_reduced(job.fold, job.cut)
end

---@param call function
---@param job gpu.GroupReduction
---@param along any
---@return any
local function reduce_across(call, job, along)
  if ACROSS[job.name] then
    local result = ACROSS[job.name](job)
    if result ~= nil then
      return result
    end
    return fallback(call, job.members, job.array, along)
  end
  if job.cut == 1 then
    return rules.enter(call, job.members, job.array, along)
  end
  -- The statistic's expressions would gather a transposed view.
  local fold, dims = job.fold, nil
  for place, dim in ipairs(fold.dims or {}) do
    dims = dims or {}
    dims[place] = dim == job.cut and 1 or dim == 1 and job.cut or dim
  end
  local turned = { dim = dims, keepdim = not fold.is_value, correction = fold.own_value }
  local result = rules.enter(call, job.members, parts.turned(job.array, job.cut), turned)
  return fold.is_value and result or within(methods.reshape, parts.turned(result, job.cut), partials_of(job).shape)
end

---The way back is that of one device, so that equal extremes share a gradient evenly, wherever they lie.
---@param call function
---@param job gpu.GroupReduction
---@param source gpu.Source
---@param along any
---@return any
local function reduce_tracked(call, job, source, along)
  local fold, x = job.fold, source.value
  local result = derive.unseen(within, call, x, along)
  local reduced = dimensions.reduced_shape(fold.shape, fold.dims, true)
  local of = { x = x, dtype = fold.dtype, lines = job.along, length = fold.length, correction = fold.own_value or 0 }
  if job.name == "sum" or job.name == "mean" then
    -- Their gradients need no elements, and the copy would be stored once the array is written to.
    within(methods.free, x)
  end
  return derive.track(source, result, function(g)
    of.r = common.shaped(result, reduced)
    return gradients[job.name](common.shaped(g, reduced), of)
  end)
end

for name in ("sum prod min max argmin argmax any all mean var std norm logsumexp"):gmatch("%S+") do
  local own_option = (name == "var" or name == "std") and "correction" or nil
  parts.define(methods, name, function(call, members, array, along, ...)
    local fold = select("#", ...) == 0 and parts.try(reductions.begin_statistic, name, array, along, own_option)
    if not fold then
      return nil
    end
    local job = begin(members, fold)
    if is_apart(job) then
      return reduce_apart(job, dtype_of(fold), function(own)
        return call(own, along)
      end)
    end
    local source = gradients[name] and derive.source(array)
    if source then
      return reduce_tracked(call, job, source, along)
    end
    return reduce_across(call, job, along)
  end)
end

define(reductions, "precise_sum", function(call, members, name, array, along)
  if array.count == 0 then
    return fallback(call, members, name, array, along)
  end
  local job = begin(members, reductions.begin_statistic(name, array, along))
  if not is_apart(job) then
    return sum(job, true)
  end
  local dtype = floats[array.dtype] and job.fold.capacity.widest or "int64"
  return reduce_apart(job, dtype, function(own)
    local totals = call(name, own, along)
    return job.fold.is_value and totals or core.convert(totals, dtype)
  end)
end)

parts.define(methods, "dot", function(_, members, a, b, along, ...)
  b = type(b) == "table" and within(core.operand, b, a.device, a.dtype) or b
  if
    select("#", ...) > 0
    or not parts.is_own(members, b)
    or along == nil and not plan.is_same_shape(a.shape, b.shape)
  then
    return nil
  end
  local cut = along == nil and parts.cut_dimension(a) or 1
  local products = within(core.array_metatable.__mul, parts.turned(a, cut), parts.turned(b, cut))
  if not parts.try(reductions.begin_statistic, "dot", products, along) then
    return nil
  end
  return within(methods.sum, products, along)
end)

define(methods, "isclose allclose", rules.enter)

return { may_have_overflowed = may_have_overflowed }
