-- The two ways in which an algorithm works on the parts: each member makes the call on its own rows, or each computes
-- a partial result, and those are combined in the members' order.
local core = require("gpu.core")
local fallback = require("gpu.group.fallback")
local rows = require("gpu.group.rows")
local rules = require("gpu.group.rules")
local tape = require("gpu.grad.tape")

local abs, floor, ipairs, next, select = math.abs, math.floor, ipairs, next, select
local unpack = rawget(table, "unpack") or rawget(_G, "unpack")
local protect, storage_of = core.tape.protect, rows.storage_of

local parts = {}

local function pack(...)
  return { n = select("#", ...), ... }
end

---Whether a value is an array of that group, and has elements.
---@param members gpu.Members
---@param value any
---@return boolean
function parts.is_own(members, value)
  local storage = storage_of(value)
  return storage ~= nil and storage.members == members and value.count > 0
end

---Defines a rule that falls back unless the first argument is such an array and `try` gives a result.
---@param owner table
---@param keys string with spaces between them
---@param try fun(call: function, members: gpu.Members, array: gpu.Array, ...): any, ...
function parts.define(owner, keys, try)
  rules.define(owner, keys, function(call, members, ...)
    local results = parts.is_own(members, (...)) and pack(try(call, members, ...))
    if not results or results[1] == nil then
      return fallback(call, members, ...)
    end
    return unpack(results, 1, results.n)
  end)
end

---@param shape integer[]
---@param count integer
---@return integer[]
function parts.with_rows(shape, count)
  return { count, unpack(shape, 2) }
end

---Makes a call with no rows in some of its arguments, which checks the rest and tells the results' dtypes and shapes.
---@param call function
---@param members gpu.Members
---@param sliced gpu.Array[]
---@return gpu.Array[]? samples unless it fails
function parts.rehearse(call, members, sliced, ...)
  local arguments = pack(...)
  for index, argument in next, { ... } do
    for _, array in ipairs(sliced) do
      if rawequal(argument, array) then
        arguments[index] = core.allocate(members.device, array.dtype, parts.with_rows(array.shape, 0))
      end
    end
  end
  local results = { protect(rules.rehearse, call, "none", unpack(arguments, 1, arguments.n)) }
  return results[1] and { unpack(results, 2) } or nil
end

---An array of what the members have computed. A rank that has put an error by may not have, so its part is spoiled.
---@param partition gpu.Partition
---@param shape integer[]
---@param dtype gpu.DType
---@param lineage string
---@param made table<integer, gpu.Array> by member
---@return gpu.Array
function parts.assemble(partition, shape, dtype, lineage, made)
  local array = rows.build(partition, shape, dtype, lineage, function(member)
    if partition.members.failure ~= nil then
      error(partition.members.failure, 0)
    end
    return made[member]
  end)
  partition.members:raise_at_once()
  return array
end

---Calls `make` as each member that has rows.
---@param partition gpu.Partition
---@param make fun(member: integer, first: integer, stop: integer): any
---@return table<integer, any> made by member
function parts.each(partition, make)
  local made = {}
  partition.members:work(function(member)
    local first, stop = unpack(partition[member])
    made[member] = first < stop and make(member, first, stop) or nil
  end)
  partition.members:raise_at_once()
  return made
end

---The rule of a call in which each row of the results comes from the same row of some arguments. The members get all of
---any other array.
---@param call function
---@param members gpu.Members
---@param sliced gpu.Array[]
---@return gpu.Array? ... nothing if the call is wrong
function parts.by_rows(call, members, sliced, ...)
  local samples, arguments, is_sliced, whole = parts.rehearse(call, members, sliced, ...), pack(...), {}, {}
  if not samples then
    return nil
  end
  for _, array in ipairs(sliced) do
    is_sliced[array] = true
  end
  for index = 1, arguments.n do
    whole[#whole + 1] = storage_of(arguments[index]) and not is_sliced[arguments[index]] and arguments[index] or nil
  end
  local count, lineage = #sliced[1], rows.lineage(members, rules.names[call] or "", ...)
  local partition = rows.partition(members, parts.with_rows(samples[1].shape, count), sliced, whole)
  rows.fetch(partition, sliced, whole)
  local lists = parts.each(partition, function(member, first, stop)
    local own = {}
    for index = 1, arguments.n do
      local argument = arguments[index]
      own[index] = is_sliced[argument] and rows.slice(argument, member, first, stop)
        or storage_of(argument) and rows.slice(argument, member)
        or argument
    end
    return { call(unpack(own, 1, arguments.n)) }
  end)
  for index, sample in ipairs(samples) do
    local made = {}
    for member, list in next, lists do
      made[member] = list[index]
    end
    local shape = parts.with_rows(sample.shape, count)
    samples[index] = parts.assemble(partition, shape, sample.dtype, members:lineage(lineage, index), made)
  end
  return unpack(samples)
end

---The dimension along which an array's memory is cut. It is the first, except in a view such as a transpose.
---@param array gpu.Array
---@return integer
function parts.cut_dimension(array)
  local layout, cut, longest = rows.layout(array), 1, 0
  for dim, size in ipairs(layout.storage.is_small and {} or layout.shape) do
    if size > 1 and abs(layout.strides[dim]) > longest then
      cut, longest = dim, abs(layout.strides[dim])
    end
  end
  return cut
end

---@param array gpu.Array of a group
---@param dim integer
---@return gpu.Array view in which that dimension has changed places with the first
function parts.turned(array, dim)
  return dim == 1 and array or rules.within(array.transpose, array, 1, dim)
end

---@param partition gpu.Partition
---@return integer[] members that have rows
function parts.holders(partition)
  local list = {}
  for member, own in ipairs(partition) do
    list[#list + 1] = own[1] < own[2] and member or nil
  end
  return list
end

---@param partition gpu.Partition of the kind "cut"
---@param row integer from 1
---@return integer member
function parts.owner_of(partition, row)
  local low, high = 1, #partition
  while low < high do
    local middle = floor((low + high) / 2)
    if partition[middle][2] < row then
      low = middle + 1
    else
      high = middle
    end
  end
  return low
end

---The values of the members that have rows, in order, on every rank.
---@param partition gpu.Partition
---@param action string
---@param lineage string
---@param value_of fun(member: integer, first: integer, stop: integer): any
---@return any[]
function parts.share(partition, action, lineage, value_of)
  local values = partition.members:share(action, lineage, function(member)
    local first, stop = unpack(partition[member])
    return first < stop and value_of(member, first, stop)
  end)
  local list = parts.holders(partition)
  for place, member in ipairs(list) do
    list[place] = values[member]
  end
  return list
end

---Partial results of one shape, one on each member that has rows of a partition.
---@class gpu.Partials
---@field action string what they are for
---@field lineage string
---@field from gpu.Partition
---@field shape integer[]

---Sends each member of a partition its rows of all the partial results.
---@param partials gpu.Partials
---@param to gpu.Partition
---@param dtype gpu.DType
---@param made table<integer, gpu.Array> by member
---@return table<integer, gpu.Array> stacks by member: matrices with a row from each partial result
function parts.stack(partials, to, dtype, made)
  local members, senders, width, moves, stacks = to.members, parts.holders(partials.from), 1, {}, {}
  for dim = 2, #partials.shape do
    width = width * partials.shape[dim]
  end
  for _, receiver in ipairs(parts.holders(to)) do
    local first, stop = to[receiver][1] * width, to[receiver][2] * width
    for place, sender in ipairs(senders) do
      local move = { from = sender, to = receiver, shape = { stop - first }, dtype = dtype }
      function move.take()
        return made[sender]:reshape(-1)[{ { first + 1, stop } }]
      end
      function move.give(_, piece)
        stacks[receiver] = stacks[receiver] or core.empty({ #senders, stop - first }, dtype)
        stacks[receiver][place] = piece
        piece:free()
      end
      moves[#moves + 1] = (members.devices[sender] or members.devices[receiver]) and move or nil
    end
  end
  members:start(partials.action, partials.lineage, moves)()
  return stacks
end

---Reduces partial results to one array.
---@param partials gpu.Partials
---@param made table<integer, gpu.Array> by member
---@param carried gpu.DType of those
---@param method "sum"|"prod"|"min"|"max"|"any"|"all"
---@param dtype gpu.DType of the result
---@return gpu.Array
function parts.combine(partials, made, carried, method, dtype)
  local to = rows.partition(partials.from.members, partials.shape, {})
  local stacks = parts.stack(partials, to, carried, made)
  local totals = parts.each(to, function(member)
    return core.convert(core.array_methods[method](stacks[member], 1), dtype):eval()
  end)
  return parts.assemble(to, partials.shape, dtype, partials.lineage, totals)
end

---Runs a function that reads a call's arguments, and raises if they are wrong.
---@param read function
---@return any result nil if they are
function parts.try(read, ...)
  local mode = core.tape.set_mode(tape.is_open and "launching" or "off")
  local ok, result = protect(read, ...)
  core.tape.set_mode(mode)
  return ok and result or nil
end

return parts
