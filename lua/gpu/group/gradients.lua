-- gpu.grad on a group. The tape only sees the members' arrays, and what passes between them (members.lua).
--
-- Under MPI the ranks' tapes are the pieces of one. Every rank has the value, so only the first starts the way back from
-- it. An argument of which each has a copy, such as a number, gets the sum of their gradients.
local blame = require("gpu.blame")
local core = require("gpu.core")
local expressions = require("gpu.group.memory.expressions")
local record = require("gpu.grad.record")
local rows = require("gpu.group.rows")
local rules = require("gpu.group.rules")
local tape = require("gpu.grad.tape")
local trees = require("gpu.grad.trees")

local error, getmetatable, ipairs, select, setmetatable, type = error, getmetatable, ipairs, select, setmetatable, type
local unpack = rawget(table, "unpack") or rawget(_G, "unpack")
local groups = core.groups

local gradients = {}

---@type fun(fn: function): function
local grad

local function pack(...)
  return { n = select("#", ...), ... }
end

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
local function fetch_rows(array, partition)
  local members, shape = rows.storage_of(array).members, array.shape
  partition = partition or rows.partition(members, shape, { array })
  partition = partition.kind == "cut" and partition or rows.new_partition(members, shape[1], "cut")
  rows.fetch(partition, { array })
  return { [is_cut] = true, partition = partition, shape = shape, lineage = rows.lineage(members, array) }
end

---An array that comes twice gives two tables, and so has two gradients.
---@param tree table
---@return table
local function take_apart(tree)
  local outlines = {}
  trees.visit_in_order(tree, function(leaf)
    if is_float_array(leaf) then
      outlines[leaf] = fetch_rows(leaf)
    end
  end, {})
  return trees.map(tree, function(leaf)
    if not is_float_array(leaf) then
      return leaf
    end
    local outline = outlines[leaf] or blame.fail("on a group, gpu.grad needs strings or numbers as the keys of arrays")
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
local function put_together(tree, lineage)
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
local function add_up(members, results)
  local places, texts = {}, {}
  trees.visit_in_order(results, function(leaf, owner, key)
    if type(leaf) == "number" or core.is_array(leaf) then
      places[#places + 1] = { owner, key }
      texts[#places] = type(leaf) == "number" and groups.encode(leaf) or leaf:tobytes()
    end
  end, {}, is_cut)
  local said, at = members:agree("gpu.grad", members:lineage(#places), table.concat(texts)), 1
  for index, place in ipairs(places) do
    local own, sum = place[1][place[2]], 0.0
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

---@return gpu.Members? members under MPI
local function linked_group()
  for _, members in ipairs(rules.all) do
    if members.link then
      return members
    end
  end
  return nil
end

---@param fn function
---@param job? gpu.Members
---@return function
local function on_parts(fn, job)
  return function(...)
    local value = rules.within(function(...)
      local result = blame.call(fn, ...)
      return rows.storage_of(result) and result.count == 1 and result:sum() or result
    end, unpack(put_together(pack(...), ""), 1, select("#", ...)))
    return job and job.has_shared_tracked and job.link.rank > 1 and tape.constant(value) or value
  end
end

---The rule of the functions that gpu.grad makes.
---@type gpu.GroupRule
function gradients.differentiate(call, members, ...)
  if tape.is_open then
    return rules.pass(call, members, ...)
  end
  local job, count, sources = linked_group(), select("#", ...), {}
  local arguments = take_apart({ ... })
  trees.visit_in_order({ ... }, function(leaf)
    sources[#sources + 1] = job and rows.lineage(job, leaf)
  end, {})
  if members then
    members:agree("gpu.grad", members:lineage(sources))
  end
  local failures = job and job.failures
  if job then
    job.has_shared_tracked = false
  end
  local fn = grad(on_parts(record.differentiated[call], job))
  local results = pack(core.tape.protect(fn, unpack(arguments, 1, count)))
  -- An error that no agreement has raised may be this rank's alone.
  if job and (members == job or job.has_shared_tracked) and (results[1] or job.failures == failures) then
    job.failure = not results[1] and results[2] or job.failure
    job:agree("gpu.grad", "")
  end
  if not results[1] then
    error(results[2], 0)
  end
  local list = { unpack(results, 3, count + 2) }
  if job and job.has_shared_tracked then
    add_up(job, list)
  end
  return results[2], unpack(put_together(list, job and job:lineage(sources, results[2]) or ""), 1, count)
end

---The rule of the functions that gpu.checkpoint and gpu.with_gradient make. Their tapes would not know which halos are
---fresh.
---@type gpu.GroupRule
function gradients.wrapped(call, members, ...)
  if tape.is_open and members then
    core.fail("gpu.checkpoint and gpu.with_gradient cannot work on a group; call the function itself")
  end
  return rules.pass(call, members, ...)
end

---@param gpu table
function gradients.define(gpu)
  grad = gpu.grad
  rules.define(gpu, "grad checkpoint with_gradient", rules.pass)
  rules.define(gpu, "constant", function(call, members, value, ...)
    if select("#", ...) > 0 then
      rules.pass(call, members, nil, ...)
    end
    local copies = {}
    trees.visit_in_order(value, function(leaf)
      if rows.storage_of(leaf) then
        copies[leaf] = expressions.copy(leaf, leaf.dtype, rules.constant)
      end
    end, {})
    return trees.map(value, function(leaf)
      return copies[leaf] or rules.constant(leaf)
    end)
  end, true)
end

return gradients
