-- Values that hold others: tables, to any depth, and gpu.records.
local core = require("gpu.core")

local next, rawset, setmetatable, type = next, rawset, setmetatable, type
local metatable_of = debug and debug.getmetatable or getmetatable
local RECORDS = core.records_metatable

local trees = {}

-- A Lua function may call itself only so deep, and a linked list is no argument of ours.
local MAX_DEPTH = 100

---@param value any
---@return table? contents of a table or of records
local function contents_of(value)
  if type(value) == "table" then
    return value
  end
  return type(value) == "userdata" and metatable_of(value) == RECORDS and core.unwrap_records(value) or nil
end

---Visits each value in a tree but numbers, until a visit gives a true value.
---@param tree any
---@param visit fun(value: any): any
---@return any found
function trees.find(tree, visit)
  local first = contents_of(tree)
  if not first then
    return visit(tree)
  end
  local queue, is_seen, at = { first }, { [first] = true }, 1
  while queue[at] do
    for _, value in next, queue[at] do
      if type(value) ~= "number" then
        local contents = contents_of(value)
        local found = not contents and visit(value)
        if found then
          return found
        elseif contents and not is_seen[contents] then
          queue[#queue + 1], is_seen[contents] = contents, true
        end
      end
    end
    at = at + 1
  end
  return nil
end

---@param tree any
---@param change fun(leaf: any): any
---@param copies table<any, any>
---@param depth integer
---@return any
local function copy(tree, change, copies, depth)
  local contents = contents_of(tree)
  if not contents then
    return change(tree)
  elseif copies[tree] then
    return copies[tree]
  elseif depth == MAX_DEPTH then
    core.fail("gpu.grad takes tables that are nested at most " .. MAX_DEPTH .. " deep")
  end
  local result = {}
  copies[tree] = result
  -- The class that an object also keeps in a field is no data.
  local class = metatable_of(contents)
  for key, value in next, contents do
    rawset(result, key, class and value == class and value or copy(value, change, copies, depth + 1))
  end
  setmetatable(result, class)
  if contents ~= tree then
    copies[tree] = core.wrap_records(result, (select(2, core.unwrap_records(tree))))
  end
  return copies[tree]
end

---A copy with the same metatables, and with each leaf changed.
---@param tree any
---@param change fun(leaf: any): any
---@return any
function trees.map(tree, change)
  return copy(tree, change, {}, 0)
end

---Visits each leaf with what `other` has in its place.
---@param tree any
---@param other any
---@param visit fun(leaf: any, counterpart: any)
---@param is_seen? table
function trees.pair(tree, other, visit, is_seen)
  local contents = contents_of(tree)
  is_seen = is_seen or {}
  if not contents then
    visit(tree, other)
  elseif not is_seen[tree] then
    is_seen[tree] = true
    local others = contents_of(other) or {}
    for key, value in next, contents do
      trees.pair(value, others[key], visit, is_seen)
    end
  end
end

return trees
