-- The rules that assign to an array, to a view or to one element.
local Needs = require("gpu.group.needs")
local core = require("gpu.core")
local rows = require("gpu.group.rows")
local rules = require("gpu.group.rules")
local views = require("gpu.group.memory.views")

local ipairs, type = ipairs, type
local unpack = rawget(table, "unpack") or rawget(_G, "unpack")
local define_methods, rehearse, storage_of = rules.define_methods, rules.rehearse, rows.storage_of
local groups, primitives, methods = core.groups, core.tape, core.array_methods

---@param target gpu.Array
---@param source any a scalar, or an array of the group that broadcasts to the target
local function write_rows(target, source)
  local layout, from = rows.layout(target), storage_of(source)
  local storage, members = layout.storage, layout.storage.members
  local needs, partition = Needs.new(members), rows.partition_to_write(layout, target, from and { source })
  if from ~= storage then
    rows.renew_outs({ { layout = layout, is_out = true } })
  end
  rows.need(needs, layout.is_packed and partition.kind ~= "copied" and "rooms" or "reads", partition, target)
  rows.need(needs, "writes", partition, target)
  if from then
    rows.need(needs, "reads", partition, source, not rows.go_along(source, layout.shape))
  end
  needs:fetch()
  storage:note_write(rows.lineage(members, target, source))
  members:work(function(member)
    local first, stop = unpack(partition[member])
    if first < stop then
      groups.set_origin(first)
      local own = from and rows.operand(source, layout.shape, member, first, stop) or source
      rows.slice(target, member, first, stop):assign(own)
    end
  end, { storage })
  if partition.kind ~= "copied" then
    needs:write_back()
  end
end

---The source, less any first dimensions of size 1 that the target lacks; or nil if it cannot be assigned.
---@param source gpu.Array
---@param target gpu.Array
---@return gpu.Array?
local function fitted(source, target)
  if
    not storage_of(source)
    or source.device ~= target.device
    or (source.dtype == "bool") ~= (target.dtype == "bool")
  then
    return nil
  end
  local given, wanted = source.shape, target.shape
  local extra = #given - #wanted
  for dimension, size in ipairs(given) do
    if size ~= 1 and size ~= wanted[dimension - extra] then
      return nil
    end
  end
  return extra > 0 and rules.within(methods.reshape, source, { unpack(given, extra + 1) }) or source
end

---@param call function `assign` or `fill`
---@param members gpu.Members
---@param target gpu.Array
---@param source any
local function assign(call, members, target, source, ...)
  if type(source) == "table" and call == methods.assign then
    source = rules.within(core.array, source, { dtype = target.dtype, device = target.device })
  end
  if core.is_array(source) then
    local array = call == methods.assign and (...) == nil and fitted(source, target)
    if not array then
      -- This raises the error that one device would.
      return rehearse(call, "none", target, source, ...)
    end
    write_rows(target, array)
  else
    rehearse(call, "none", core.allocate(members.device, target.dtype, { 1 }), source, ...)
    if primitives.locate(target).is_whole then
      storage_of(target):note_write(rows.lineage(members, target.dtype, target.count, source))
      storage_of(target):fill(source)
    else
      write_rows(target, source)
    end
  end
  members:raise_at_once()
  return target
end

define_methods(methods, "assign fill", assign)

define_methods(core.array_metatable, "__newindex", function(call, members, array, key, source)
  if core.is_array(key) then
    return rules.enter(call, members, array, key, source)
  end
  local element = views.element(array, key)
  local target = element or type(key) ~= "string" and views.slice(array, key)
  if not target or element and (type(source) == "table" or core.is_array(source)) then
    return rehearse(call, "none", array, key, source)
  end
  assign(methods.assign, members, target, source)
end)
