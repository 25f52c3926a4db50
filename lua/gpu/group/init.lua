-- Groups: several devices, in one process or in the ranks of an MPI job, that a script uses as one. docs/clusters.md is
-- the manual. This file is only loaded by gpu.group, and from then on sees each call of the module.
--
--     members.lua    who is in the group, and what passes between them
--     storage.lua    an array's memory, cut among the members, with their halos
--     needs.lua      the moves that bring each member what an operation needs
--     rows.lua       an array by its rows, which is what the rules are written over
--     journal.lua    the bookkeeping from which a checkpoint runs again
--     rules.lua      the table of rules; launches, memory, gradients and algorithms fill it, and fallback has the rest
local core = require("gpu.core")
local devices = require("gpu.group.devices")
local fallback = require("gpu.group.fallback")
local gradients = require("gpu.group.gradients")
local interpret = require("gpu.group.interpret")
local record = require("gpu.grad.record")
local rows = require("gpu.group.rows")
local rules = require("gpu.group.rules")
local tape = require("gpu.grad.tape")
local trees = require("gpu.grad.trees")

require("gpu.group.algorithms")
require("gpu.group.files")
require("gpu.group.launches")
require("gpu.group.memory")
require("gpu.group.prepare")

local getmetatable, next, rawget, select, type = getmetatable, next, rawget, select, type
local groups, set_tape_mode, is_array = core.groups, core.tape.set_mode, core.is_array
local define, storage_of = rules.define, rows.storage_of

local DEVICES

---@param value any
---@param depth integer how many tables it may still be inside
---@return gpu.Members|false|nil members false for another device
local function group_in(value, depth)
  if type(value) == "userdata" then
    local storage = storage_of(value)
    if storage or is_array(value) or getmetatable(value) == DEVICES then
      return storage and storage.members or rules.groups[value] or false
    end
    value = rows.is_records(value) and core.unwrap_records(value)
    for _, field in next, value or {} do
      local found = group_in(field, 8)
      if found ~= nil then
        return found
      end
    end
  elseif type(value) == "table" and depth > 0 then
    local device = rawget(value, "device")
    if device ~= nil then
      return rules.groups[device] or false
    end
    for key, field in next, value do
      local found = group_in(field, depth - 1)
      if found ~= nil or type(key) == "number" then
        return found
      end
    end
  end
  return type(value) == "string" and rules.groups[value] or nil
end

---The group that a call's arguments lead to, or else the current one.
---@return gpu.Members|false|nil members false if they only lead to other devices
local function group_of(...)
  local members
  for index = 1, select("#", ...) do
    local found = group_in((select(index, ...)), 2)
    if found then
      return found
    end
    if found == false then
      members = false
    end
  end
  if members == nil then
    local current = groups.swap_current(nil)
    groups.swap_current(current)
    return rules.groups[current]
  end
  return members
end

---@param call function
function core.hooks.group(call, ...)
  local mode = set_tape_mode("off")
  local members = group_of(...)
  set_tape_mode(mode)
  local special = record.differentiated[call] and gradients.differentiate or record.wrapped[call] and gradients.wrapped
  local rule = special or (members or rules.sees_all[call]) and rules.of[call]
  if rule then
    return rule(call, members --[[@as gpu.Members]], ...)
  end
  return (members and fallback or rules.pass)(call, members --[[@as gpu.Members]], ...)
end

local NEEDS_NO_ELEMENTS = "is_array inspect storage overlaps describe fail check_options check_function check_integer "
  .. "wrap_records unwrap_records records_shape aggregate_id aggregate_keys set_shape shorten broadcast capacity "
  .. "default_float default_dtype device devices use seed clock auto_collect kernel cfunction translate is_sparse "
  .. "profile_start profile_finish profile_text time_text short_text call_script public"

define(core, NEEDS_NO_ELEMENTS, rules.pass)
define(core.array_metatable, "__len __lt __le", rules.pass)
define(core.array_metatable, "__tostring", rules.enter)
define(core.records_metatable, "__index __newindex", rules.pass)
define(core, "atomic_add atomic_min atomic_max atomic_exchange atomic_cas private", rules.enter)
define(core.hooks, "atomic_add atomic_min atomic_max atomic_exchange atomic_cas", rules.enter)
define(core.wrap_records({}, { 0 }), "totable free", rules.enter)

---@param gpu table the module
---@return fun(which: any, options: any): gpu.Device
return function(gpu)
  define(gpu, "eye rand randn concat stack", rules.enter)
  -- The tape's own rules take the numbers apart, and they need the whole array on one device.
  define(gpu, "range linspace records", function(call, members, ...)
    local is_tracked = tape.is_open and trees.find({ ... }, tape.is_number_object)
    return (is_tracked and fallback or rules.enter)(call, members, ...)
  end)
  define(gpu, "group", function(call, _, ...)
    return call(...)
  end, true)
  gradients.define(gpu)
  interpret({ core.hooks.group, devices })
  return function(which, options)
    local device = devices.new(which, options)
    DEVICES = getmetatable(device)
    groups.set_mode("on")
    return device
  end
end
