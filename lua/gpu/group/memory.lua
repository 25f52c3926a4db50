-- The rules that make arrays, view them, read and write them, and compute with them element by element.
local Needs = require("gpu.group.needs")
local core = require("gpu.core")
local fallback = require("gpu.group.fallback")
local rows = require("gpu.group.rows")
local rules = require("gpu.group.rules")
local tape = require("gpu.grad.tape")

local abs, concat, floor, ipairs, select, type = math.abs, table.concat, math.floor, ipairs, select, type
local unpack = rawget(table, "unpack") or rawget(_G, "unpack")
local define, rehearse, storage_of = rules.define, rules.rehearse, rows.storage_of
local groups, primitives, methods, operators = core.groups, core.tape, core.array_methods, core.array_metatable

local memory = {}

-- Expressions

---Whether an operand has the rows of a result, and is not stretched over them.
---@param operand gpu.Array
---@param shape integer[]
---@return boolean
local function has_rows(operand, shape)
  return #operand.shape == #shape and #operand == shape[1]
end

---Applies a function to the members' rows of some operands, which broadcast to the shape of a sample.
---@param members gpu.Members
---@param sample gpu.Array an expression, which is dropped
---@param name string
---@param apply fun(shape: integer[], ...): gpu.Array gets the shape of its result, and then the operands
---@param ... any
---@return gpu.Array
function memory.map_rows(members, sample, name, apply, ...)
  local shape, dtype, operands, sliced, whole = sample.shape, sample.dtype, { ... }, {}, {}
  local count = select("#", ...)
  sample:free()
  for index = 1, count do
    if storage_of(operands[index]) then
      table.insert(has_rows(operands[index], shape) and sliced or whole, operands[index])
    end
  end
  local partition = rows.partition(members, shape, sliced, whole)
  rows.fetch(partition, sliced, whole)
  local result = rows.build(partition, shape, dtype, rows.lineage(members, name, ...), function(member, first, stop)
    local own = {}
    for index = 1, count do
      local operand = operands[index]
      own[index] = storage_of(operand)
          and (has_rows(operand, shape) and rows.slice(operand, member, first, stop) or rows.slice(operand, member))
        or operand
    end
    return apply({ stop - first, unpack(shape, 2) }, unpack(own, 1, count))
  end)
  members:raise_at_once()
  return result
end

---A table as large as the result takes its dtype from all its rows, so it cannot be cut.
---@type gpu.GroupRule
local function elementwise(call, members, ...)
  local samples = { rehearse(call, "none", ...) }
  for _, operand in next, { ... } do
    if type(operand) == "table" and #operand > 1 and rows.rank_of_table(operand) == #samples[1].shape then
      return fallback(call, members, ...)
    end
  end
  for index, sample in ipairs(samples) do
    samples[index] = memory.map_rows(members, sample, (rules.names[call] or "") .. index, function(_, ...)
      return (select(index, call(...)))
    end, ...)
  end
  return unpack(samples)
end

define(operators, "__add __sub __mul __div __idiv __mod __pow __unm __band __bor __bxor __bnot __shl __shr", elementwise)
define(methods, "abs sqrt exp log log2 log10 log1p expm1 erf pow fmod ldexp modf frexp deg rad", elementwise)
define(methods, "sin cos tan asin acos atan atan2 sinh cosh tanh floor ceil round trunc sign", elementwise)
define(methods, "saturate_uint8 clamp minimum maximum isnan isinf isfinite", elementwise)
define(methods, "lt le gt ge eq ne logical_and logical_or logical_not", elementwise)
define(core, "where convert", function(call, members, ...)
  -- A conversion to an array's own dtype gives the array itself.
  local array, dtype = ...
  return call == core.convert and array.dtype == dtype and array or elementwise(call, members, ...)
end)
define(core, "erf log1p expm1 sign isnan isinf isfinite", rules.enter)

define(methods, "broadcast_to", function(call, members, array, ...)
  return memory.map_rows(members, rehearse(call, "none", array, ...), "broadcast_to", function(shape, own)
    return own:broadcast_to(shape)
  end, array)
end)

---@param members gpu.Members
---@param array gpu.Array
---@param dtype gpu.DType
---@param copy fun(own: gpu.Array): gpu.Array
---@return gpu.Array
function memory.copy(members, array, dtype, copy)
  return memory.map_rows(members, core.allocate(members.device, dtype, array.shape), dtype, function(_, own)
    return copy(own)
  end, array)
end

define(methods, "clone astype", function(call, members, array, ...)
  local dtype = call == methods.clone and array.dtype or ...
  -- An array with no elements is checked like any other, and needs no kernel.
  dtype = rehearse(call, "none", core.allocate(members.device, array.dtype, { 0 }), ...).dtype or dtype
  return memory.copy(members, array, dtype, function(own)
    return own:astype(dtype)
  end)
end)

define(methods, "eval", function(call, members, array, ...)
  rehearse(call, "none", array, ...)
  members:work(function(member)
    groups.set_origin(#array > 0 and floor(storage_of(array).held[member][1] * #array / math.max(array.count, 1)) or 0)
    storage_of(array):part(member):eval()
  end)
  members:raise_at_once()
  return array
end)

-- Making

---@param storage gpu.Storage
---@param value any
local function fill_all(storage, value)
  storage:renew()
  storage.members:work(function(member)
    storage:part(member):fill(value)
  end, { storage })
  for member, held in ipairs(storage.held) do
    storage.fresh[member] = held
  end
end

define(core, "empty allocate zeros ones full", function(call, members, ...)
  local array = rehearse(call, "none", ...)
  local value = call == core.full and select(2, ...) or call == core.ones
  local lineage = rows.lineage(members, rules.names[call] or "", array.dtype, value)
  local storage = rows.attach(array, rows.partition(members, array.shape, {}), lineage)
  if call == core.empty or call == core.allocate then
    storage:renew()
  else
    fill_all(storage, (call == core.full or array.dtype == "bool") and value or array.dtype ~= "bool" and (value and 1 or 0))
  end
  members:raise_at_once()
  return array
end)

---@param members gpu.Members
---@param sample gpu.Array
---@param source table|string
---@param upload fun(first: integer, stop: integer): gpu.Array
---@return gpu.Array
local function uploaded(members, sample, source, upload)
  local shape, dtype = sample.shape, sample.dtype
  sample:free()
  local lineage = rows.lineage(members, source, dtype)
  local array = rows.build(rows.partition(members, shape, {}), shape, dtype, lineage, function(_, first, stop)
    return upload(first, stop)
  end)
  members:raise_at_once()
  return array
end

define(core, "frombytes", function(call, members, bytes, ...)
  local sample = rehearse(call, "none", bytes, ...)
  local shape, dtype = sample.shape, sample.dtype
  return uploaded(members, sample, bytes, function(first, stop)
    local row = floor(#bytes / shape[1])
    return call(bytes:sub(first * row + 1, stop * row), { stop - first, unpack(shape, 2) }, dtype)
  end)
end)

---@param array gpu.Array
---@param device gpu.Device
---@return gpu.Array
local function move(array, device)
  local from, to = storage_of(array), rules.groups[device]
  if from and from.members == to then
    return memory.copy(to, array, array.dtype, methods.clone)
  end
  local whole = from and rows.gather(array, "gather") or array
  return to and rows.scatter(to, whole, rows.lineage(to, array)) or whole.device == device and whole or whole:to(device)
end

define(methods, "to", function(call, members, array, ...)
  return move(array, rehearse(call, "none", core.allocate(members.device, array.dtype, { 0 }), ...).device)
end)

define(core, "array", function(call, members, source, ...)
  if not core.is_array(source) then
    local sample = rehearse(call, "none", source, ...)
    local dtype = sample.dtype
    return uploaded(members, sample, source, function(first, stop)
      return call(rows.of_table(source, first, stop), dtype)
    end)
  end
  local sample = rehearse(call, "none", core.allocate(source.device, source.dtype, { 0 }), ...)
  local array = rules.within(core.empty, source.shape, { dtype = sample.dtype, device = sample.device })
  return rules.within(methods.assign, array, source)
end)

define(core, "operand", function(call, members, value, device, dtype)
  if type(value) == "table" then
    return rules.within(core.array, value, { device = device, dtype = dtype })
  end
  return rehearse(call, "none", value, device, dtype) and value or rules.pass(call, members, value, device, dtype)
end)

-- Views

---@type gpu.GroupRule
local function viewing(call, _, array, ...)
  local view = rehearse(call, "none", array, ...)
  return view and groups.attach(view, storage_of(array))
end

define(methods, "transpose permute squeeze unsqueeze diagonal", viewing)

define(methods, "reshape", function(call, members, array, ...)
  local is_view, view = primitives.protect(rehearse, call, "none", array, ...)
  if is_view and not primitives.owns_memory(view) then
    return groups.attach(view, storage_of(array))
  end
  local shape = rehearse(call, "none", core.allocate(members.device, array.dtype, array.shape), ...).shape
  return core.set_shape(memory.copy(members, array, array.dtype, methods.clone), shape)
end)

---@param array gpu.Array
local function free(call, _, array, ...)
  local storage, is_owner = storage_of(array), primitives.owns_memory(array)
  rehearse(call, "none", array, ...)
  if is_owner then
    storage:free()
  end
end

define(methods, "free", free)
define(operators, "__close", free)

define(methods, "buffer", function(call)
  rules.refuse(call, "its arrays lie in several buffers, so move one with a:to(device)")
end)

-- Reading

---@param array gpu.Array with one element
---@return any
local function read_element(array)
  local storage, position = storage_of(array), primitives.locate(array).offset
  local members, owner = storage.members, 1
  while storage.cuts[owner] <= position do
    owner = owner + 1
  end
  return members:share("a read", rows.lineage(members, array), function(member)
    return member == owner and storage:vector(member, position, position + 1)[1]
  end)[owner]
end

---The view of the one element that a key picks, if it does.
---@param array gpu.Array
---@param key any
---@return gpu.Array?
local function element_at(array, key)
  local shape, ranges = array.shape, {}
  for dimension, size in ipairs(shape) do
    local position = type(key) == "table" and key[dimension] or dimension == 1 and type(key) == "number" and key > 0 and key
    if type(position) ~= "number" or position % 1 ~= 0 or position == 0 or abs(position) > size then
      return nil
    end
    ranges[dimension] = { position, position }
  end
  return not (type(key) == "table" and #key > #shape) and viewing(operators.__index, nil, array, ranges) or nil
end

define(operators, "__index", function(call, members, array, key)
  if core.is_array(key) then
    return rules.enter(call, members, array, key)
  end
  local element = element_at(array, key)
  if element then
    return read_element(element)
  end
  return viewing(call, members, array, key)
end)

define(core, "take", function(_, members, array)
  local value = read_element(array)
  free(methods.free, members, array)
  return value
end)

---@param call function `totable` or `tobytes`
---@param members gpu.Members
---@param array gpu.Array
---@return any[] pieces what the call gives for some rows each, in order
local function read_rows(call, members, array)
  local shape, dtype, pieces = array.shape, array.dtype, {}
  local partition = rows.partition(members, shape, { array })
  partition = partition.kind == "cut" and array.count > 0 and partition or rows.new_partition(members, shape[1], "alone")
  rows.fetch(partition, { array })
  local read = members:share("a read", rows.lineage(members, array), function(member)
    local first, stop = unpack(partition[member])
    local own = first < stop and rows.slice(array, member, first, stop)
    groups.set_origin(first)
    return own and (members.link and not tape.mark(own) and methods.tobytes or call)(own)
  end)
  for member, own in ipairs(partition) do
    local piece = read[member]
    if piece and members.link and call == methods.totable then
      local options = { dtype = dtype, device = members.devices[members.link.rank] }
      local arrived = core.frombytes(piece, { own[2] - own[1], unpack(shape, 2) }, options)
      piece = arrived:totable()
      arrived:free()
    end
    pieces[#pieces + 1] = piece or nil
  end
  return pieces
end

define(methods, "totable tobytes", function(call, members, array, ...)
  rehearse(call, "none", core.allocate(members.device, array.dtype, { 0 }), ...)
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

-- Writing

---@param target gpu.Array
---@param source any a scalar, or an array of the group that broadcasts to the target
local function write_rows(target, source)
  local layout, from = rows.layout(target), storage_of(source)
  local storage, members = layout.storage, layout.storage.members
  local is_sliced, needs = from and has_rows(source, layout.shape), Needs.new(members)
  local partition = rows.partition_to_write(layout, target, from and { source })
  if from ~= storage then
    rows.renew_outs({ { layout = layout, is_out = true } })
  end
  rows.need(needs, layout.is_packed and partition.kind ~= "copied" and "rooms" or "reads", partition, target)
  rows.need(needs, "writes", partition, target)
  if from then
    rows.need(needs, "reads", partition, source, not is_sliced)
  end
  needs:fetch()
  storage.lineage = rows.lineage(members, target, source)
  members:work(function(member)
    local first, stop = unpack(partition[member])
    if first < stop then
      groups.set_origin(first)
      local own = from and (is_sliced and rows.slice(source, member, first, stop) or rows.slice(source, member))
      rows.slice(target, member, first, stop):assign(own or source)
    end
  end, { storage })
  if partition.kind ~= "copied" then
    needs:write_back()
  end
end

---@param target gpu.Array
---@param source gpu.Array
---@return boolean
local function can_assign(target, source)
  local is_alike = source.device == target.device and (source.dtype == "bool") == (target.dtype == "bool")
  return is_alike and primitives.protect(rehearse, methods.broadcast_to, "none", source, target.shape)
end

---@type gpu.GroupRule
local function assign(call, members, target, source, ...)
  local is_table = type(source) == "table" and call == methods.assign
  source = is_table and rules.within(core.array, source, { dtype = target.dtype, device = target.device }) or source
  if not core.is_array(source) then
    rehearse(call, "none", core.allocate(members.device, target.dtype, { 1 }), source, ...)
  elseif call == methods.fill or (...) ~= nil or not can_assign(target, source) then
    return rehearse(call, "none", target, source, ...)
  end
  if not core.is_array(source) and primitives.locate(target).is_whole then
    fill_all(storage_of(target), source)
    storage_of(target).lineage = rows.lineage(members, target.dtype, target.count, source)
  else
    write_rows(target, source)
  end
  members:raise_at_once()
  return target
end

define(methods, "assign fill", assign)

define(operators, "__newindex", function(call, members, array, key, source)
  if core.is_array(key) then
    return rules.enter(call, members, array, key, source)
  end
  local element = element_at(array, key)
  local target = element or type(key) ~= "string" and viewing(operators.__index, members, array, key)
  if not target or element and (type(source) == "table" or core.is_array(source)) then
    return rehearse(call, "none", array, key, source)
  end
  assign(methods.assign, members, target, source)
end)

return memory
