-- The rules of gpu.load, gpu.save and report:save. Each member reads and writes its own rows of a .npy file. A file of
-- another format is read whole by every rank, and written by the first. All ranks raise what goes wrong on any.
local core = require("gpu.core")
local record = require("gpu.grad.record")
local rows = require("gpu.group.rows")
local rules = require("gpu.group.rules")
local sparse = require("gpu.group.algorithms.sparse")
local tape = require("gpu.grad.tape")
local trees = require("gpu.grad.trees")

local error, getmetatable, ipairs, next, rawget, type = error, getmetatable, ipairs, next, rawget, type
local unpack = rawget(table, "unpack") or rawget(_G, "unpack")
local npy, protect, storage_of = core.npy, core.tape.protect, rows.storage_of

---@param owner table
---@return table
local function copy_of(owner)
  local copy = {}
  for key, value in next, owner do
    copy[key] = value
  end
  return setmetatable(copy, getmetatable(owner))
end

-- Loading

---A member loads to the current device, which is then itself.
---@param options any
---@return any
local function without_device(options)
  if type(options) ~= "table" or rawget(options, "device") == nil then
    return options
  end
  local copy = copy_of(options)
  copy.device = nil
  return copy
end

---@param members gpu.Members
---@param path string
---@param options? table
---@param shape integer[]
---@param dtype gpu.DType
---@param lineage string
---@return gpu.Array
local function load_in_parts(members, path, options, shape, dtype, lineage)
  local array = rows.build(rows.partition(members, shape, {}), shape, dtype, lineage, function(_, first, stop)
    return npy.load_rows(path, options, first + 1, stop)
  end)
  members:agree("gpu.load", lineage)
  return array
end

---@param members gpu.Members
---@param path string
---@param options? table
---@param lineage string
local function load_whole(members, path, options, lineage)
  local results, wholes, layouts, arrays = {}, {}, {}, {}
  members:work_as(members.locals[1], function()
    results = { core.load(path, options) }
  end)
  trees.visit_in_order(results, function(leaf, _, key)
    if core.is_array(leaf) then
      wholes[#wholes + 1], layouts[#wholes + 1] = leaf, members:lineage(key, leaf.shape, leaf.dtype)
    end
  end, {})
  members:agree("gpu.load", members:lineage(lineage, layouts))
  for index, whole in ipairs(wholes) do
    arrays[whole] = rows.scatter(members, whole, members:lineage(lineage, layouts[index]))
    whole:free()
  end
  members:agree("gpu.load", lineage)
  return unpack(trees.map(results, function(leaf)
    return arrays[leaf] or core.is_sparse(leaf) and sparse.scatter(members, leaf) or leaf
  end))
end

rules.define(core, "load", function(call, members, path, given, ...)
  if next({ ... }) then
    return call(path, given, ...)
  end
  local options, shape, dtype = without_device(given), nil, nil
  members:work_as(members.locals[1], function()
    shape, dtype = npy.describe(path, options)
  end)
  local lineage = members:lineage("gpu.load", path, options, shape, dtype)
  members:agree("gpu.load", lineage)
  if shape then
    return load_in_parts(members, path, options, shape, dtype --[[@as gpu.DType]], lineage)
  end
  return load_whole(members, path, options, lineage)
end)

-- Saving

---Gives each member whole rows of an array. Where the members have its columns, they swap tiles for that.
---@param array gpu.Array
---@return gpu.Stretch[] stretches by member
---@return fun(member: integer): gpu.Array rows_of
---@return table<integer, gpu.Array> scratch which is to be freed
local function share_out_rows(array)
  local slabs, members, scratch, moves = rows.slabs(array), storage_of(array).members, {}, {}
  if slabs.dimension == 1 then
    return slabs, slabs.take, scratch
  end
  local partition = rows.new_partition(members, #array, "cut")
  members:work(function(member)
    local shape = array.shape
    shape[1] = partition[member][2] - partition[member][1]
    scratch[member] = core.allocate(members.devices[member], array.dtype, shape)
  end)
  local function add_tile(from, to)
    local slab, own, shape = slabs[from], partition[to], array.shape
    shape[1], shape[slabs.dimension] = own[2] - own[1], slab[2] - slab[1]
    local move = { from = from, to = to, shape = shape, dtype = array.dtype }
    function move.take()
      return slabs.take(from)[{ { own[1] + 1, own[2] } }]
    end
    function move.give(_, tile)
      rows.along(scratch[to], slabs.dimension, slab):assign(tile)
      tile:free()
    end
    moves[#moves + 1] = slab[1] < slab[2] and own[1] < own[2] and move or nil
  end
  for from = 1, members.size do
    for to = 1, members.size do
      if members.devices[from] or members.devices[to] then
        add_tile(from, to)
      end
    end
  end
  members:start("gpu.save", rows.lineage(members, array), moves)()
  local function rows_of(member)
    return scratch[member]
  end
  return partition, rows_of, scratch
end

---@param path string
---@param draft string
---@param array gpu.Array
---@param stamp string
local function fill_draft(path, draft, array, stamp)
  local members = storage_of(array).members
  local stretches, rows_of, scratch = share_out_rows(array)
  members:work(function(member)
    local first, stop = unpack(stretches[member])
    if first < stop and array.count > 0 then
      core.groups.set_origin(first)
      local own = rows_of(member)
      if tape.mark(own) then
        record.rules[core.save](core.save)
      end
      npy.write_rows(path, draft, first + 1, own)
    end
  end)
  for _, own in next, scratch do
    own:free()
  end
  members:agree("gpu.save", stamp)
end

---The file only takes its name once every member has written its rows.
---@param path string
---@param array gpu.Array
---@param options any
---@param stamp string
---@return boolean is_npy
local function save_in_parts(path, array, options, stamp)
  local members, own_draft = storage_of(array).members, nil
  local ok, draft = protect(function()
    local draft = members:share("gpu.save", stamp, function(member)
      own_draft = member == 1 and npy.begin(path, options, array.shape, array.dtype) or own_draft
      return own_draft
    end)[1]
    if draft then
      fill_draft(path, draft, array, stamp)
    end
    return draft
  end)
  if not ok then
    if own_draft then
      npy.discard(own_draft)
    end
    error(draft, 0)
  elseif draft then
    members:work_as(1, function()
      npy.commit(path, draft)
    end)
    members:agree("gpu.save", stamp)
  end
  return draft ~= nil
end

---@param saved any an array, or a table of them by name
---@return gpu.Array[] arrays that lie on a group, in an order that all ranks share
---@return any[] keys
local function list_arrays(saved)
  local arrays, keys = {}, {}
  trees.visit_in_order(saved, function(leaf, _, key)
    if storage_of(leaf) then
      arrays[#arrays + 1], keys[#arrays + 1] = leaf, key
    end
  end, {})
  return arrays, keys
end

---@param members gpu.Members
---@param path any
---@param saved any
---@param options any
---@param stamp string
local function save_whole(members, path, saved, options, stamp)
  local wholes = {}
  for _, array in ipairs((list_arrays(saved))) do
    wholes[array] = rows.gather(array, "gather for gpu.save", true)
  end
  members:work_as(1, function()
    local own = type(saved) == "table" and copy_of(saved) or wholes[saved] or saved
    for name, array in next, type(saved) == "table" and saved or {} do
      own[name] = wholes[array] or array
    end
    core.save(path, own, options)
  end)
  for _, whole in next, wholes do
    whole:free()
  end
  members:agree("gpu.save", stamp)
end

rules.define(core, "save", function(call, members, path, saved, options, ...)
  local arrays, keys = list_arrays(saved)
  local matrix = sparse.of[saved]
  members = matrix and matrix.members or arrays[1] and storage_of(arrays[1]).members or members
  if not members or next({ ... }) then
    return rules.pass(call, members, path, saved, options, ...)
  end
  local stamp = rows.lineage(members, path, options, keys, unpack(arrays))
  if not (storage_of(saved) and save_in_parts(path, saved, options, stamp)) then
    save_whole(members, path, matrix and sparse.gather(matrix) or saved, options, stamp)
  end
end, true)

---Each rank has a report of its own. Of those that name one file, the first writes it.
rules.define(core, "profile_save", function(call, _, recording, path)
  for _, members in ipairs(rules.all) do
    if members.link then
      local paths, writer = members:agree("report:save", "", type(path) == "string" and path or ""), 1
      while paths[writer] ~= paths[members.link.rank] do
        writer = writer + 1
      end
      members:work_as(writer, function()
        call(recording, path)
      end)
      members:agree("report:save", "")
      return
    end
  end
  return call(recording, path)
end, true)
