-- The variables that a function can reach through upvalues and small tables, which a checkpoint sets back for its
-- second run. Whatever lies beyond them is only checked.
local record = require("gpu.grad.record")

local ipairs, next, rawequal, rawget, rawset, type = ipairs, next, rawequal, rawget, rawset, type
local getupvalue, setupvalue = debug and debug.getupvalue, debug and debug.setupvalue
local getinfo, loaded = debug and debug.getinfo, package and package.loaded or {}

local surroundings = {}

-- Each call of a checkpoint pays for this many at most.
local MOST_VARIABLES = 2000

---@param holder table|function
---@param most integer
---@return table? variables nil if there are more
---@return integer count
local function variables_of(holder, most)
  local variables, count = {}, 0
  if type(holder) == "function" then
    while getupvalue(holder, count + 1) do
      count = count + 1
      variables[count] = select(2, getupvalue(holder, count))
    end
    variables.n = count
    return variables, count
  end
  for key, value in next, holder do
    variables[key], count = value, count + 1
    if count > most then
      return nil, 0
    end
  end
  return variables, count
end

---@param fn function
---@param arguments table
---@return table<table|function, table> saved the variables of each holder
function surroundings.save(fn, arguments)
  local saved, queue, is_seen, left = {}, {}, {}, MOST_VARIABLES
  for _, module in next, loaded do
    is_seen[module] = true
  end
  local function reach(value)
    value = record.wrapped[value] or value
    local is_holder = type(value) == "table"
      or type(value) == "function" and getinfo and getinfo(value, "S").what ~= "C"
    if is_holder and not is_seen[value] then
      queue[#queue + 1], is_seen[value] = value, true
    end
  end
  reach(arguments)
  reach(fn)
  for _, holder in ipairs(queue) do
    local variables, count = variables_of(holder, left / 2)
    saved[holder], left = variables, left - count - 1
    for _, value in next, left > 0 and variables or {} do
      reach(value)
    end
    if left <= 0 then
      break
    end
  end
  return saved
end

---@param holder table|function
---@param wanted table
---@param present table
---@param change fun(value: any): any
local function set_variables(holder, wanted, present, change)
  if type(holder) == "function" then
    for index = 1, wanted.n do
      local value = change(wanted[index])
      if not rawequal(value, select(2, getupvalue(holder, index))) then
        setupvalue(holder, index, value)
      end
    end
    return
  end
  for key in next, present do
    if rawget(wanted, key) == nil then
      rawset(holder, key, nil)
    end
  end
  for key, value in next, wanted do
    rawset(holder, key, change(value))
  end
end

---@param value any
---@return any
local function unchanged(value)
  return value
end

---@param saved table<table|function, table>
---@param change fun(value: any): any
---@return fun() undo
function surroundings.restore(saved, change)
  local later = {}
  for holder in next, saved do
    later[holder] = variables_of(holder, math.huge)
  end
  for holder, variables in next, saved do
    set_variables(holder, variables, later[holder], change)
  end
  return function()
    for holder, variables in next, later do
      set_variables(holder, variables, variables_of(holder, math.huge) --[[@as table]], unchanged)
    end
  end
end

return surroundings
