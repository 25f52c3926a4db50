-- a:roll, a:pad, a:diag, a:tril and a:triu.
local blame = require("gpu.blame")
local core = require("gpu.core")
local dimensions = require("gpu.dimensions")
local join = require("gpu.join")
local options = require("gpu.options")

local abs, ipairs, max, min, next, type = math.abs, ipairs, math.max, math.min, next, type
local fail, range_along = blame.fail, dimensions.range_along

local methods = {}

-- No array has a larger size, and sums of a few such numbers do not wrap.
local MAX_SIZE = math.floor(2 ^ 56)

---@param value table
---@return integer keys of any kind
local function count_keys(value)
  local count = 0
  for _ in next, value do
    count = count + 1
  end
  return count
end

---@param array gpu.Array
---@return gpu.Scalar
local function zero_of(array)
  return array.dtype ~= "bool" and 0
end

---@param array gpu.Array
---@param dim integer
---@param shift integer from 1 to one less than the size
---@return gpu.Array
local function rolled(array, dim, shift)
  local size = array.shape[dim]
  return join.concat({ array[range_along(dim, size - shift + 1, size)], array[range_along(dim, 1, size - shift)] }, dim)
end

methods.roll = blame.public("a:roll(shift [, dim])", function(array, shifts, along)
  local _, _, count, shape = core.inspect(array)
  local is_list = type(along) == "table" and type(next(along)) == "number"
  local dims = is_list and along or options.read("a:roll", along, { dim = "any" }).dim
  local result, totals = dims == nil and array:reshape(count) or array, {}
  dims = type(dims) == "table" and dims or { dims == nil and 1 or dims }
  if type(shifts) == "table" and count_keys(shifts) ~= count_keys(dims) then
    fail("a:roll needs one shift, or one for each of its %d dimensions, got %d", count_keys(dims), count_keys(shifts))
  end
  local sizes, has_moved = result.shape, false
  for place = 1, count_keys(dims) do
    local dim = dimensions.check(dims[place], #sizes)
    local shift = core.check_integer(type(shifts) == "table" and shifts[place] or shifts, "a shift")
    totals[dim] = count > 0 and ((totals[dim] or 0) + shift % sizes[dim]) % sizes[dim] or 0
  end
  for dim = 1, #sizes do
    if (totals[dim] or 0) > 0 then
      result, has_moved = rolled(result, dim, totals[dim]), true
    end
  end
  result = has_moved and result or result:clone()
  return #sizes == #shape and result or result:reshape(shape)
end)

-- For each mode of a:pad, the element that stands at an offset from the first, where there are `size`. All are from 0.
local SOURCES = {
  edge = function(offset, size)
    return max(0, min(offset, size - 1))
  end,
  wrap = function(offset, size)
    return offset % size
  end,
  reflect = function(offset, size)
    local period = max(2 * size - 2, 1)
    return min(offset % period, period - offset % period)
  end,
  symmetric = function(offset, size)
    return min(offset % (2 * size), 2 * size - 1 - offset % (2 * size))
  end,
}

local PAD_OPTIONS = { value = "any", mode = { "constant", "edge", "reflect", "symmetric", "wrap" } }

---@param value any
---@return integer
local function check_width(value)
  local width = core.check_integer(value, "a width of a:pad")
  if width < 0 or width > MAX_SIZE then
    fail("a width of a:pad must be from 0 to 2^56, got %s", core.describe(width))
  end
  return width
end

---@param widths any
---@param rank integer
---@return integer[][] for each dimension, the widths before and after
local function read_widths(widths, rank)
  -- NumPy would give a lone pair to every dimension, and PyTorch to the last. They only agree on a vector.
  if rank == 1 and type(widths) == "table" and type(widths[1]) == "number" then
    widths = { widths }
  end
  local all, is_listed = {}, type(widths) == "table"
  for dim = 1, rank do
    local pair = not is_listed and { widths, widths } or widths[dim]
    local count = type(pair) == "table" and count_keys(pair)
    if is_listed and (count_keys(widths) ~= rank or count ~= 0 and count ~= 2) then
      fail("a:pad needs one width, or a list with {before, after} or {} for each of the %d dimensions", rank)
    end
    all[dim] = is_listed and count == 0 and { 0, 0 } or { check_width(pair[1]), check_width(pair[2]) }
  end
  return all
end

---Fills a part of the padding along one dimension from the elements that are there already.
---@param padded gpu.Array whose later dimensions are cut to the original's
---@param dim integer
---@param inside integer[] the first and last position of the original
---@param border integer[] likewise
---@param source fun(offset: integer, size: integer): integer
local function fill_border(padded, dim, inside, border, source)
  local indices, shape = {}, padded.shape
  for position = border[1], border[2] do
    indices[#indices + 1] = inside[1] + source(position - inside[1], inside[2] - inside[1] + 1)
  end
  for other = 1, #shape do
    shape[other] = other == dim and #indices or 1
  end
  local listed = core.array(indices, { dtype = "int64", device = padded.device }):reshape(shape)
  padded[range_along(dim, border[1], border[2])]:assign(padded:gather(listed, dim))
end

methods.pad = blame.public("a:pad(widths [, options])", function(array, widths, given)
  local device, dtype, _, shape = core.inspect(array)
  local how, inside = options.read("a:pad", given, PAD_OPTIONS), {}
  local source = SOURCES[how.mode]
  if source and how.value ~= nil then
    fail('a:pad takes a value only in the mode "constant", and the mode is "%s"', how.mode)
  end
  for dim, pair in ipairs(read_widths(widths, #shape)) do
    if source and shape[dim] == 0 and pair[1] + pair[2] > 0 then
      fail('a:pad cannot extend dimension %d, which is empty, in the mode "%s"', dim, how.mode)
    end
    inside[dim], shape[dim] = { pair[1] + 1, pair[1] + shape[dim] }, pair[1] + shape[dim] + pair[2]
  end
  local placement, value = { dtype = dtype, device = device }, how.value == nil and zero_of(array) or how.value or false
  local padded = source and core.empty(shape, placement) or core.full(shape, value, placement)
  padded[inside]:assign(array)
  for dim = 1, source and padded.count > 0 and #shape or 0 do
    local own = inside[dim]
    inside[dim] = {}
    for _, border in ipairs({ { 1, own[1] - 1 }, { own[2] + 1, shape[dim] } }) do
      if border[1] <= border[2] then
        fill_border(padded[inside], dim, own, border, source)
      end
    end
  end
  return padded
end)

---@param offset any
---@return integer which is as good as a larger one
local function check_offset(offset)
  return offset == nil and 0 or max(-MAX_SIZE, min(core.check_integer(offset, "the offset of a diagonal"), MAX_SIZE))
end

methods.diag = blame.public("a:diag([offset])", function(array, offset)
  local device, dtype, count, shape = core.inspect(array)
  offset = check_offset(offset)
  if #shape > 2 then
    fail("a:diag needs a vector or a matrix, got shape %s; see a:diagonal", blame.shape_text(shape))
  elseif #shape == 2 then
    return array:diagonal(offset):clone()
  end
  local matrix = core.zeros({ count + abs(offset), count + abs(offset) }, { dtype = dtype, device = device })
  matrix:diagonal(offset):assign(array)
  return matrix
end)

local function offset_of(row, column)
  return column - row
end

for name, keeps in next, { tril = "le", triu = "ge" } do
  methods[name] = blame.public(("a:%s([offset])"):format(name), function(array, offset)
    local device, _, _, shape = core.inspect(array)
    if #shape < 2 then
      fail("a:%s needs a matrix or a stack of them, got a vector", name)
    end
    local lazily = { lazy = true, dtype = "int64", device = device }
    local offsets = core.generate({ shape[#shape - 1], shape[#shape] }, offset_of, lazily)
    return core.where(offsets[keeps](offsets, check_offset(offset)), array, zero_of(array))
  end)
end

return methods
