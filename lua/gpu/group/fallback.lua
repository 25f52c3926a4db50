-- The rule of a call that has no other. It gathers the arrays, works on them whole, and cuts the results up again.
-- Under MPI every rank makes the call, to learn the shapes, but only the first one's elements are kept.
local core = require("gpu.core")
local rows = require("gpu.group.rows")
local rules = require("gpu.group.rules")
local tape = require("gpu.grad.tape")
local trees = require("gpu.grad.trees")

local error, ipairs, next, select, type = error, ipairs, next, select, type
local unpack = rawget(table, "unpack") or rawget(_G, "unpack")
local getupvalue = debug and debug.getupvalue
local groups, primitives = core.groups, core.tape

local function pack(...)
  return { n = select("#", ...), ... }
end

---Lists the group's arrays among a call's arguments and what its functions capture, short of the globals.
---@param value any
---@param found gpu.Array[]
---@param is_seen table
local function find_arrays(value, found, is_seen)
  trees.visit_in_order(value, function(leaf)
    if rows.storage_of(leaf) then
      found[#found + 1] = leaf
    end
    for index = 1, type(leaf) == "function" and getupvalue and 255 or 0 do
      local name, captured = getupvalue(leaf, index)
      if not name or name == "" and type(captured) == "userdata" then
        break
      end
      find_arrays(captured, found, is_seen)
    end
  end, is_seen)
end

---@return table
local function modules()
  local is_seen = { [_G] = true }
  for _, module in next, package and package.loaded or {} do
    is_seen[module] = type(module) == "table" and rawget(module, "run_on_gpu") and true or nil
  end
  return is_seen
end

---@param members gpu.Members
---@param results table
---@param originals table<gpu.Array, gpu.Array> by their gathered copies
---@param lineage string
---@return table
local function cut_up(members, results, originals, lineage)
  local changed, count = {}, 0
  trees.visit_in_order(results, function(leaf)
    count = count + 1
    if core.is_array(leaf) then
      changed[leaf] = originals[leaf] or rows.scatter(members, leaf, members:lineage(lineage, count))
    end
  end, {})
  return next(changed) and trees.map(results, function(leaf)
    return changed[leaf] or leaf
  end) or results
end

---@param members gpu.Members
---@param arguments table
---@param wholes table<gpu.Array, gpu.Array>
---@return table
local function substitute(members, arguments, wholes)
  local function stand_in(leaf)
    return wholes[leaf] or rules.groups[leaf] == members and members.devices[members.locals[1]] or nil
  end
  local own = { n = arguments.n }
  for index = 1, arguments.n do
    own[index] = trees.find(arguments[index], stand_in)
        and trees.map(arguments[index], function(leaf)
          return stand_in(leaf) or leaf
        end)
      or arguments[index]
  end
  return own
end

---A call with no array, such as a cast, involves no other rank unless it makes one.
---@param call function
---@param members gpu.Members
---@param arguments table
local function call_alone(call, members, arguments)
  local own, current = substitute(members, arguments, {}), groups.swap_current(members.devices[members.locals[1]])
  local results = pack(primitives.protect(call, unpack(own, 1, own.n)))
  groups.swap_current(current)
  if not results[1] then
    error(results[2], 0)
  elseif trees.find(results, core.is_array) then
    results = cut_up(members, results, {}, rows.lineage(members, unpack(arguments, 1, arguments.n)))
  end
  return unpack(results, 2, results.n)
end

---A function may also reach arrays through the globals, which only its translation can tell.
---@param members gpu.Members
---@param wholes table<gpu.Array, gpu.Array|false>
---@return gpu.Array[] arrays that have had no stand-in, in an order that all ranks share
local function list_missed(members, wholes)
  local missed = {}
  for array, whole in next, wholes do
    missed[#missed + 1] = not whole and array or nil
  end
  table.sort(missed, function(a, b)
    return rows.lineage(members, a) < rows.lineage(members, b)
  end)
  return missed
end

---Makes the call on gathered copies, and again if it turns out to need more.
---@param call function
---@param members gpu.Members
---@param arguments table
---@param arrays gpu.Array[] which this may add to
---@return table results
---@return table<gpu.Array, gpu.Array> wholes
---@return table<gpu.Array, boolean> is_written
local function call_on_wholes(call, members, arguments, arrays)
  local name, wholes, watched, is_written, results = rules.names[call] or "a call", {}, {}, {}, {}
  for _, array in ipairs(arrays) do
    wholes[array] = rows.gather(array, "gather for " .. name)
    watched[array] = primitives.keep(wholes[array])
  end
  local own, missed = substitute(members, arguments, wholes), {}
  members:work_as(members.locals[1], function()
    groups.set_stand_ins(wholes)
    results = pack(primitives.protect(call, unpack(own, 1, own.n)))
    missed = results[1] and missed or list_missed(members, wholes)
    if not results[1] and not missed[1] then
      error(results[2], 0)
    end
  end)
  members:agree(name, members:lineage(#missed))
  for _, array in ipairs(missed) do
    arrays[#arrays + 1] = array
  end
  if missed[1] then
    return call_on_wholes(call, members, arguments, arrays)
  end
  for _, array in ipairs(arrays) do
    is_written[array] = not primitives.is_unchanged(watched[array])
  end
  return pack(unpack(results, 2, results.n)), wholes, is_written
end

---Each array has been copied by itself, so a write to one would not have shown in another.
---@param call function
---@param arrays gpu.Array[]
---@param is_written table<gpu.Array, boolean>
local function refuse_overlaps(call, arrays, is_written)
  for _, array in ipairs(arrays) do
    for _, other in ipairs(is_written[array] and arrays or {}) do
      if other ~= array and core.overlaps(array, other) then
        rules.refuse(call, "it writes to an array that overlaps another of its arrays, so pass it a clone of one")
      end
    end
  end
end

---Devices may round differently, and all ranks must take the same branches.
---@param members gpu.Members
---@param name string
---@param lineage string
---@param results table
local function share_scalars(members, name, lineage, results)
  for index = 1, members.link and results.n or 0 do
    if type(tape.plain(results[index])) == "number" or type(results[index]) == "boolean" then
      results[index] = members:share(name, lineage, function()
        return results[index]
      end)[1]
    end
  end
end

---@type gpu.GroupRule
return function(call, members, ...)
  local arguments, arrays, originals, name = pack(...), {}, {}, rules.names[call] or "a call"
  find_arrays(arguments, arrays, modules())
  if not arrays[1] then
    return call_alone(call, members, arguments)
  end
  local results, wholes, is_written = call_on_wholes(call, members, arguments, arrays)
  local lineage = rows.lineage(members, name, rows.lineage(members, unpack(arrays)), ...)
  refuse_overlaps(call, arrays, is_written)
  members:agree(name, lineage)
  for index, array in ipairs(arrays) do
    originals[wholes[array]] = array
    if is_written[array] then
      rules.within(array.assign, array, rows.scatter(members, wholes[array], members:lineage(lineage, index)))
    end
  end
  results = cut_up(members, results, originals, lineage)
  share_scalars(members, name, lineage, results)
  members:raise_at_once()
  return unpack(results, 1, results.n)
end
