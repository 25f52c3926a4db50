-- A group's arrays by their rows: how work on them is shared out, and each member's rows as an ordinary array.
--
-- An operation on the parts picks a partition, fetches what the members lack, and builds its result:
--
--     local partition = rows.partition(members, a.shape, { a })
--     rows.fetch(partition, { a })
--     return rows.build(partition, a.shape, a.dtype, rows.lineage(members, "double", a), function(member, first, stop)
--       return 2 * rows.slice(a, member, first, stop)
--     end)
--
-- Rows count from 0, and go from `first` up to but without `stop`. The callbacks run as a member, and must not touch
-- the group's arrays in any other way.
local Needs = require("gpu.group.needs")
local Storage = require("gpu.group.storage")
local blame = require("gpu.blame")
local core = require("gpu.core")
local is_same_shape = require("gpu.algorithms.plan").is_same_shape
local rules = require("gpu.group.rules")
local tape = require("gpu.grad.tape")

local ceil, floor, ipairs, max, min, select, type = math.ceil, math.floor, ipairs, math.max, math.min, select, type
local unpack = rawget(table, "unpack") or rawget(_G, "unpack")
local groups, primitives = core.groups, core.tape

local rows = {}

---@param value any
---@return gpu.Storage storage or nil, unless it is a live array of a group
function rows.storage_of(value)
  return groups.attached(value)
end

---@param members gpu.Members
---@param ... any Arrays of the group count by their own lineages, and tracked numbers by their values.
---@return string
function rows.lineage(members, ...)
  if not members.link then
    return ""
  end
  local values = { ... }
  for index = 1, select("#", ...) do
    local storage = groups.attached(values[index])
    local place = storage and primitives.locate(values[index])
    values[index] = place and groups.digest(storage.lineage, place.offset, place.shape, place.strides)
      or tape.plain(values[index])
  end
  return groups.digest(values)
end

-- Layouts

---Where an array's rows lie in its storage.
---@class gpu.RowLayout : gpu.Place
---@field storage gpu.Storage
---@field low integer the position of the first element in memory of row 0
---@field width integer from there to the end of its last; 0 if it has none
---@field is_packed boolean the array leaves no gaps

---@param array gpu.Array
---@return gpu.RowLayout
function rows.layout(array)
  local layout = primitives.locate(array) --[[@as gpu.RowLayout]]
  local shape, strides, low, high, size = layout.shape, layout.strides, 0, 0, 1
  layout.is_packed = true
  for dimension = #shape, 1, -1 do
    local reach = (shape[dimension] - 1) * strides[dimension]
    layout.is_packed = layout.is_packed and (shape[dimension] == 1 or strides[dimension] == size)
    if dimension > 1 then
      low, high, size = low + min(reach, 0), high + max(reach, 0), size * shape[dimension]
    end
  end
  layout.storage = groups.attached(array) or blame.fail("internal error in lua-gpu: an array of a group has no parts")
  layout.low, layout.width = layout.offset + low, size > 0 and high - low + 1 or 0
  return layout
end

---@param layout gpu.RowLayout
---@param first integer
---@param stop integer
---@return integer first of the elements that these rows lie among
---@return integer stop
function rows.stretch(layout, first, stop)
  if first >= stop or layout.width == 0 then
    return 0, 0
  end
  local a, b = first * layout.strides[1], (stop - 1) * layout.strides[1]
  return layout.low + min(a, b), layout.low + max(a, b) + layout.width
end

-- Partitions

---Which rows each member takes.
---@class gpu.Partition
---@field members gpu.Members
---@field kind "cut"|"copied"|"alone" each takes some rows, each takes all, or only the first takes any
---@field cuts integer[] from 0; member k owns the rows of a result from `cuts[k - 1]` to `cuts[k]`
---@field [integer] gpu.Stretch

---@param members gpu.Members
---@param count integer
---@return integer[]
local function even_cuts(members, count)
  local cuts, share, extra = {}, floor(count / members.size), count % members.size
  for member = 0, members.size do
    cuts[member] = member * share + min(member, extra)
  end
  return cuts
end

---@param members gpu.Members
---@param count integer
---@param kind "cut"|"copied"|"alone"
---@param cuts? integer[] Default: even ones
---@return gpu.Partition
function rows.new_partition(members, count, kind, cuts)
  local partition = { members = members, kind = kind, cuts = cuts or even_cuts(members, count) }
  for member = 1, members.size do
    partition[member] = kind == "cut" and { partition.cuts[member - 1], partition.cuts[member] }
      or { 0, (kind == "copied" or member == 1) and count or 0 }
  end
  return partition
end

---The cuts that leave each row with the member that owns its start, if the rows follow each other in memory.
---@param layout gpu.RowLayout
---@return integer[]?
local function natural_cuts(layout)
  local count, stride, cuts = layout.shape[1], layout.strides[1], {}
  stride = count == 1 and layout.width or stride
  if layout.width == 0 or stride < layout.width then
    return nil
  end
  for member = 0, layout.storage.members.size do
    cuts[member] = max(0, min(count, ceil((layout.storage.cuts[member] - layout.low) / stride)))
  end
  return cuts
end

---Shares out so many rows, as the first large array that has that many lies. Work that is all small is copied.
---@param members gpu.Members
---@param shape integer[] of the work
---@param arrays gpu.Array[] whose rows it goes along
---@param others? gpu.Array[] that it uses in other ways
---@return gpu.Partition
function rows.partition(members, shape, arrays, others)
  local count = 1
  for _, size in ipairs(shape) do
    count = count * size
  end
  local is_small = count < members.copy_below
  for _, array in ipairs(arrays) do
    local layout = not groups.attached(array).is_small and rows.layout(array)
    local cuts = layout and layout.shape[1] == shape[1] and natural_cuts(layout)
    if cuts then
      return rows.new_partition(members, shape[1], "cut", cuts)
    end
    is_small = is_small and not layout
  end
  for _, array in ipairs(others or {}) do
    is_small = is_small and groups.attached(array).is_small
  end
  return rows.new_partition(members, shape[1], is_small and "copied" or "cut")
end

---Where rows have the elements of others between theirs, as in a transposed view, one member writes them all.
---@param layout gpu.RowLayout of the target
---@param target gpu.Array
---@param sources? gpu.Array[]
---@return gpu.Partition
function rows.partition_to_write(layout, target, sources)
  local members = layout.storage.members
  local partition, cuts = rows.partition(members, layout.shape, { target }, sources), natural_cuts(layout)
  if partition.kind == "copied" then
    return partition
  end
  local are_apart = cuts or -layout.strides[1] >= layout.width
  return rows.new_partition(members, layout.shape[1], are_apart and "cut" or "alone", cuts)
end

---After a failure, an array that is about to be overwritten gets new parts, since the old may be spoiled.
---@param arrays {layout: gpu.RowLayout, is_out: boolean?}[] all that the operation uses
function rows.renew_outs(arrays)
  for _, out in ipairs(arrays) do
    local storage = out.layout.storage
    local is_due = out.is_out and out.layout.is_whole and storage.failures ~= storage.members.failures
    for _, other in ipairs(is_due and arrays or {}) do
      is_due = is_due and (other == out or other.layout.storage ~= storage)
    end
    if is_due then
      storage:renew()
      storage.is_blank = true
    end
  end
end

-- Reading

---Adds what the members use of an array: their rows of it, or all of it if they have any.
---@param needs gpu.Needs
---@param kind "reads"|"rooms"|"writes"
---@param partition gpu.Partition
---@param array gpu.Array
---@param is_whole? boolean
function rows.need(needs, kind, partition, array, is_whole)
  local layout = rows.layout(array)
  for member, own in ipairs(partition) do
    local stop = is_whole and own[1] < own[2] and layout.shape[1] or is_whole and 0 or own[2]
    needs:add(layout.storage, kind, member, rows.stretch(layout, is_whole and 0 or own[1], stop))
  end
end

---@param partition gpu.Partition
---@param sliced gpu.Array[] of which each member gets its rows
---@param whole? gpu.Array[] of which each member that has rows gets all
function rows.fetch(partition, sliced, whole)
  local needs = Needs.new(partition.members)
  for _, array in ipairs(sliced) do
    rows.need(needs, "reads", partition, array)
  end
  for _, array in ipairs(whole or {}) do
    rows.need(needs, "reads", partition, array, true)
  end
  needs:fetch()
end

---A view of some rows, which the member holds.
---@param layout gpu.RowLayout
---@param member integer
---@param first integer
---@param stop integer
---@return gpu.Array
function rows.view(layout, member, first, stop)
  local storage, shape = layout.storage, { stop - first, unpack(layout.shape, 2) }
  local low, high = rows.stretch(layout, first, stop)
  if low == high then
    return core.allocate(storage.members.devices[member], storage.dtype, shape)
  end
  local shift = storage:shift_into(storage.held[member], low, high)
    or blame.fail("internal error in lua-gpu, please report it: a member lacks its rows")
  return storage:view(member, layout.offset + first * layout.strides[1] + shift, shape, layout.strides)
end

---The same, or else the member's part itself, which so may stay lazy. It must not be freed or reshaped in place.
---@param array gpu.Array
---@param member integer
---@param first? integer Default: all of the array
---@param stop? integer
---@return gpu.Array
function rows.slice(array, member, first, stop)
  local layout = rows.layout(array)
  first, stop = first or 0, stop or layout.shape[1]
  local low, high = rows.stretch(layout, first, stop)
  local held = layout.storage.held[member]
  local part = low < high and low == held[1] and high == held[2] and layout.is_packed and layout.storage:part(member)
  return part and is_same_shape(part.shape, { stop - first, unpack(layout.shape, 2) }) and part
    or rows.view(layout, member, first, stop)
end

---Whether an operand has the rows of a result, and is not stretched over them.
---@param operand gpu.Array
---@param shape integer[]
---@return boolean
function rows.go_along(operand, shape)
  return #operand.shape == #shape and #operand == shape[1]
end

---What some rows of a result take from an operand that broadcasts to its shape.
---@param operand gpu.Array
---@param shape integer[]
---@param member integer
---@param first integer
---@param stop integer
---@return gpu.Array
function rows.operand(operand, shape, member, first, stop)
  return rows.go_along(operand, shape) and rows.slice(operand, member, first, stop) or rows.slice(operand, member)
end

---An array with no elements, on which a call checks its other arguments and needs no kernel.
---@param array gpu.Array
---@return gpu.Array
function rows.empty_like(array)
  return core.allocate(array.device, array.dtype, { 0 })
end

---@param list table of numbers, which a call has taken already
---@return integer
function rows.rank_of_table(list)
  return type(rawget(list, 1)) == "table" and 1 + rows.rank_of_table(rawget(list, 1)) or 1
end

---@param list table
---@param first integer
---@param stop integer
---@return table
function rows.of_table(list, first, stop)
  if first == 0 and stop == #list then
    return list
  end
  local some = {}
  for index = first + 1, stop do
    some[index - first] = rawget(list, index)
  end
  return some
end

-- Making

---Gives a new array of the group its storage, with no parts yet.
---@param array gpu.Array
---@param partition gpu.Partition
---@param lineage string
---@return gpu.Storage
function rows.attach(array, partition, lineage)
  local cuts, width = {}, #array > 0 and floor(array.count / #array + 0.5) or 0
  for member = 0, partition.members.size do
    cuts[member] = partition.cuts[member] * width
  end
  local storage =
    Storage.new(partition.members, array.dtype, cuts, rows.lineage(partition.members, lineage, array.shape))
  if partition.kind == "copied" then
    storage:hold_all()
  end
  groups.attach(array, storage)
  return storage
end

---Takes a new array that a member has computed for its part of a storage.
---@param storage gpu.Storage
---@param member integer
---@param part gpu.Array
function rows.adopt(storage, member, part)
  local held = storage.held[member]
  if part.dtype ~= storage.dtype or part.count ~= held[2] - held[1] then
    blame.fail("internal error in lua-gpu: a part of %s %s does not fit", part.dtype, blame.shape_text(part.shape))
  end
  storage.parts[member] = (primitives.owns_memory(part) or primitives.locate(part).is_whole) and part or part:clone()
  -- A rule may have made it unseen, and a checkpoint would then take it for an input.
  if tape.is_open then
    rules.unrecorded(core.hooks.note_made, storage.parts[member])
  end
end

---An array whose rows the members compute. `make` is only called for those that have any elements.
---@param partition gpu.Partition of the kind "cut" or "copied"
---@param shape integer[]
---@param dtype gpu.DType
---@param lineage string
---@param make fun(member: integer, first: integer, stop: integer): gpu.Array gives a new array, which may be lazy
---@return gpu.Array
function rows.build(partition, shape, dtype, lineage, make)
  local members = partition.members
  local array = core.allocate(members.device, dtype, shape)
  local storage = rows.attach(array, partition, lineage)
  members:work(function(member)
    local held, own = storage.held[member], partition[member]
    storage.origins[member] = own[1]
    groups.set_origin(own[1])
    rows.adopt(storage, member, held[1] < held[2] and make(member, own[1], own[2]) or storage:allocate(member, held))
  end, { storage })
  return array
end

-- Moving

---@param array gpu.Array an ordinary one
---@param dimension integer
---@param stretch gpu.Stretch
---@return gpu.Array view
function rows.along(array, dimension, stretch)
  local ranges = {}
  for other, size in ipairs(array.shape) do
    ranges[other] = other == dimension and { stretch[1] + 1, stretch[2] } or { 1, size }
  end
  return array[ranges]
end

---An array as the members have it, each with a stretch of the dimension that is outermost in memory.
---@class gpu.Slabs
---@field dimension integer
---@field is_copied boolean any member can give all, and only the first has a stretch
---@field take fun(member: integer): gpu.Array is called as that member, if its stretch is not empty
---@field [integer] gpu.Stretch

---Unlike its rows, the slabs of a transposed or reversed view need not be fetched from afar.
---@param array gpu.Array
---@return gpu.Slabs
function rows.slabs(array)
  local layout, outer, longest = rows.layout(array), 1, 0
  local shape, strides, members = layout.shape, layout.strides, layout.storage.members
  for dimension = 1, array.count > 0 and not layout.storage.is_small and #shape or 0 do
    if shape[dimension] > 1 and math.abs(strides[dimension]) > longest then
      outer, longest = dimension, math.abs(strides[dimension])
    end
  end
  local count, is_reversed, turned = shape[outer], longest > 0 and strides[outer] < 0, array
  if outer > 1 or is_reversed then
    local offset = layout.offset - (is_reversed and (count - 1) * longest or 0)
    shape[outer], strides[outer] = shape[1], strides[1]
    shape[1], strides[1] = count, longest
    turned = primitives.view(array, { offset = offset, shape = shape, strides = strides })
    groups.attach(turned, layout.storage)
  end
  local partition = rows.partition(members, shape, { turned })
  local slabs = { dimension = outer, is_copied = partition.kind == "copied" }
  rows.fetch(partition, { turned })
  for member, own in ipairs(partition) do
    own = slabs.is_copied and member > 1 and { 0, 0 } or own
    slabs[member] = is_reversed and { count - own[2], count - own[1] } or own
  end
  function slabs.take(member)
    local slab = rows.slice(turned, member, unpack(partition[member]))
    slab = is_reversed and slab[{ { #slab, 1, -1 } }] or slab
    return outer > 1 and slab:transpose(1, outer) or slab
  end
  return slabs
end

---An ordinary array with the same elements, on the first local member. Under MPI each rank gets one.
---@param array gpu.Array
---@param action string what it is for
---@param is_for_first? boolean other ranks than the first get nothing
---@return gpu.Array
function rows.gather(array, action, is_for_first)
  local storage, slabs, moves = groups.attached(array), rows.slabs(array), {}
  ---@type gpu.Array
  local whole
  local members, gather = storage.members, { storage = storage }
  members:work_for(gather, is_for_first and 1 or members.locals[1], function(home)
    local device = members.devices[home]
    whole = slabs.is_copied and slabs.take(home):clone() or core.allocate(device, array.dtype, array.shape)
  end)
  for from, slab in ipairs(not slabs.is_copied and array.count > 0 and slabs or {}) do
    local shape = array.shape
    shape[slabs.dimension] = slab[2] - slab[1]
    local function take()
      return slabs.take(from)
    end
    local function give(_, piece)
      rows.along(whole, slabs.dimension, slab):assign(piece)
      piece:free()
    end
    for to = 1, members.link and not is_for_first and members.size or 1 do
      if slab[1] < slab[2] and (members.devices[from] or members.devices[to]) then
        local move = { from = from, to = to, shape = shape, dtype = array.dtype, take = take, give = give }
        moves[#moves + 1], move.gather = move, gather
      end
    end
  end
  local stamp = rows.lineage(members, array)
  members:start(action, stamp, moves)()
  members:agree(action, stamp)
  return whole
end

---An array of the group with the elements of an ordinary one, as member 1 has it. Other ranks give its shape and dtype.
---@param members gpu.Members
---@param whole gpu.Array
---@param lineage string
---@return gpu.Array
function rows.scatter(members, whole, lineage)
  local shape, dtype, moves = whole.shape, whole.dtype, {}
  local array = core.allocate(members.device, dtype, shape)
  local partition = rows.partition(members, shape, {})
  local storage = rows.attach(array, partition, lineage)
  for to, own in ipairs(partition) do
    moves[to] = {
      from = 1,
      to = to,
      shape = { own[2] - own[1], unpack(shape, 2) },
      dtype = dtype,
      target = storage,
      take = function()
        return whole[{ { own[1] + 1, own[2] } }]
      end,
      give = function(member, piece)
        rows.adopt(storage, member, piece)
      end,
    }
  end
  members:start("scatter", storage.lineage, moves)()
  return array
end

---@param value any
---@return boolean
function rows.is_records(value)
  return type(value) == "userdata" and getmetatable(value) == core.records_metatable
end

return rows
