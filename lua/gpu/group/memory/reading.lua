-- The rules that bring elements to the host. Under MPI every rank gets them.
local core = require("gpu.core")
local rows = require("gpu.group.rows")
local rules = require("gpu.group.rules")
local tape = require("gpu.grad.tape")
local views = require("gpu.group.memory.views")

local concat, ipairs = table.concat, ipairs
local unpack = rawget(table, "unpack") or rawget(_G, "unpack")
local define_methods, storage_of = rules.define_methods, rows.storage_of
local groups, primitives, methods = core.groups, core.tape, core.array_methods

---A failed launch spoils all of its array, as on one device, so after a failure each member tries its part.
---@param storage gpu.Storage
---@param member integer
local function try_part(storage, member)
  local first = storage.cuts[member - 1]
  if storage.failures ~= storage.members.failures and first < storage.cuts[member] then
    rules.unrecorded(methods.tobytes, storage:vector(member, first, first + 1))
  end
end

---@param array gpu.Array with one element
---@return any
local function read_element(array)
  local storage, position = storage_of(array), primitives.locate(array).offset
  local members, owner = storage.members, 1
  while storage.cuts[owner] <= position do
    owner = owner + 1
  end
  return members:share("a read", rows.lineage(members, array), function(member)
    try_part(storage, member)
    return member == owner and storage:vector(member, position, position + 1)[1]
  end)[owner]
end

define_methods(core.array_metatable, "__index", function(call, members, array, key)
  if core.is_array(key) then
    return rules.enter(call, members, array, key)
  end
  local element = views.element(array, key)
  if element then
    return read_element(element)
  end
  return views.slice(array, key)
end)

define_methods(core, "take", function(_, _, array)
  local value = read_element(array)
  rules.within(methods.free, array)
  return value
end)

---@param bytes string
---@param shape integer[]
---@param dtype gpu.DType
---@param device gpu.Device
---@return table
local function table_of(bytes, shape, dtype, device)
  local array = core.frombytes(bytes, shape, { dtype = dtype, device = device })
  local nest = array:totable()
  array:free()
  return nest
end

---@param call function `totable` or `tobytes`
---@param members gpu.Members
---@param array gpu.Array
---@return any[] pieces what the call gives for some rows each, in order
local function read_rows(call, members, array)
  local shape, link, pieces = array.shape, members.link, {}
  local partition = rows.partition(members, shape, { array })
  if partition.kind ~= "cut" or array.count == 0 then
    partition = rows.new_partition(members, shape[1], "alone")
  end
  rows.fetch(partition, { array })
  local read = members:share("a read", rows.lineage(members, array), function(member)
    local first, stop = unpack(partition[member])
    if first == stop then
      try_part(storage_of(array), member)
      return nil
    end
    local own = rows.slice(array, member, first, stop)
    groups.set_origin(first)
    -- The tape refuses to read what is tracked, and should name the script's own call.
    return (link and not tape.mark(own) and methods.tobytes or call)(own)
  end)
  for member, own in ipairs(partition) do
    local piece = read[member]
    if piece and link and call == methods.totable then
      piece = table_of(piece, { own[2] - own[1], unpack(shape, 2) }, array.dtype, members.devices[link.rank])
    end
    pieces[#pieces + 1] = piece
  end
  return pieces
end

define_methods(methods, "totable tobytes", function(call, members, array, ...)
  rules.rehearse(call, "none", rows.empty_like(array), ...)
  local pieces, list = read_rows(call, members, array), {}
  if call == methods.tobytes then
    return concat(pieces)
  end
  for _, piece in ipairs(pieces) do
    for index = 1, #piece do
      list[#list + 1] = piece[index]
    end
  end
  return list
end)
