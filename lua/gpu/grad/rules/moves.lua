-- The rules of the operations that pick elements, or write them, by position.
local common = require("gpu.grad.rules.common")
local core = require("gpu.core")
local dimensions = require("gpu.dimensions")
local is_same_shape = require("gpu.algorithms.plan").is_same_shape
local lift = require("gpu.grad.rules.memory").lift
local masks = require("gpu.arrays.masks")
local on_host = require("gpu.on_host")
local record = require("gpu.grad.record")
local tape = require("gpu.grad.tape")
local trees = require("gpu.grad.trees")

local select, type = select, type
local define, methods, keep, lazily = record.define, core.array_methods, tape.keep, common.lazily

---@param along any a dimension or options, which a call has accepted
---@param rank integer
---@return integer?
local function dimension_of(along, rank)
  if type(along) == "table" then
    along = along.dim
  end
  return type(along) == "number" and dimensions.check(along, rank) or nil
end

---@param indices gpu.Array|gpu.Table
---@param device gpu.Device
---@return gpu.Array
local function keep_indices(indices, device)
  return type(indices) == "table" and core.array(indices, { dtype = "int64", device = device }) or keep(indices)
end

---The way back costs as much as the elements that were picked, however large the array is.
---@param picked gpu.Array
---@param array gpu.Array
---@param indices gpu.Array|gpu.Table
---@param dim? integer
---@return gpu.Array picked
local function derive_picked(picked, array, indices, dim)
  local place = common.place(array)
  if not place or picked.count == 0 then
    return picked
  end
  local kept, how, stretched = keep_indices(indices, place.device), { dim = dim, reduce = "add" }, picked.shape
  if dim then
    stretched[dim] = place.shape[dim]
  end
  return tape.derive(picked, function(g)
    if dim and not is_same_shape(stretched, place.shape) then
      tape.add(place, core.zeros(stretched, { dtype = g.dtype, device = g.device }):scatter(kept, g, how))
    else
      common.gradient_at(place):scatter(kept, g, how):free()
    end
  end)
end

define(methods, "gather", function(call, array, indices, along, ...)
  indices = common.plain(indices)
  return derive_picked(call(array, indices, along, ...), array, indices, dimension_of(along, #array.shape))
end)

define(methods, "topk", function(call, array, k, along, ...)
  local values, positions = call(array, k, along, ...)
  return derive_picked(values, array, positions, dimension_of(along, #array.shape) or #array.shape), positions
end)

define(methods, "sort", function(call, array, along, ...)
  local sorted = call(array, along, ...)
  local place = common.place(array)
  if not place then
    return sorted
  end
  local kept, dim = keep(array), dimension_of(along, #place.shape) or #place.shape
  local descending = type(along) == "table" and along.descending
  return tape.derive(sorted, function(g)
    local positions = kept:argsort({ dim = dim, descending = descending })
    tape.add(place, core.allocate(g.device, g.dtype, place.shape):scatter(positions, g, { dim = dim }))
    positions:free()
  end)
end)

---@param fn function
---@return function
local function test_of(fn)
  return function(element)
    return not not fn(element)
  end
end

-- The function runs only once, since it may draw random numbers.
define(methods, "filter", function(call, array, fn, ...)
  if not common.place(array) or select("#", ...) > 0 then
    return call(array, fn, ...)
  end
  local flags = record.within(core.map, test_of(core.check_function(fn, "a:filter")), array, { dtype = "bool" })
  local positions = flags:reshape(flags.count):nonzero()
  flags:free()
  return record.within(function()
    return array:reshape(array.count):gather(positions)
  end)
end)

-- Scattering

---What the way back from a:scatter knows.
---@class gpu.Scattered
---@field indices gpu.Array
---@field dim? integer
---@field target gpu.Place
---@field before? gpu.Array the target's elements at the indices, if extremes were taken
---@field after? gpu.Array
---@field values? gpu.Array

local function own_position(position)
  return position
end

---@param of gpu.Scattered
---@return gpu.Array flags for the values that no later one has overwritten, which broadcast against all
local function last_of_each(of)
  local shape, own, dim = of.indices.shape, of.target.shape, of.dim
  local lazy = { lazy = true, dtype = "int64", device = of.target.device }
  local numbers = core.generate(dim and shape[dim] or of.indices.count, own_position, lazy)
  for other = 1, dim and #shape or 0 do
    shape[other] = other == dim and shape[dim] or 1
  end
  numbers = common.shaped(numbers, shape)
  local claims = core.allocate(of.target.device, "int64", dim and own or { own[1] })
  local flags = claims:scatter(of.indices, numbers, { dim = dim }):gather(of.indices, dim):eq(numbers)
  claims:free()
  for _ = 2, dim and 0 or #own do
    shape[#shape + 1] = 1
  end
  return dim and flags or common.shaped(flags, shape)
end

---Leaves the gradient of what the target held before, and gives that of the values.
---@param reduce? "add"|"min"|"max"
---@param of gpu.Scattered
---@param wants_values boolean
---@return gpu.Array?
local function unscatter(reduce, of, wants_values)
  local total, indices, dim, dtype = common.gradient_at(of.target), of.indices, of.dim, of.target.dtype
  local g = (wants_values or of.before) and total:gather(indices, dim) or nil
  if not reduce then
    total:scatter(indices, 0, { dim = dim })
    g = g and core.where(last_of_each(of), g, 0)
  elseif reduce ~= "add" then
    local has_stayed = lazily(dtype, common.is_chosen, of.before, of.after)
    local has_won = lazily(dtype, common.is_chosen, of.values, of.after)
    local counts = core.zeros(of.target.shape, { dtype = dtype, device = of.target.device })
    counts = counts:scatter(indices, has_won, { dim = dim, reduce = "add" }):gather(indices, dim) + has_stayed
    total:scatter(indices, lazily(dtype, common.share, g, has_stayed, counts), { dim = dim })
    g = lazily(dtype, common.share, g, has_won, counts)
  end
  total:free()
  return g
end

---@param target gpu.Array
---@param values any
---@return gpu.Array in the target's dtype, in which they are compared
local function as_stored(target, values)
  local placement = { dtype = target.dtype, device = target.device }
  if core.is_array(values) and values.dtype == target.dtype then
    return keep(values)
  end
  return core.array(type(values) == "number" and { values } or values, placement)
end

define(methods, "scatter", function(call, target, indices, values, how, ...)
  local is_followed = core.is_array(target) and target.dtype:find("float")
  values = is_followed and trees.find(values, tape.mark) and lift(values, target) or values
  local source, plain = common.place(values), common.plain(values)
  indices = common.plain(indices)
  if not is_followed or not source and not common.place(target) then
    return call(target, indices, plain, how, ...)
  end
  -- The indices and the values may be parts of the target, and only the call can tell whether they are fit.
  local reduce = type(how) == "table" and how.reduce or type(how) == "string" and how or nil
  local old = (reduce == "min" or reduce == "max") and keep(target)
  local kept_indices, kept_values = keep(indices), old and keep(plain)
  call(target, indices, plain, how, ...)
  local of = { indices = type(indices) == "table" and keep_indices(indices, target.device) or kept_indices }
  if of.indices.count == 0 or target.count == 0 then
    return target
  end
  of.target, of.dim = tape.track(target), dimension_of(how, #target.shape)
  if old and not tape.saves_nothing then
    of.before, of.after = old:gather(of.indices, of.dim), target:gather(of.indices, of.dim)
    of.values = as_stored(target, kept_values)
  end
  tape.push(function()
    if tape.arrays[of.target.mark] then
      tape.add(source, unscatter(reduce, of, source ~= nil))
    end
  end)
  return target
end)

-- On the host an atomic serves only for debugging a kernel, and is refused.
for name in ("atomic_add atomic_min atomic_max atomic_exchange atomic_cas"):gmatch("%S+") do
  record.names[on_host[name]] = "gpu." .. name .. " outside a kernel"
end

define(methods, "roll pad diag tril triu unique", record.enter)
define(masks, "select assign", record.enter)
define(methods, "argsort nonzero searchsorted", common.pass)
