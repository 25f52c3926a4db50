-- Sees each call of the module while gpu.grad records, and finds its rule. A call with no tracked argument needs none.
local blame = require("gpu.blame")
local core = require("gpu.core")
local tape = require("gpu.grad.tape")
local trees = require("gpu.grad.trees")

local error, next, pcall, select, type = error, next, pcall, select, type
local set_mode = core.tape.set_mode

local WEAK_KEYS = { __mode = "k" }

---A rule gets the function that was called, and then its arguments. Nothing that it calls is recorded.
---@alias gpu.Rule fun(call: function, ...): any, ...

local record = {
  ---@type table<function, gpu.Rule>
  rules = setmetatable({}, WEAK_KEYS),
  ---The functions whose rule is wanted whatever their arguments are.
  ---@type table<function, boolean>
  sees_all = setmetatable({}, WEAK_KEYS),
  ---The functions that read and write no element.
  ---@type table<function, boolean>
  is_inert = {},
  ---The script's function inside each that `wrap` has made.
  ---@type table<function, function>
  wrapped = setmetatable({}, WEAK_KEYS),
  ---The script's rule for each of those that gpu.with_gradient has made.
  ---@type table<function, function>
  given_rules = setmetatable({}, WEAK_KEYS),
  ---The same as `wrapped`, for those that gpu.grad has made.
  ---@type table<function, function>
  differentiated = setmetatable({}, WEAK_KEYS),
  ---@type table<function, string>
  names = {},
  ---A checkpoint puts its own function here, which calls `record.apply`.
  ---@type gpu.Rule?
  observer = nil,
}

local rules, sees_all, names = record.rules, record.sees_all, record.names
---The function of the script's call, while others are recorded inside it.
local outermost

---@param fields table
---@param prefix string
function record.learn_names(fields, prefix)
  for key, value in next, fields do
    if type(value) == "function" then
      names[value] = prefix .. key
    end
  end
end

---The methods of the module's other objects are only looked for when one is refused.
---@param object any
local function learn_methods(object)
  local class = type(object) == "userdata" and getmetatable(object)
  if type(class) == "table" and type(class.__index) == "table" then
    record.learn_names(class.__index, "kernel:")
  end
end

---@param call function
---@param reason? string such as " with the option 'x'"
---@param advice? string
function record.refuse(call, reason, advice)
  blame.fail(
    "gpu.grad has no rule for %s%s; %s",
    names[outermost or call] or "this call",
    reason or "",
    advice or "pass it gpu.constant(x), or give it a rule with gpu.with_gradient"
  )
end

---@param outer function?
---@param mode gpu.TapeMode
---@param ok boolean
local function leave(outer, mode, ok, ...)
  outermost = outer
  set_mode(mode)
  if not ok then
    error((...), 0)
  end
  return ...
end

---Runs a script's function, or a part of a rule, with its calls recorded.
---@param body function
function record.within(body, ...)
  local outer = outermost
  outermost = nil
  return leave(outer, set_mode("recording"), pcall(body, ...))
end

---The rule of a function that is written over others that have rules.
---@type gpu.Rule
function record.enter(call, ...)
  local outer = outermost
  outermost = outer or names[call] and call
  set_mode("entering")
  return leave(outer, "off", pcall(call, ...))
end

---The rule of a function that gives a view, or whose results do not vary smoothly with its arguments.
---@type gpu.Rule
function record.pass(call, ...)
  if select("#", ...) == 2 then
    return call(tape.plain((...)), tape.plain((select(2, ...))))
  end
  return call(...)
end

---Gives one rule to several functions.
---@param owner table
---@param keys string with spaces between them
---@param rule gpu.Rule
function record.define(owner, keys, rule)
  for key in keys:gmatch("%S+") do
    rules[owner[key] or error("there is no function " .. key)] = rule
  end
end

---Gives a function that does what `fn` does, and that has a rule. That gets `fn` in place of what was called.
---@param fn function
---@param rule gpu.Rule
---@return function
function record.wrap(fn, rule)
  local wrapper = core.public(function(...)
    return blame.call(fn, ...)
  end)
  record.wrapped[wrapper], sees_all[wrapper] = fn, true
  rules[wrapper] = function(_, ...)
    return rule(fn, ...)
  end
  return wrapper
end

---@type gpu.Rule
function record.apply(call, ...)
  local is_tracked, takes_function = sees_all[call], false
  for _, argument in next, is_tracked and {} or { ... } do
    is_tracked = is_tracked or trees.find(argument, tape.mark)
    takes_function = takes_function or type(argument) == "function"
  end
  if is_tracked and not rules[call] then
    learn_methods((...))
    record.refuse(call)
  elseif is_tracked then
    return rules[call](call, ...)
  elseif takes_function then
    return record.enter(call, ...)
  end
  set_mode("guarding")
  return call(...)
end

function core.hooks.record(call, ...)
  return (record.observer or record.apply)(call, ...)
end

local INERT = "is_array inspect storage overlaps describe fail check_options check_function unwrap_records "
  .. "records_shape prepare sync ready stats clock device devices"
record.define(core, INERT .. " set_shape shorten wrap_records", record.pass)
for name in INERT:gmatch("%S+") do
  record.is_inert[core[name]] = true
end

-- Its own error says which argument cannot be tracked.
record.define(core, "check_integer", function(call, ...)
  return call(...)
end)

return record
