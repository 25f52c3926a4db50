-- The rules by which calls work on a group, and the ways in which a rule makes calls of its own.
local core = require("gpu.core")
local tape = require("gpu.grad.tape")
local trees = require("gpu.grad.trees")

local error, select = error, select
local unpack = rawget(table, "unpack") or rawget(_G, "unpack")
local set_mode, set_tape_mode, protect = core.groups.set_mode, core.tape.set_mode, core.tape.protect

---A rule gets the function that was called, the group, and the arguments. No call that it makes comes back to a rule.
---@alias gpu.GroupRule fun(call: function, members: gpu.Members, ...): any, ...

local rules = {
  ---@type table<function, gpu.GroupRule>
  of = {},
  ---The functions whose rule is wanted even where no argument leads to a group. It then gets no `members`.
  ---@type table<function, boolean>
  sees_all = {},
  ---@type table<function, string>
  names = require("gpu.grad.record").names,
  ---By device, and by its id.
  ---@type table<any, gpu.Members>
  groups = {},
  ---@type gpu.Members[]
  all = {},
}

---@param owner table
---@param keys string with spaces between them
---@param rule gpu.GroupRule
---@param sees_all? boolean
function rules.define(owner, keys, rule, sees_all)
  for key in keys:gmatch("%S+") do
    local call = owner[key] or error("there is no function " .. key)
    rules.of[call], rules.sees_all[call] = rule, sees_all
  end
end

---@param ok boolean
local function leave(ok, ...)
  set_mode("off")
  if not ok then
    error((...), 0)
  end
  return ...
end

---Runs a function as the script would, so that its calls come to the rules.
---@param body function
function rules.within(body, ...)
  set_mode("on")
  return leave(protect(body, ...))
end

---The rule of a function that needs no element of the group's arrays.
---@param call function
---@param _ gpu.Members|false|nil
---@return any ...
function rules.pass(call, _, ...)
  set_mode("passing")
  return leave(protect(call, ...))
end

---Gives a rule to functions whose first argument is an array. It only gets the calls in which that is a live one of a
---group, and the group is then that array's.
---@param owner table
---@param keys string with spaces between them
---@param rule gpu.GroupRule
function rules.define_methods(owner, keys, rule)
  rules.define(owner, keys, function(call, members, ...)
    local storage = core.groups.attached((...))
    return (storage and rule or rules.pass)(call, storage and storage.members or members, ...)
  end)
end

---The rule of a function that is written over others that have rules. The tape only sees those, on the members.
---@type gpu.GroupRule
function rules.enter(call, members, ...)
  local mode = set_tape_mode("off")
  set_tape_mode(mode == "recording" and "entering" or mode)
  return rules.pass(call, members, ...)
end

---@param mode gpu.TapeMode
---@param ok boolean
local function end_rehearsal(mode, ok, ...)
  set_tape_mode(mode)
  core.groups.set_order("none")
  return leave(ok, ...)
end

---Makes a call on the group itself, which checks the arguments and gives results with no elements.
---@param call function
---@param order "none"|"survey"
function rules.rehearse(call, order, ...)
  local mode, arguments = set_tape_mode("off"), { ... }
  if tape.is_open then
    for index, argument in next, arguments do
      arguments[index] = trees.find(argument, tape.is_number_object) and trees.map(argument, tape.plain) or argument
    end
    set_tape_mode("guarding")
  end
  core.groups.set_order(order)
  return end_rehearsal(mode, protect(call, unpack(arguments, 1, select("#", ...))))
end

---Makes a call on a member that the tape must not see. A checkpoint still learns that its run has made the result.
---@param call function
---@return any
function rules.unrecorded(call, ...)
  local mode = set_tape_mode("off")
  local ok, result = protect(call, ...)
  core.hooks.note_made(ok and result)
  set_tape_mode(mode)
  if not ok then
    error(result, 0)
  end
  return result
end

---A member's value, untracked. A rule's calls are recorded, and so would be the copy that tape.constant makes.
---@param value any
---@return any
function rules.constant(value)
  return rules.unrecorded(tape.constant, value)
end

---@param call function
---@param advice string
function rules.refuse(call, advice)
  core.fail(("%s cannot work on a group; %s"):format(rules.names[call] or "this call", advice))
end

return rules
