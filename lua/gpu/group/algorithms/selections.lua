-- Counting elements and picking them by a test. What a member picks stays with it, so the result may be cut unevenly.
local core = require("gpu.core")
local parts = require("gpu.group.algorithms.parts")
local plan = require("gpu.algorithms.plan")
local rows = require("gpu.group.rows")
local rules = require("gpu.group.rules")

local next, select, type = next, select, type
local unpack = rawget(table, "unpack") or rawget(_G, "unpack")
local define, methods, within = rules.define, core.array_methods, rules.within

parts.define(methods, "histogram", function(call, members, array, ...)
  local samples, arguments = parts.rehearse(call, members, { array }, array, ...), { ... }
  if not samples then
    return nil
  end
  array = parts.turned(array, parts.cut_dimension(array))
  local partition, lineage =
    rows.partition(members, array.shape, { array }), rows.lineage(members, "histogram", array, ...)
  rows.fetch(partition, { array })
  local counts, shape =
    parts.each(partition, function(member, first, stop)
      return call(rows.slice(array, member, first, stop), unpack(arguments, 1, 3))
    end), samples[1].shape
  if partition.kind == "copied" then
    return parts.assemble(rows.new_partition(members, shape[1], "copied"), shape, "int64", lineage, counts)
  end
  local partials = { action = "a:histogram", lineage = lineage, from = partition, shape = shape }
  return parts.combine(partials, counts, "int64", "sum", "int64")
end)

---Joins what the members pick from their rows.
---@param members gpu.Members
---@param arrays gpu.Array[] with equally many rows
---@param shape integer[] of each result, but for its first size
---@param dtypes gpu.DType[] of the results
---@param pick fun(first: integer, ...: gpu.Array): gpu.Array[] gets a member's rows, and gives equally long results
---@return gpu.Array ...
local function join_picks(members, arrays, shape, dtypes, pick)
  local partition, lineage =
    rows.partition(members, arrays[1].shape, arrays), rows.lineage(members, "pick", unpack(arrays))
  rows.fetch(partition, arrays)
  local picks, cuts, results = {}, { [0] = 0 }, {}
  local counts = members:share("a selection", lineage, function(member)
    local first, stop = unpack(partition[member])
    local mask = first < stop and arrays[2] and rows.slice(arrays[2], member, first, stop)
    picks[member] = first < stop and pick(first, rows.slice(arrays[1], member, first, stop), mask) or nil
    return picks[member] and #picks[member][1] or 0
  end)
  for member = 1, members.size do
    cuts[member] = cuts[member - 1] + counts[member]
  end
  local is_copied = partition.kind == "copied"
  local count = is_copied and counts[1] or cuts[members.size]
  local to = rows.new_partition(members, count, partition.kind, not is_copied and cuts or nil)
  for index = 1, #dtypes do
    local made = {}
    for member, list in next, picks do
      made[member] = list[index]
    end
    results[index] =
      parts.assemble(to, parts.with_rows(shape, count), dtypes[index], members:lineage(lineage, index), made)
  end
  return unpack(results)
end

parts.define(methods, "nonzero", function(call, members, array, ...)
  local dtypes = {}
  for dim = 1, #array.shape do
    dtypes[dim] = "int64"
  end
  if select("#", ...) == 0 then
    return join_picks(members, { array }, { 0 }, dtypes, function(first, own)
      local indices = { call(own) }
      indices[1] = indices[1] + first
      return indices
    end)
  end
end)

parts.define(core.hooks, "select_masked", function(call, members, array, mask)
  local shape, rank = array.shape, #mask.shape
  if parts.is_own(members, mask) and plan.is_same_shape(mask.shape, { unpack(shape, 1, rank) }) then
    return join_picks(members, { array, mask }, { 0, unpack(shape, rank + 1) }, { array.dtype }, function(_, own, picks)
      return { call(own, picks) }
    end)
  end
end)

define(core.hooks, "assign_masked", rules.enter)

---@param fn function
---@return function
local function test_of(fn)
  return function(element)
    return fn(element) and true or false
  end
end

-- As a map, the test may read other arrays, and draws the random numbers of one device.
parts.define(methods, "filter", function(_, _, array, fn, ...)
  if type(fn) == "function" and select("#", ...) == 0 then
    return within(function()
      return array[core.map(test_of(fn), array)]
    end)
  end
end)
