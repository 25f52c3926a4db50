-- a:cumsum, a:scan and a:reduce. A member scans its own rows, and then takes in the totals of those before it.
local core = require("gpu.core")
local floats = require("gpu.floats")
local may_have_overflowed = require("gpu.group.algorithms.reductions").may_have_overflowed
local parts = require("gpu.group.algorithms.parts")
local reductions = require("gpu.algorithms.reductions")
local rows = require("gpu.group.rows")
local rules = require("gpu.group.rules")
local spare_first = require("gpu.group.algorithms.lines").spare_first
local tape = require("gpu.grad.tape")

local abs, ipairs, next, rawget, type = math.abs, ipairs, next, rawget, type
local unpack = rawget(table, "unpack") or rawget(_G, "unpack")
local getupvalue = debug and debug.getupvalue
local methods, within = core.array_methods, rules.within

-- A sum from here on could overflow in other places, were its start added last.
local LARGE_START = 2 ^ 100
local LAST_ROW = { { -1, -1 } }
local EXTREMES = { minimum = "min", maximum = "max" }

---@class gpu.Scan
---@field name string
---@field dtype gpu.DType
---@field scan fun(own: gpu.Array): gpu.Array, gpu.Array gives the running totals and the last, as a row
---@field reduction "sum"|"min"|"max" of the totals before a member's
---@field join fun(running: gpu.Array, before: gpu.Array): gpu.Array

---@param members gpu.Members
---@param array gpu.Array
---@param how gpu.Scan
---@return gpu.Array
local function scan_across(members, array, how)
  local partition, lineage = rows.partition(members, array.shape, { array }), rows.lineage(members, how.name, array)
  local totals, row = {}, parts.with_rows(array.shape, 1)
  rows.fetch(partition, { array })
  local made = parts.each(partition, function(member, first, stop)
    local running, total = how.scan(rows.slice(array, member, first, stop))
    totals[member] = total
    return running
  end)
  if partition.kind == "cut" then
    local partials = { action = how.name, lineage = lineage, from = partition, shape = row }
    local stacks = parts.stack(partials, rows.new_partition(members, 1, "copied"), how.dtype, totals)
    for place, holder in ipairs(parts.holders(partition)) do
      members:work_as(holder, function(member)
        local before = place > 1 and methods[how.reduction](stacks[member][{ { 1, place - 1 } }], 1)
        made[member] = before and how.join(made[member], before:reshape(row)):eval() or made[member]
      end)
    end
  end
  return parts.assemble(partition, array.shape, how.dtype, lineage, made)
end

---A scan with no dimension takes all the elements as a vector.
---@param array gpu.Array
---@param dim any
---@return gpu.Array
local function along_first(array, dim)
  return dim == nil and #array.shape > 1 and within(methods.reshape, array, -1) or array
end

parts.define(methods, "cumsum", function(call, members, array, along, ...)
  if spare_first(array, along) then
    return parts.by_rows(call, members, { array }, array, along, ...)
  end
  local samples = parts.rehearse(call, members, { array }, array, along, ...)
  if not samples then
    return nil
  end
  local options = type(along) == "table" and along or { dim = along }
  local how = { name = options.exclusive and "a:cumsum, exclusive" or "a:cumsum", dtype = samples[1].dtype }
  how.reduction, how.join = "sum", core.array_metatable.__add
  function how.scan(own)
    local running = own:cumsum({ dim = 1, exclusive = options.exclusive })
    return running,
      options.exclusive and running[LAST_ROW] + core.convert(own[LAST_ROW], how.dtype) or running[LAST_ROW]
  end
  local result = scan_across(members, along_first(array, options.dim), how)
  return not may_have_overflowed(array, within(core.array_metatable.__index, result, LAST_ROW)) and result or nil
end)

---Whether a function leads to an array of a group, which a member could not read as it is.
---@param value any
---@param is_seen table
---@return boolean
local function captures_array(value, is_seen)
  local kind = type(value)
  if kind ~= "table" and kind ~= "function" or is_seen[value] then
    return rows.storage_of(value) ~= nil or rows.is_records(value)
  end
  is_seen[value] = true
  for _, field in next, kind == "table" and not rawget(value, "run_on_gpu") and value or {} do
    if captures_array(field, is_seen) then
      return true
    end
  end
  for index = 1, kind == "function" and 255 or 0 do
    local name, captured = getupvalue(value, index)
    if not name or name == "" then
      break
    elseif captures_array(captured, is_seen) then
      return true
    end
  end
  return false
end

---@param fn function
---@param start gpu.Scalar
---@return function
local function term_of(fn, start)
  return function(element)
    return fn(start, element)
  end
end

---What a function that updates its total makes of each element. As a map, it may read other arrays.
---@param fold gpu.Reduction
---@param array gpu.Array
---@param start gpu.Scalar that changes no total
---@return gpu.Array
local function terms_of(fold, array, start)
  local elements = fold.found.counts_booleans and core.convert(array, "int64") or array
  return core.map(
    term_of(fold.fn, start),
    elements,
    { lazy = true, dtype = fold.is_value and fold.dtype or fold.found.dtype }
  )
end

---@param fold gpu.Reduction
---@param array gpu.Array
---@param init number|gpu.Tracked
---@return any
local function add_terms(fold, array, init)
  local terms = terms_of(fold, array, floats[fold.found.dtype] and 0.0 or 0)
  if fold.name == "scan" then
    return terms:cumsum({ dim = fold.dim, exclusive = fold.exclusive }) + init
  end
  local total = terms:sum({ dim = fold.dims, keepdim = fold.keepdim }) + init
  return type(total) == "number" and fold.dtype == "float32" and core.float32(total) or total
end

---Hands the total from each member to the next, which suits any function.
---@param members gpu.Members
---@param fold gpu.Reduction
---@param array gpu.Array
---@param total gpu.Scalar
---@return gpu.Scalar
local function reduce_in_turn(members, fold, array, total)
  local partition = rows.partition(members, array.shape, { array })
  partition = partition.kind == "cut" and partition or rows.new_partition(members, #array, "alone")
  rows.fetch(partition, { array })
  for _, holder in ipairs(parts.holders(partition)) do
    total = members:share("a:reduce", rows.lineage(members, array, total), function(member)
      local own = member == holder and rows.slice(array, member, unpack(partition[member]))
      return own and own:reduce(fold.fn, total, { associative = fold.associative })
    end)[holder]
  end
  return total
end

---@param members gpu.Members
---@param fold gpu.Reduction
---@param array gpu.Array
---@return gpu.Array
local function scan_extremes(members, fold, array)
  local how = { name = "a:scan", dtype = fold.found.dtype, reduction = EXTREMES[fold.operation] }
  how.join = methods[fold.operation]
  function how.scan(own)
    local running = own:scan(fold.fn, fold.init, 1)
    return running, running[LAST_ROW]
  end
  return scan_across(members, along_first(array, fold.dim), how)
end

---Whether a fold keeps the least or the greatest of its terms. One that forgets its total at a NaN must meet none.
---@param fold gpu.Reduction
---@param array gpu.Array
---@return boolean
local function keeps_extreme(fold, array)
  if not EXTREMES[fold.operation] or type(fold.init) ~= "number" or tape.is_open then
    return false
  end
  return not fold.found.takes_nan or not terms_of(fold, array, fold.init):isnan():any()
end

---@param call function
---@param members gpu.Members
---@param array gpu.Array
---@param fn any
---@param init any
---@param along any
---@return any
local function fold_parts(call, members, array, fn, init, along, ...)
  -- LuaJIT would take a tracked start that is whole for an integer.
  local name, start = call == methods.scan and "scan" or "reduce", tape.mark(init) and 0.5 or tape.plain(init)
  local fold = parts.try(reductions.begin_fold, name, array, fn, start, along, ...)
  if not fold then
    return nil
  end
  local is_self_contained = getupvalue and not captures_array(fn, { [_G] = true })
  if is_self_contained and spare_first(array, along) then
    return parts.by_rows(call, members, { array }, array, fn, init, along)
  elseif fold.operation == "add" and abs(start + 0.0) < LARGE_START then
    return within(add_terms, fold, array, init)
  end
  local is_extreme = within(keeps_extreme, fold, array)
  if is_extreme and name == "reduce" then
    local terms = within(terms_of, fold, array, fold.init)
    return within(methods[EXTREMES[fold.operation]], terms, { dim = fold.dims, keepdim = fold.keepdim })
  elseif is_self_contained and fold.is_value then
    return reduce_in_turn(members, fold, array, init)
  end
  return is_self_contained and is_extreme and not fold.exclusive and scan_extremes(members, fold, array) or nil
end

parts.define(methods, "reduce scan", fold_parts)
