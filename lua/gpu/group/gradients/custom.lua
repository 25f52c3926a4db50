-- gpu.with_gradient on a group. The function and its rule see the group's arrays, and the tape the members' rows.
--
-- Under MPI, a rank may have no tracked part or no gradient where others do, and all must still make the same calls.
local blame = require("gpu.blame")
local core = require("gpu.core")
local custom = require("gpu.grad.custom")
local cut = require("gpu.group.gradients.cut")
local rows = require("gpu.group.rows")
local rules = require("gpu.group.rules")
local tape = require("gpu.grad.tape")
local trees = require("gpu.grad.trees")

local concat, ipairs, next, select, sort, type = table.concat, ipairs, next, select, table.sort, type
local unpack = rawget(table, "unpack") or rawget(_G, "unpack")
local is_array, methods, storage_of = core.is_array, core.array_methods, rows.storage_of

local ACTION = "gpu.with_gradient"

---@param members gpu.Members
---@param flags boolean[]
---@return boolean[] flags that hold on any rank
local function on_any_rank(members, flags)
  local digits = {}
  for index, flag in ipairs(flags) do
    digits[index] = flag and 1 or 0
  end
  for _, said in ipairs(members:agree(ACTION, members:lineage(#flags), concat(digits))) do
    for index in ipairs(flags) do
      flags[index] = flags[index] or said:sub(index, index) == "1"
    end
  end
  return flags
end

---@param members gpu.Members
---@param tree any
---@return any[] leaves that are tracked, in an order that all ranks share
local function list_tracked(members, tree)
  local leaves, flags, list = {}, {}, {}
  trees.visit_in_order(tree, function(leaf)
    local storage = storage_of(leaf)
    leaves[#leaves + 1] = leaf
    flags[#leaves] = trees.find(storage and storage.parts or leaf, tape.mark) ~= nil
  end, {})
  for index, is_tracked in ipairs(on_any_rank(members, flags)) do
    list[#list + 1] = is_tracked and leaves[index] or nil
  end
  return list
end

---Where the gradient of an argument goes.
---@class gpu.GradientTarget
---@field order integer
---@field shape? integer[]
---@field partition? gpu.Partition of an array of the group
---@field places table<integer, gpu.Place> by member; or else the one place

---@param leaf any
---@param order integer
---@return gpu.GradientTarget
local function source_of(leaf, order)
  if not storage_of(leaf) then
    return { order = order, shape = is_array(leaf) and leaf.shape or nil, places = { tape.place(leaf) } }
  end
  local partition, places = cut.fetch_rows(leaf).partition, {}
  partition.members:work(function(member)
    places[member] = tape.place(rows.slice(leaf, member, unpack(partition[member])))
  end)
  return { order = order, shape = leaf.shape, partition = partition, places = places }
end

---@param members gpu.Members
---@param source gpu.GradientTarget
---@param given number|gpu.Array
local function add_given(members, source, given)
  local partition, place = source.partition, source.places[1]
  if not partition then
    if storage_of(given) then
      given = source.shape and rules.within(methods.to, given, place.device) or rules.within(methods.sum, given)
    end
    -- Every rank has the whole gradient, and theirs are added up in the end.
    return tape.add(members.locals[1] == 1 and place or nil, tape.constant(given))
  elseif is_array(given) then
    given = storage_of(given) and given or rules.within(methods.to, given, partition.members.device)
    cut.fetch_rows(given --[[@as gpu.Array]], partition)
  end
  partition.members:work(function(member)
    local own = is_array(given) and rows.slice(given --[[@as gpu.Array]], member, unpack(partition[member])) or given
    tape.add(source.places[member], tape.constant(own))
  end)
end

---@param members gpu.Members
---@param outline table the arguments, with a function in place of each tracked value that gives its source
---@param given any[]
---@param count integer
local function add_all_given(members, outline, given, count)
  local list = {}
  for position = 1, count do
    trees.pair(outline[position], given[position], function(get_source, gradient)
      if get_source and get_source() then
        custom.check_given(gradient, get_source().shape, position)
        list[#list + 1] = { source = get_source(), given = gradient, lineage = rows.lineage(members, gradient) }
      end
    end)
  end
  sort(list, function(a, b)
    return a.source.order < b.source.order or a.source == b.source and a.lineage < b.lineage
  end)
  for _, entry in ipairs(list) do
    add_given(members, entry.source, entry.given)
  end
end

---The function gets copies of all that has floats, and a write to one would not reach the script's array.
---@param members gpu.Members
---@param fn function
---@param arguments table
---@param count integer
---@return any
local function run_on_copies(members, fn, arguments, count)
  local constants, watched, originals = cut.constant(arguments), {}, {}
  trees.pair(constants, arguments, function(copy, original)
    if is_array(copy) and not copy.dtype:find("float") then
      originals[copy] = original
    elseif is_array(copy) then
      watched[copy] = storage_of(copy) and storage_of(copy).writes or core.tape.keep(tape.whole(copy))
    end
  end)
  local copies = trees.map(constants, function(leaf)
    return originals[leaf] or leaf
  end)
  local result, second = rules.within(blame.call, fn, unpack(copies, 1, count))
  local is_changed = false
  for copy, was in next, watched do
    if type(was) == "number" then
      is_changed = is_changed or not storage_of(copy) or storage_of(copy).writes ~= was
    else
      is_changed = is_changed or not core.tape.is_unchanged(was)
    end
  end
  custom.check_result(result, second, list_tracked(members, result)[1] ~= nil, is_changed)
  return result
end

---@param leaf any a number, or a member's array
---@return any tracked if it can be
local function track(leaf)
  if type(leaf) == "number" then
    return (tape.new_number(leaf))
  elseif is_array(leaf) and not storage_of(leaf) and leaf.dtype:find("float") then
    leaf = rules.constant(leaf)
    tape.track(leaf)
  end
  return leaf
end

---@param members gpu.Members
---@param outline table the results, with a function in place of each leaf that gives its place
---@return any g nil if nothing depends on them
local function take_gradients(members, outline)
  local has_any = false
  local cut_up = trees.map(outline, function(get_place)
    local place = get_place()
    local g = place and tape.take(place)
    has_any = has_any or g ~= nil
    if not g and place and place.shape then
      return core.zeros(place.shape, { dtype = place.dtype, device = place.device })
    end
    return tape.constant(g or 0.0)
  end)
  if not on_any_rank(members, { has_any })[1] then
    return nil
  elseif members.link then
    cut.add_up(members, cut_up)
  end
  return cut.put_together(cut_up, ACTION)[1]
end

---@param tree table
---@param find fun(leaf: any): any
---@return table outline with functions for leaves, so that no walk goes into what they give
local function outline_of(tree, find)
  return trees.map(tree, function(leaf)
    local found = find(leaf)
    return function()
      return found
    end
  end)
end

---@param members gpu.Members
---@param fn function
---@param rule function
---@return any
return function(members, fn, rule, ...)
  local arguments, count, sources = { ... }, select("#", ...), {}
  for order, leaf in ipairs(list_tracked(members, arguments)) do
    sources[leaf] = source_of(leaf, order)
  end
  if not next(sources) then
    return rules.within(blame.call, fn, ...)
  end
  local inputs = cut.constant(arguments)
  local argument_outline = outline_of(arguments, function(leaf)
    return sources[leaf]
  end)
  local output = cut.constant(run_on_copies(members, fn, arguments, count))
  local tracked = trees.map(cut.take_apart({ output }), track)
  local result_outline = outline_of(tracked, tape.place)
  members.has_shared_tracked = true
  tape.push(function()
    local g = take_gradients(members, result_outline)
    if g ~= nil then
      local given = { rules.within(blame.call, rule, g, output, unpack(inputs, 1, count)) }
      add_all_given(members, argument_outline, given, count)
    end
  end)
  return cut.put_together(tracked, ACTION)[1]
end
