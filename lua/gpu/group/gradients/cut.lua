-- Values as the tape sees them, with each of a group's arrays cut into the members' rows.
local blame = require("gpu.blame")
local core = require("gpu.core")
local expressions = require("gpu.group.memory.expressions")
local rows = require("gpu.group.rows")
local rules = require("gpu.group.rules")
local trees = require("gpu.grad.trees")

local getmetatable, ipairs, rawget, setmetatable, type = getmetatable, ipairs, rawget, setmetatable, type
local unpack = rawget(table, "unpack") or rawget(_G, "unpack")
local groups = core.groups

local cut = {}

---Inside gpu.grad, an array of a group is a table of the members' rows. Its metatable says how they make it up.
---@param value any
---@return boolean
local function is_cut(value)
  return type(value) == "table" and type(getmetatable(value)) == "table" and rawget(getmetatable(value), is_cut)
    or false
end

---@class gpu.Outline
---@field partition gpu.Partition
---@field shape integer[]
---@field lineage string

---@param value any
---@return boolean
local function is_float_array(value)
  return rows.storage_of(value) ~= nil and value.dtype:find("float") ~= nil
end

---Fetches each member's rows of an array. No two members share any, so each has one gradient.
---@param array gpu.Array
---@param partition? gpu.Partition
---@return gpu.Outline
function cut.fetch_rows(array, partition)
  local members, shape = rows.storage_of(array).members, array.shape
  partition = partition or rows.partition(members, shape, { array })
  partition = partition.kind == "cut" and partition or rows.new_partition(members, shape[1], "cut")
  rows.fetch(partition, { array })
  return { [is_cut] = true, partition = partition, shape = shape, lineage = rows.lineage(members, array) }
end

---An array that comes twice gives two tables, and so has two gradients.
---@param tree table
---@return table
function cut.take_apart(tree)
  local outlines = {}
  trees.visit_in_order(tree, function(leaf)
    if is_float_array(leaf) then
      outlines[leaf] = cut.fetch_rows(leaf)
    end
  end, {})
  return trees.map(tree, function(leaf)
    if not is_float_array(leaf) then
      return leaf
    end
    local outline = outlines[leaf]
    if not outline then
      blame.fail("on a group, gpu.grad needs strings or numbers as the keys of arrays")
    end
    local partition, parts = outline.partition, {}
    partition.members:work(function(member)
      parts[member] = rows.slice(leaf, member, unpack(partition[member]))
    end)
    return setmetatable(parts, outline)
  end)
end

---@param tree any
---@param lineage string
---@return any
function cut.put_together(tree, lineage)
  return trees.map(tree, function(parts)
    if not is_cut(parts) then
      return parts
    end
    local outline = getmetatable(parts)
    local partition, members = outline.partition, outline.partition.members
    local dtype = parts[members.locals[1]].dtype
    return rows.build(partition, outline.shape, dtype, members:lineage(outline.lineage, lineage), function(member)
      return parts[member]
    end)
  end, is_cut)
end

---Adds up the ranks' gradients of all but the group's arrays, in place.
---@param members gpu.Members
---@param results table
function cut.add_up(members, results)
  local places, texts = {}, {}
  trees.visit_in_order(results, function(leaf, owner, key)
    if type(leaf) == "number" or core.is_array(leaf) then
      places[#places + 1] = { owner, key }
      texts[#places] = type(leaf) == "number" and groups.encode(leaf) or leaf:tobytes()
    end
  end, {}, is_cut)
  local said, at = members:agree("gpu.grad", members:lineage(#places), table.concat(texts)), 1
  for index, place in ipairs(places) do
    local own = place[1][place[2]]
    ---@type number|gpu.Array
    local sum = 0.0
    for _, text in ipairs(said) do
      text = text:sub(at, at + #texts[index] - 1)
      if type(own) == "number" then
        sum = sum + groups.decode(text)
      else
        sum = sum + core.frombytes(text, own.shape, { dtype = own.dtype, device = own.device })
      end
    end
    place[1][place[2]], at = sum, at + #texts[index]
  end
end

---What gpu.constant gives.
---@param tree any
---@return any
function cut.constant(tree)
  local copies = {}
  trees.visit_in_order(tree, function(leaf)
    if rows.storage_of(leaf) then
      copies[leaf] = expressions.copy(leaf, leaf.dtype, rules.constant)
    end
  end, {})
  return trees.map(tree, function(leaf)
    return copies[leaf] or rules.constant(leaf)
  end)
end

return cut
