-- A group's sparse matrix. The script's object has no entries. Each member has a matrix of its own rows, whose columns
-- are only those that it reads of a vector. So a product with a banded matrix moves no more than halos.
local Needs = require("gpu.group.needs")
local core = require("gpu.core")
local join = require("gpu.join")
local parts = require("gpu.group.algorithms.parts")
local rows = require("gpu.group.rows")
local rules = require("gpu.group.rules")

local getmetatable, ipairs, max, min, next, select = getmetatable, ipairs, math.max, math.min, next, select
local floor, setmetatable, type = math.floor, setmetatable, type
local define, within = rules.define, rules.within

---@class gpu.CutMatrix
---@field members gpu.Members
---@field shape integer[]
---@field dtype gpu.FloatType
---@field lineage string
---@field partition gpu.Partition of its rows
---@field reads table<integer, gpu.Stretch[]> by member: the columns that it has, in order
---@field parts table<integer, gpu.Sparse> of the local members that have rows
---@field diagonal? gpu.Array of a square one
---@field whole? gpu.Sparse on the first local member, once something has needed that
---@field is_fit? boolean for gpu.cg, once that is known

local sparse = {
  ---@type table<gpu.Sparse, gpu.CutMatrix>
  of = setmetatable({}, { __mode = "k" }),
}

---The rows, the columns and the values of some entries.
---@alias gpu.Triplets number[][]

-- A gap of less than this part of a member's share costs less to read than a copy of the vector without it.
local BANDS_PER_MEMBER = 4

---Finds the stretch of each band of columns that each member has, and joins those that are near each other.
---@param matrix gpu.CutMatrix
---@param entries gpu.Triplets
local function find_reads(matrix, entries)
  local bands, found = BANDS_PER_MEMBER * matrix.members.size, {}
  local band_width = matrix.shape[2] / bands
  for at, row in ipairs(entries[1]) do
    local column = floor(entries[2][at])
    local key = parts.owner_of(matrix.partition, row) * bands + floor((column - 1) / band_width)
    local stretch = found[key] or { column - 1, column }
    stretch[1], stretch[2], found[key] = min(stretch[1], column - 1), max(stretch[2], column), stretch
  end
  for member = 1, matrix.members.size do
    local list = {}
    for band = 0, bands - 1 do
      local stretch, last = found[member * bands + band], list[#list]
      if stretch and last and stretch[1] - last[2] < band_width then
        last[2] = stretch[2]
      else
        list[#list + 1] = stretch
      end
    end
    matrix.reads[member] = list[1] and list or { { 0, 0 } }
  end
end

---@param matrix gpu.CutMatrix
---@param entries gpu.Triplets
---@param member integer
---@param first integer
---@param stop integer
---@return gpu.Sparse
---@return number[] diagonal
local function make_part(matrix, entries, member, first, stop)
  local own_rows, columns, values, diagonal, width = {}, {}, {}, {}, 0
  for row = 1, stop - first do
    diagonal[row] = 0.0
  end
  for at, row in ipairs(entries[1]) do
    if row > first and row <= stop then
      local column, place, count = entries[2][at], 0, #values + 1
      for _, stretch in ipairs(matrix.reads[member]) do
        place = place + max(0, min(column, stretch[2]) - stretch[1])
      end
      own_rows[count], columns[count], values[count] = row - first, place, entries[3][at]
      diagonal[row - first] = diagonal[row - first] + (row == column and values[count] or 0)
    end
  end
  for _, stretch in ipairs(matrix.reads[member]) do
    width = width + stretch[2] - stretch[1]
  end
  return core.sparse({ stop - first, width }, own_rows, columns, values, matrix.dtype), diagonal
end

---@type gpu.GroupRule
local function free(call, _, object, ...)
  local matrix = sparse.of[object]
  call(object, ...)
  for _, part in next, matrix and matrix.parts or {} do
    part:free()
  end
  if matrix and matrix.whole then
    matrix.whole:free()
  end
  sparse.of[object] = nil
end

---@param members gpu.Members
---@param object gpu.Sparse on the group
---@param entries gpu.Triplets which are right
local function cut_up(members, object, entries)
  local shape, dtype = object.shape, object.dtype
  local matrix = { members = members, shape = shape, dtype = dtype, reads = {} }
  matrix.partition, matrix.lineage =
    rows.new_partition(members, shape[1], "cut"), members:lineage(shape, dtype, entries)
  find_reads(matrix, entries)
  local diagonals = {}
  matrix.parts = parts.each(matrix.partition, function(member, first, stop)
    local part, diagonal = make_part(matrix, entries, member, first, stop)
    diagonals[member] = shape[1] == shape[2] and core.array(diagonal, dtype) or nil
    return part
  end)
  if shape[1] == shape[2] then
    matrix.diagonal = parts.assemble(matrix.partition, { shape[1] }, dtype, matrix.lineage, diagonals)
  end
  sparse.of[object] = matrix
  define(getmetatable(object), "__close", free, true)
end

---The last argument of gpu.sparse, with the group as its device unless it names one.
---@param members gpu.Members
---@param given any
---@return table
local function placed_on(members, given)
  local placement = { device = members.device, dtype = type(given) ~= "table" and given or nil }
  for key, value in next, type(given) == "table" and given or {} do
    placement[key] = value
  end
  return placement
end

define(core, "sparse", function(call, members, shape, entry_rows, columns, values, placement, ...)
  local entries = { entry_rows, columns, values }
  for index, list in next, entries do
    entries[index] = rows.storage_of(list) and rows.gather(list, "gather for gpu.sparse") or list
  end
  if rows.storage_of(values) or not core.is_array(values) then
    placement = placed_on(members, placement)
  end
  local object = rules.rehearse(call, "none", shape, entries[1], entries[2], entries[3], placement, ...)
  if rules.groups[object.device] then
    for index, list in ipairs(entries) do
      entries[index] = core.is_array(list) and list:reshape(list.count):totable() or list
    end
    cut_up(rules.groups[object.device], object, entries)
  end
  return object
end)

define(core, "sparse_parts", rules.pass)
define(core.sparse_methods, "free", free, true)

---@param matrix gpu.CutMatrix
---@param x gpu.Array of the group, which fits
---@return gpu.Array
function sparse.multiply(matrix, x)
  local members, partition, layout = matrix.members, matrix.partition, rows.layout(x)
  local needs = Needs.new(members)
  for _, member in ipairs(parts.holders(partition)) do
    for _, stretch in ipairs(matrix.reads[member]) do
      needs:add(layout.storage, "reads", member, rows.stretch(layout, stretch[1], stretch[2]))
    end
  end
  needs:fetch()
  local products = parts.each(partition, function(member)
    local pieces = {}
    for index, stretch in ipairs(matrix.reads[member]) do
      pieces[index] = rows.slice(x, member, stretch[1], stretch[2])
    end
    return matrix.parts[member]:matmul(pieces[2] and join.concat(pieces) or pieces[1])
  end)
  local shape, dtype = parts.with_rows(x.shape, matrix.shape[1]), x.dtype == "float64" and "float64" or matrix.dtype
  return parts.assemble(partition, shape, dtype, rows.lineage(members, matrix.lineage, x), products)
end

---Adds the entries of some compressed rows to those of the whole.
---@param entries gpu.Triplets
---@param lists table<string, number[]> their starts, columns and values
---@param first integer of the rows
---@param reads gpu.Stretch[] the columns that they have
local function add_entries(entries, lists, first, reads)
  for row = 1, #lists.starts - 1 do
    for at = lists.starts[row] + 1, lists.starts[row + 1] do
      local column, count = lists.columns[at] + 1, #entries[1] + 1
      for _, stretch in ipairs(reads) do
        if column <= stretch[2] - stretch[1] then
          column = stretch[1] + column
          break
        end
        column = column - (stretch[2] - stretch[1])
      end
      entries[1][count], entries[2][count], entries[3][count] = first + row, column, lists.values[at]
    end
  end
end

---The group's matrix for an ordinary one that every rank has, and which is freed.
---@param members gpu.Members
---@param whole gpu.Sparse
---@return gpu.Sparse
function sparse.scatter(members, whole)
  local own, entries = core.sparse_parts(whole), { {}, {}, {} }
  local lists = { starts = own.starts:totable(), columns = own.columns:totable(), values = own.values:totable() }
  local shape, placement = whole.shape, { dtype = whole.dtype, device = members.device }
  whole:free()
  add_entries(entries, lists, 0, { { 0, shape[2] } })
  return within(core.sparse, shape, entries[1], entries[2], entries[3], placement)
end

---The same matrix as an ordinary one, which each rank then keeps.
---@param matrix gpu.CutMatrix
---@return gpu.Sparse
function sparse.gather(matrix)
  if matrix.whole then
    return matrix.whole
  end
  local members, lists, entries = matrix.members, {}, { {}, {}, {} }
  local home = members.devices[members.locals[1]]
  for _, field in ipairs({ "starts", "columns", "values" }) do
    local dtype = field == "values" and matrix.dtype or "int32"
    local texts = parts.share(matrix.partition, "gather a sparse matrix", matrix.lineage, function(member)
      return core.sparse_parts(matrix.parts[member])[field]:tobytes()
    end)
    for place, text in ipairs(texts) do
      lists[place] = lists[place] or {}
      local count = #text / (dtype == "float64" and 8 or 4)
      lists[place][field] = core.frombytes(text, count, { dtype = dtype, device = home }):totable()
    end
  end
  for place, member in ipairs(parts.holders(matrix.partition)) do
    add_entries(entries, lists[place], matrix.partition[member][1], matrix.reads[member])
  end
  matrix.whole = core.sparse(matrix.shape, entries[1], entries[2], entries[3], { dtype = matrix.dtype, device = home })
  return matrix.whole
end

define(core.sparse_methods, "matmul", function(call, _, object, given, ...)
  local matrix = sparse.of[object]
  if not matrix then
    return call(object, given, ...)
  end
  local x = within(core.operand, given, object.device, matrix.dtype)
  if not x or #x.shape > 2 or #x ~= matrix.shape[2] or select("#", ...) > 0 then
    return rules.rehearse(call, "none", object, x or given, ...)
  end
  return sparse.multiply(matrix, x)
end, true)

return sparse
