-- Arrays and views for the interpreter, which tell an observer of each access to a cell.
local host = require("spec.support.host")
local single = require("spec.support.fuzz.single")

local memory = {}

local RANGES = {
  int8 = { -2 ^ 7, 2 ^ 7 - 1 },
  uint8 = { 0, 2 ^ 8 - 1 },
  int16 = { -2 ^ 15, 2 ^ 15 - 1 },
  uint16 = { 0, 2 ^ 16 - 1 },
  int32 = { -2 ^ 31, 2 ^ 31 - 1 },
  uint32 = { 0, 2 ^ 32 - 1 },
  int64 = { -2 ^ 53, 2 ^ 53 },
}

function memory.holds(dtype, number)
  local range = RANGES[dtype]
  if range then
    return number % 1 == 0 and number >= range[1] and number <= range[2]
  end
  return dtype == "float64" or single(number) == number
end

local function stored(dtype, number)
  if not memory.holds(dtype, number) then
    error(("an array of %s cannot hold this"):format(dtype))
  end
  return RANGES[dtype] and math.floor(number) + 0 or number * 1.0
end

-- A view is a nest of lists of cells, so views of one memory share those. A cell is {value, dtype, observe}.
local nests = setmetatable({}, { __mode = "k" })

local function map_cells(nest, convert)
  if type(nest) ~= "table" or nest.dtype then
    return convert(nest)
  end
  local mapped = {}
  for index, part in ipairs(nest) do
    mapped[index] = map_cells(part, convert)
  end
  return mapped
end

local function sliced(nest, keys, level)
  local key = keys[level]
  if not key then
    return nest
  elseif type(key) == "number" then
    return sliced(nest[key], keys, level + 1)
  end
  local parts = {}
  for index = key[1] or 1, key[2] or #nest, key[3] or 1 do
    parts[#parts + 1] = sliced(assert(nest[index]), keys, level + 1)
  end
  return parts
end

local function nest_of(shape, next_cell, level)
  local nest = {}
  for index = 1, shape[level] do
    nest[index] = level < #shape and nest_of(shape, next_cell, level + 1) or next_cell()
  end
  return nest
end

local view
local methods = {}

function methods:transpose()
  local nest, columns = nests[self], {}
  for column = 1, #nest[1] do
    columns[column] = sliced(nest, { {}, column }, 1)
  end
  return view(columns)
end

function methods:reshape(shape)
  local cells, taken = {}, 0
  map_cells(nests[self], function(cell)
    cells[#cells + 1] = cell
  end)
  return view(nest_of(shape, function()
    taken = taken + 1
    return assert(cells[taken])
  end, 1))
end

-- The observer sees an access through this view as `purpose`, if there is one, and else as a read or a write.
function view(nest, purpose)
  -- LuaJIT asks only a userdata for its length.
  local proxy = host.is_jit and host.globals.newproxy(true) or setmetatable({}, {})
  local meta, rows = getmetatable(proxy), {}
  function meta.__len()
    return #nest
  end
  function meta.__index(_, key)
    if type(key) ~= "number" then
      return methods[key] or view(sliced(nest, key, 1))
    end
    local part = nest[key]
    if not (part and part.dtype) then
      if part and not rows[key] then
        rows[key] = view(part)
      end
      return rows[key]
    end
    part.observe(part, purpose or "read")
    return part.value
  end
  function meta.__newindex(_, key, number)
    local cell = assert(nest[key], "index out of range")
    number = stored(cell.dtype, number)
    cell.observe(cell, purpose or "write", number)
    cell.value = number
  end
  nests[proxy] = nest
  return proxy
end

-- `observe(cell, purpose, new_value)` is called before each access, with a new value only for a store.
function memory.array(nested, dtype, observe)
  return view(map_cells(nested, function(number)
    return { value = stored(dtype, number), dtype = dtype, observe = observe }
  end))
end

function memory.full(shape, number, dtype, observe)
  local nested = nest_of(type(shape) == "table" and shape or { shape }, function()
    return number
  end, 1)
  return memory.array(nested, dtype, observe)
end

function memory.used_for(purpose, row)
  return view(nests[row], purpose)
end

-- A nested table of what `convert` gives for each cell.
function memory.contents(array, convert)
  return map_cells(nests[array], convert)
end

return memory
