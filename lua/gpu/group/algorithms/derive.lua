-- Gradients for a rule whose steps the tape should not follow. The rule computes its result from constant copies, and
-- says how to go back, in calls on the group's arrays.
local core = require("gpu.core")
local parts = require("gpu.group.algorithms.parts")
local rows = require("gpu.group.rows")
local rules = require("gpu.group.rules")
local tape = require("gpu.grad.tape")

local error, ipairs, next, type = error, ipairs, next, type
local protect, set_mode = core.tape.protect, core.tape.set_mode

local derive = {}

---@return boolean
function derive.is_recording()
  local mode = set_mode("off")
  set_mode(mode)
  return mode == "recording"
end

---@param mode gpu.TapeMode
---@param ok boolean
local function leave(mode, ok, ...)
  set_mode(mode)
  if not ok then
    error((...), 0)
  end
  return ...
end

---Runs a function out of the tape's sight. It must use no tracked array, whose halos would lose their gradients.
---@param body function
function derive.unseen(body, ...)
  return leave(set_mode("off"), protect(body, ...))
end

---Gives each row to one member, even in a small array, so that its gradient has one place.
---@param array gpu.Array
---@return gpu.Partition
local function cut(array)
  local members = rows.storage_of(array).members
  local partition = rows.partition(members, array.shape, { array })
  partition = partition.kind == "cut" and partition or rows.new_partition(members, #array, "cut")
  rows.fetch(partition, { array })
  return partition
end

---A copy that is not tracked, and that later writes leave alone.
---@param array gpu.Array
---@param partition? gpu.Partition whose rows the members have
---@return gpu.Array
function derive.constant(array, partition)
  partition = partition or cut(array)
  local copies = parts.each(partition, function(member, first, stop)
    return derive.unseen(tape.copy, rows.slice(array, member, first, stop))
  end)
  return parts.assemble(partition, array.shape, array.dtype, rows.lineage(partition.members, array), copies)
end

---A tracked array, as it is now.
---@class gpu.Source
---@field value gpu.Array a constant copy, which the rule may free
---@field shape integer[]
---@field partition gpu.Partition
---@field places table<integer, gpu.Place> of the members' rows

---@param array gpu.Array
---@return gpu.Source? source if any member's rows are tracked
function derive.source(array)
  if not derive.is_recording() or not array.dtype:find("float") then
    return nil
  end
  local partition, places = cut(array), {}
  local lineage = rows.lineage(partition.members, array)
  local answers = parts.share(partition, "gpu.grad", lineage, function(member, first, stop)
    places[member] = tape.place(rows.slice(array, member, first, stop))
    return places[member] ~= nil
  end)
  for _, is_tracked in ipairs(answers) do
    if is_tracked then
      return { value = derive.constant(array, partition), shape = array.shape, partition = partition, places = places }
    end
  end
  return nil
end

---@param source gpu.Source
---@param g gpu.Array|number which broadcasts to it
local function add(source, g)
  local shape, partition = source.shape, source.partition
  if type(g) == "number" then
    for _, place in next, source.places do
      tape.add(place, g)
    end
    return
  end
  local is_sliced = rows.go_along(g, shape)
  rows.fetch(partition, is_sliced and { g } or {}, is_sliced and {} or { g })
  parts.each(partition, function(member, first, stop)
    tape.add(source.places[member], tape.copy(rows.operand(g, shape, member, first, stop)))
  end)
end

---@param members gpu.Members
---@param number number
---@return gpu.Tracked
---@return fun(): number? take gives the gradient, which is the sum of those of the ranks' copies
local function track_number(members, number)
  local tracked, mark = tape.new_number(number)
  return tracked,
    function()
      local own, sum = tape.take({ mark = mark }), nil
      local shared = members.link and members:share("a gradient", "", function()
        return own or false
      end)
      for _, g in ipairs(shared or { own }) do
        sum = g and g + (sum or 0.0) or sum
      end
      return sum
    end
end

---@param members gpu.Members
---@param array gpu.Array
---@return gpu.Array tracked
---@return fun(): gpu.Array? take
local function track_array(members, array)
  local partition, shape, dtype, lineage = cut(array), array.shape, array.dtype, rows.lineage(members, array)
  local tracked = derive.constant(array, partition)
  local places = parts.each(partition, function(member, first, stop)
    return tape.track(rows.slice(tracked, member, first, stop))
  end)
  return tracked,
    function()
      local taken, is_used = {}, false
      for member, place in next, places do
        taken[member] = tape.take(place)
      end
      local answers = parts.share(partition, "a gradient", lineage, function(member)
        return taken[member] ~= nil
      end)
      for _, has_gradient in ipairs(answers) do
        is_used = is_used or has_gradient
      end
      local made = is_used
        and parts.each(partition, function(member, first, stop)
          return taken[member] and tape.copy(taken[member]) or core.zeros(parts.with_rows(shape, stop - first), dtype)
        end)
      return made and parts.assemble(partition, shape, dtype, members:lineage(lineage, "gradient"), made) or nil
    end
end

---Tracks a result. `backward` takes its gradient to that of the source.
---@param source gpu.Source
---@param result gpu.Array|number
---@param backward fun(g: any): gpu.Array|number
---@return any tracked
function derive.track(source, result, backward)
  local members = source.partition.members
  local tracked, take = derive.unseen(type(result) == "number" and track_number or track_array, members, result)
  members.has_shared_tracked = true
  tape.push(function()
    local g = take()
    if g then
      add(source, rules.within(backward, g))
    end
  end)
  return tracked
end

return derive
