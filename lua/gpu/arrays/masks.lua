-- a:nonzero, a[mask] and a[mask] = values.
local blame = require("gpu.blame")
local core = require("gpu.core")
local plan = require("gpu.algorithms.plan")

local type, unpack = type, table.unpack or rawget(_G, "unpack")
local fail, shape_text = blame.fail, blame.shape_text

local masks = { methods = {} }

local function own_position(position)
  return position
end

local function is_positive(position)
  return position > 0
end

---It waits for the device.
---@param array gpu.Array
---@return gpu.Array positions in row-major order, of the elements that are neither false nor 0
local function positions_in(array)
  local device, _, count, shape = core.inspect(array)
  local flags = core.convert(array, "bool")
  local all = core.generate(count, own_position, { lazy = true, dtype = "int64", device = device })
  local marked = core.where(#shape == 1 and flags or flags:reshape(count), all, 0)
  local positions = marked:filter(is_positive)
  marked:free()
  return positions
end

masks.methods.nonzero = blame.public("a:nonzero()", function(array)
  local positions, shape, indices = positions_in(array), array.shape, {}
  if #shape == 1 then
    return positions
  end
  local job = { file = "search", kernel = "coordinate", name = "nonzero", device = array.device, gives = "int64" }
  job.shape, job.positions, job.stride = positions.shape, positions, 1
  for dim = #shape, 1, -1 do
    job.size = shape[dim]
    indices[dim] = #positions > 0 and core.job(job) or positions:clone()
    job.stride = job.stride * job.size
  end
  positions:free()
  return unpack(indices, 1, #shape)
end)

---@param array gpu.Array
---@param mask gpu.Array
---@return integer[] shape of the array, with the mask's dimensions as one
local function check_mask(array, mask)
  local device, _, _, shape = core.inspect(array)
  local _, _, count, leading = core.inspect(core.operand(mask, device))
  if not plan.is_same_shape(leading, { unpack(shape, 1, #leading) }) then
    fail("a mask must have the array's first sizes, got %s for an array of %s", shape_text(leading), shape_text(shape))
  end
  return { count, unpack(shape, #leading + 1) }
end

masks.select = core.public(function(array, mask)
  local shape = check_mask(array, mask)
  return array:reshape(shape):gather(positions_in(mask))
end)

---Where all that the mask picks get the same, nothing has to be counted, and so nothing waits.
---@param array gpu.Array
---@param mask gpu.Array
---@param row integer[] the shape of what one element of the mask picks, after a size of 1
---@param values any
local function fill(array, mask, row, values)
  local stored, shape = core.empty(row, { dtype = array.dtype, device = array.device }):assign(values), mask.shape
  for dim = #shape + 1, #array.shape do
    shape[dim] = 1
  end
  local mixed = core.where(#row > 1 and mask:reshape(shape) or mask, stored, array)
  array:assign(mixed)
  mixed:free()
end

masks.assign = core.public(function(array, mask, values)
  local shape = check_mask(array, mask)
  if type(values) == "table" then
    values = core.array(values, { dtype = array.dtype, device = array.device })
  end
  if not core.is_array(values) or #values.shape < #shape or values.count == 1 then
    fill(array, mask, { 1, unpack(shape, 2) }, values)
    return
  end
  local positions, rows = positions_in(mask), array:reshape(shape)
  if #values ~= #positions and #values ~= 1 then
    fail("the mask picks %d places, and the values have shape %s", #positions, shape_text(values.shape))
  end
  rows:scatter(positions, values)
  -- Where no strides could express that shape, the rows are a copy.
  if not core.overlaps(rows, array) then
    array:assign(rows:reshape(array.shape))
  end
end)

return masks
