-- The rule of gpu.prepare. What a member will launch depends on the rows that it then holds, so the call is only
-- checked, and its job is done from the start.
local core = require("gpu.core")
local rows = require("gpu.group.rows")
local rules = require("gpu.group.rules")

local methods, primitives = core.array_methods, core.tape

local IS_LAUNCH = { [core.kernel(function() end).launch] = true, [methods.map] = true }
for _, name in ipairs({ "each", "generate", "map", "run_on_gpu" }) do
  IS_LAUNCH[core[name]] = true
end

local Job = {}
local job_metatable = { __index = Job, __name = "gpu.job" }

function Job.ready()
  return true
end

function Job.wait() end

---The survey must not use up the random numbers of the call itself.
---@param launch function
---@return boolean is_on_group
local function check_launch(launch, ...)
  local random = primitives.swap_random(function()
    return 0
  end)
  local ok, survey = primitives.protect(rules.rehearse, launch, "survey", ...)
  primitives.swap_random(random)
  if not ok then
    error(survey, 0)
  end
  return survey ~= nil
end

---@param target any
---@param source any
---@return boolean is_on_group
local function check_assign(target, source)
  local is_on_group = rows.storage_of(target) or rows.storage_of(source)
  if is_on_group and core.is_array(target) and core.is_array(source) then
    rules.rehearse(methods.broadcast_to, "none", source, target.shape)
  elseif is_on_group then
    rules.rehearse(methods.assign, "none", target, source)
  end
  return is_on_group ~= nil
end

rules.define(core, "prepare", function(call, members, prepared, ...)
  local is_launch = IS_LAUNCH[prepared] and members ~= false
  if is_launch and check_launch(prepared, ...) or prepared == methods.assign and check_assign(...) then
    return setmetatable({}, job_metatable)
  end
  return rules.pass(call, members, prepared, ...)
end, true)
