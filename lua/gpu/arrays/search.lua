-- a:topk, a:searchsorted and a:unique, which all go by the order of a:sort.
local blame = require("gpu.blame")
local core = require("gpu.core")
local dimensions = require("gpu.dimensions")
local floats = require("gpu.floats")
local join = require("gpu.join")
local numbers = require("gpu.arrays.numbers")
local options = require("gpu.options")
local plan = require("gpu.algorithms.plan")

local floor, huge, type, unpack = math.floor, math.huge, type, table.unpack or rawget(_G, "unpack")
local fail, shape_text = blame.fail, blame.shape_text

local methods = {}

-- A row is cut into groups of at least this size, and only if it is at least so long.
local LEAST_GROUP, LEAST_GROUPED_ROW = 8, 2048

---NaN counts as the greatest, and of equal elements the first wins.
---@param rows gpu.Array a matrix
---@param k integer from 1
---@param largest boolean
---@return gpu.Array positions of each row's best, from the best on
local function best_by_sorting(rows, k, largest)
  if not largest or not floats[rows.dtype] then
    return rows:argsort({ descending = largest })[{ {}, { 1, k } }]
  end
  -- A descending sort would put NaN last.
  local length = rows.shape[2]
  return length + 1 - rows[{ {}, { length, 1, -1 } }]:argsort()[{ {}, { length, length - k + 1, -1 } }]
end

---@param groups gpu.Array rows x groups x elements
---@param largest boolean
---@return gpu.Array
local function best_of_groups(groups, largest)
  if largest then
    return groups:max(3)
  elseif not floats[groups.dtype] then
    return groups:min(3)
  end
  -- A NaN would win a:min, but is only the least of a group that has nothing else.
  return core.where(groups:eq(groups):any(3), core.where(groups:eq(groups), groups, huge):min(3), 0 / 0)
end

---The best k elements lie in the k groups whose own best come first. So a reduction takes the place of most of the
---sort, and leaves two of about the square root of k times the length.
---@param rows gpu.Array
---@param k integer
---@param largest boolean
---@return gpu.Array
local function best_positions(rows, k, largest)
  if k == 1 and (largest or not floats[rows.dtype]) then
    return rows[largest and "argmax" or "argmin"](rows, { dim = 2, keepdim = true })
  end
  local length, size = rows.shape[2], 1
  while 4 * size * size * k <= length do
    size = 2 * size
  end
  if size < LEAST_GROUP or length < LEAST_GROUPED_ROW then
    return best_by_sorting(rows, k, largest)
  end
  local groups = floor(length / size)
  local leaders = best_of_groups(rows[{ {}, { 1, groups * size } }]:reshape({ #rows, groups, size }), largest)
  local job = { file = "search", kernel = "members", name = "topk", device = rows.device, gives = "int64" }
  job.shape, job.size, job.groups = { #rows, k * size + length % size }, size, groups
  -- The members keep their order, which decides ties.
  job.chosen = best_by_sorting(leaders, k, largest):sort()
  local members = core.job(job)
  return members:gather(best_by_sorting(rows:gather(members, 2), k, largest), 2)
end

methods.topk = blame.public("a:topk(k [, options])", function(array, k, given)
  local device, _, count, shape = core.inspect(array)
  local how, last = options.read("a:topk", given, { dim = "any", largest = "boolean" }), #shape
  local dim = how.dim == nil and last or dimensions.check(how.dim, last)
  k = core.check_integer(k, "the k of a:topk")
  if k < 0 or k > shape[dim] then
    fail("a:topk needs a k from 0 to %d, the size of dimension %d, got %s", shape[dim], dim, core.describe(k))
  end
  local turned = array:transpose(dim, last)
  local picked = turned.shape
  picked[last] = k
  local positions
  if k == 0 or count == 0 then
    positions = core.allocate(device, "int64", picked)
  else
    positions = best_positions(turned:reshape({ -1, shape[dim] }), k, how.largest ~= false):reshape(picked)
  end
  positions = positions:transpose(dim, last):clone()
  return array:gather(positions, dim), positions
end)

---@param array gpu.Array
---@return gpu.Array
local function as_numbers(array)
  return array.dtype == "bool" and core.convert(array, "int64") or array
end

methods.searchsorted = blame.public("a:searchsorted(values [, options])", function(sorted, given_values, given)
  local device, _, count, shape = core.inspect(sorted)
  local side = options.read("a:searchsorted", given, { side = { "left", "right" } }).side or "left"
  local values = numbers.beside("a:searchsorted", sorted, given_values)
  local own, rank = values.shape, #shape
  if
    rank > 1 and (#own ~= rank or not plan.is_same_shape({ unpack(own, 1, rank - 1) }, { unpack(shape, 1, rank - 1) }))
  then
    fail("a:searchsorted in rows of %s needs a row of values for each, got %s", shape_text(shape), shape_text(own))
  end
  local positions
  if count == 0 or values.count == 0 then
    positions = core.allocate(device, "int64", own):fill(1)
  else
    local job = { file = "search", kernel = "insertion", name = "searchsorted", device = device, gives = "int64" }
    job.first, job.last, job.side, job.is_small = rank, #own, side, values.count <= plan.SMALL_WORK
    job.shape, job.float = { plan.split(own, job.first, job.last) }, "float32"
    job.shape[3], job.sorted = nil, as_numbers(sorted):reshape({ -1, shape[rank] })
    positions = core.set_shape(core.job(job, as_numbers(values)), own)
    job.sorted:free()
  end
  return (type(given_values) == "number" or type(given_values) == "boolean") and core.take(positions) or positions
end)

local UNIQUE_OPTIONS = { return_inverse = "boolean", return_counts = "boolean" }

methods.unique = blame.public("a:unique([options])", function(array, given)
  local device, dtype, count = core.inspect(array)
  local how, sorted = options.read("a:unique", given, UNIQUE_OPTIONS), array:reshape(count):sort()
  local starts = core.ones(count, { dtype = "bool", device = device })
  if count > 1 then
    local before, after = sorted[{ { 1, -2 } }], sorted[{ { 2, -1 } }]
    -- Only another NaN follows a NaN, and all of them count as one value.
    starts[{ { 2, -1 } }]:assign(floats[dtype] and before:ne(after):logical_and(before:eq(before)) or before:ne(after))
  end
  local firsts = starts:nonzero()
  local results = { sorted:gather(firsts) }
  if how.return_inverse then
    results[#results + 1] = results[1]:searchsorted(array)
  end
  if how.return_counts then
    local bounds = join.concat({ firsts, core.full(1, count + 1, { dtype = "int64", device = device }) })
    results[#results + 1] = bounds[{ { 2, #bounds } }] - firsts
  end
  return unpack(results)
end)

return methods
