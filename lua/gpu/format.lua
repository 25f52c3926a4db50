-- tostring of an array. Only the elements that are shown are downloaded.
local has_integers = require("gpu.core").has_integers

local GAP = "..."

local function number_text(value)
  if type(value) == "boolean" then
    return tostring(value)
  elseif value ~= value then
    return "nan"
  elseif has_integers and math.type(value) == "integer" then
    return ("%d"):format(value)
  end
  local is_whole = value % 1 == 0 and math.abs(value) < 1e15
  -- The locale may have its own decimal point.
  return ((is_whole and "%.0f" or "%.7g"):format(value):gsub("[^%w+-]+", "."))
end

-- LuaJIT refuses to read an int64 that it would round, and only seven digits of such a number are shown.
local function readable(array)
  local rounds = not has_integers and array.dtype == "int64" and not pcall(array.totable, array)
  return rounds and array:astype(array.device.float64 and "float64" or "float32") or array
end

-- A nest of lists of texts, with GAP where a dimension longer than `longest` is cut down to `edge` at each end.
local function gather(array, longest, edge)
  local length, items = #array, {}
  local ranges = length > longest and { { 1, edge }, { length - edge + 1, length } } or { { 1, length } }
  local is_vector = #array.shape == 1
  for part, range in ipairs(ranges) do
    if part > 1 then
      items[#items + 1] = GAP
    end
    local values = is_vector and readable(array[{ range }]):totable()
    for i = 1, range[2] - range[1] + 1 do
      items[#items + 1] = values and number_text(values[i]) or gather(array[range[1] + i - 1], longest, edge)
    end
  end
  return items
end

local function widest(items)
  local width = 0
  for _, item in ipairs(items) do
    width = math.max(width, type(item) == "table" and widest(item) or item ~= GAP and #item or 0)
  end
  return width
end

local function render(items, depth, rank, width)
  local texts = {}
  for i, item in ipairs(items) do
    if type(item) == "table" then
      texts[i] = render(item, depth + 1, rank, width)
    else
      texts[i] = item == GAP and GAP or (" "):rep(width - #item) .. item
    end
  end
  local separator = depth == rank and ", " or "," .. ("\n"):rep(math.min(rank - depth, 2)) .. (" "):rep(depth)
  return "{" .. table.concat(texts, separator) .. "}"
end

---@param array gpu.Array
---@return string
return function(array)
  local sizes, cells = {}, 1
  for dimension, size in ipairs(array.shape) do
    cells = cells * math.min(math.max(size, 1), 10)
    sizes[dimension] = ("%d"):format(size)
  end
  local items = cells <= 1000 and gather(array, 10, 3) or gather(array, 2, 1)
  return ("gpu.array {%s} of %s on %s\n%s"):format(
    table.concat(sizes, ", "),
    array.dtype,
    array.device.id,
    render(items, 1, #sizes, widest(items))
  )
end
