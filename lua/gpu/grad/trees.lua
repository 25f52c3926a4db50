-- Values that hold others: tables, to any depth, and gpu.records.
local core = require("gpu.core")

local ipairs, next, rawget, rawset, setmetatable, type = ipairs, next, rawget, rawset, setmetatable, type
local sort = table.sort
local metatable_of = debug and debug.getmetatable or getmetatable
local RECORDS = core.records_metatable

-- A LuaJIT from before April 2022 may cut a pointer to 32 bits in a compiled loop over `next`, and crashes in these.
local jit = rawget(_G, "jit")
if jit then
  jit.off(true, true)
end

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
---@param is_leaf? fun(value: any): boolean
---@return any
local function copy(tree, change, copies, depth, is_leaf)
  local contents = contents_of(tree)
  if not contents or is_leaf and is_leaf(tree) then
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
    rawset(result, key, class and value == class and value or copy(value, change, copies, depth + 1, is_leaf))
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
---@param is_leaf? fun(value: any): boolean tells which tables count as leaves too
---@return any
function trees.map(tree, change, is_leaf)
  return copy(tree, change, {}, 0, is_leaf)
end

---@param a any
---@param b any
---@return boolean
local function precedes(a, b)
  return type(a) == type(b) and a < b or type(a) < type(b)
end

---Visits each leaf, with its table and key, in an order that is the same in every process. So it leaves out what has
---neither a number nor a string for a key. An object is visited once.
---@param tree any
---@param visit fun(leaf: any, owner: table?, key: any)
---@param is_seen table
---@param is_leaf? fun(value: any): boolean
---@param owner? table
---@param key? any
function trees.visit_in_order(tree, visit, is_seen, is_leaf, owner, key)
  if type(tree) ~= "number" and (tree == nil or is_seen[tree]) then
    return
  elseif type(tree) ~= "number" and type(tree) ~= "string" and type(tree) ~= "boolean" then
    is_seen[tree] = true
  end
  local contents = contents_of(tree)
  if not contents or is_leaf and is_leaf(tree) then
    return visit(tree, owner, key)
  end
  local length, keys = 0, {}
  while rawget(contents, length + 1) ~= nil do
    length = length + 1
    trees.visit_in_order(rawget(contents, length), visit, is_seen, is_leaf, contents, length)
  end
  for other in next, contents do
    local is_listed = type(other) == "number" and other >= 1 and other <= length and other % 1 == 0
    keys[#keys + 1] = (type(other) == "string" or type(other) == "number" and not is_listed) and other or nil
  end
  sort(keys, precedes)
  for _, other in ipairs(keys) do
    trees.visit_in_order(rawget(contents, other), visit, is_seen, is_leaf, contents, other)
  end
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
