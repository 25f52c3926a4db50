-- Elements of every dtype as bits, and plain Lua's stable sort of them, to hold a:sort and a:argsort against.
-- An element is two 32-bit words, since LuaJIT has no 64-bit integers and neither host keeps a NaN's bits.
local gpu = require("gpu")

local sorting = {}

local WORD = 2 ^ 32

sorting.SIZES =
  { bool = 1, int8 = 1, uint8 = 1, int16 = 2, uint16 = 2, int32 = 4, uint32 = 4, float32 = 4, int64 = 8, float64 = 8 }

local function word_bytes(word)
  local floor = math.floor
  return string.char(word % 256, floor(word / 2 ^ 8) % 256, floor(word / 2 ^ 16) % 256, floor(word / 2 ^ 24))
end

local function decode_float(is_negative, exponent, fraction, bias, fraction_bits)
  local magnitude = exponent == 2 * bias + 1 and (fraction == 0 and math.huge or 0 / 0)
    or exponent == 0 and fraction * 2 ^ -fraction_bits * 2 ^ (1 - bias)
    or (1 + fraction * 2 ^ -fraction_bits) * 2 ^ (exponent - bias)
  return is_negative and -magnitude or magnitude
end

-- The element's value. That of an int64 is the high word's, and the low word decides ties.
local function decode(dtype, low, high)
  if dtype == "float32" then
    return decode_float(low >= 2 ^ 31, math.floor(low / 2 ^ 23) % 256, low % 2 ^ 23, 127, 23)
  elseif dtype == "float64" then
    return decode_float(high >= 2 ^ 31, math.floor(high / 2 ^ 20) % 2048, high % 2 ^ 20 * WORD + low, 1023, 52)
  elseif dtype == "int64" then
    return high >= 2 ^ 31 and high - WORD or high, low
  elseif dtype == "bool" then
    return math.min(low, 1)
  end
  local range = 256 ^ sorting.SIZES[dtype]
  return dtype:find("^int") and low >= range / 2 and low - range or low
end

-- Keeps as many bits as the dtype has.
function sorting.element(dtype, low, high)
  local size = sorting.SIZES[dtype]
  low, high = low % math.min(256 ^ size, WORD), (high or 0) % WORD
  local value, rest = decode(dtype, low, high)
  return { bytes = (word_bytes(low) .. word_bytes(high)):sub(1, size), value = value, rest = rest or 0 }
end

-- Zeros, infinities, NaNs and the ends of each range, as the top word of some dtype.
local EDGES = { 0, 1, 0x7f, 0x80, 0xff, 0x7fff, 0x8000, 0xffff, 0x7fffffff, 0x80000000, 0x80000001, 0xffffffff }
for _, word in ipairs({ 0x7f7fffff, 0x7f800000, 0x7f800001, 0x7fc00000, 0x7fefffff, 0x7ff00000, 0x7ff80000 }) do
  EDGES[#EDGES + 1], EDGES[#EDGES + 2] = word, word + 2 ^ 31
end

local function any_word(random)
  return random:integer(0, 65535) * 65536 + random:integer(0, 65535)
end

local function from_top(dtype, top, low)
  return sorting.SIZES[dtype] == 8 and sorting.element(dtype, low, top) or sorting.element(dtype, top)
end

-- Each makes the element at a position.
local PATTERNS = {}
sorting.PATTERNS = PATTERNS

function PATTERNS.any(dtype, random)
  return sorting.element(dtype, any_word(random), any_word(random))
end

function PATTERNS.edges(dtype, random)
  return from_top(dtype, random:pick(EDGES), random:pick({ 0, 0, 1, WORD - 1 }))
end

function PATTERNS.mixed(dtype, random)
  return (random:chance(0.3) and PATTERNS.edges or PATTERNS.any)(dtype, random)
end

-- Clusters within clusters, so that leading bits settle little.
function PATTERNS.clusters(dtype, random)
  local function word()
    return (random:chance(0.02) and 2 ^ 30 or 0) + (random:chance(0.1) and 2 ^ 14 or 0) + random:integer(0, 3)
  end
  return sorting.element(dtype, word(), word())
end

-- Only the second byte differs, and for 8 bytes the seventh.
function PATTERNS.inner_bytes(dtype, random)
  return sorting.element(dtype, 7 + 256 * random:integer(0, 255), 65536 * random:integer(0, 255))
end

function PATTERNS.low_byte(dtype, random)
  return sorting.element(dtype, random:integer(0, 255))
end

function PATTERNS.constant(dtype)
  return sorting.element(dtype, 5)
end

function PATTERNS.rising(dtype, _, position)
  return sorting.element(dtype, position)
end

function PATTERNS.rising_with_ties(dtype, _, position)
  return sorting.element(dtype, math.floor(position / 3))
end

function sorting.elements(dtype, count, pattern, random)
  local elements = {}
  for position = 1, count do
    elements[position] = pattern(dtype, random, position)
  end
  return elements
end

local function stable_order(elements, start, length, descending)
  local order = {}
  for column = 1, length do
    order[column] = column
  end
  table.sort(order, function(i, j)
    local a, b = elements[start + i], elements[start + j]
    local x, y = a.value, b.value
    if x == y then
      x, y = a.rest, b.rest
    end
    if x < y or x > y then
      return (x < y) ~= descending
    elseif (x == x) ~= (y == y) then
      return x == x
    end
    return i < j
  end)
  return order
end

local function bytes_of(elements)
  local parts = {}
  for position, element in ipairs(elements) do
    parts[position] = element.bytes
  end
  return table.concat(parts)
end

function sorting.array(dtype, shape, elements)
  return gpu.frombytes(bytes_of(elements), shape, dtype)
end

-- Raises unless both methods are right for `array`, which holds `elements`, and leave it as it was.
function sorting.check(array, elements, descending, note)
  local shape, size = array.shape, sorting.SIZES[array.dtype]
  local length, direction = shape[#shape], descending and "descending" or "ascending"
  local label = ("%s {%s}, %s, %s"):format(array.dtype, table.concat(shape, ", "), direction, note or "")
  local sorted, order = array:sort({ descending = descending }), array:argsort({ descending = descending })
  assert(sorted.dtype == array.dtype and order.dtype == "int64", label)
  assert(table.concat(sorted.shape, " ") == table.concat(shape, " "), label)
  assert(table.concat(order.shape, " ") == table.concat(shape, " "), label)
  local bytes, positions = sorted:tobytes(), order:reshape(order.count):totable()
  for start = 0, #elements - 1, length do
    for column, wanted in ipairs(stable_order(elements, start, length, descending)) do
      local at = start + column
      if positions[at] ~= wanted then
        error(("%s: argsort has %s for %d at %d"):format(label, positions[at], wanted, at))
      elseif bytes:sub((at - 1) * size + 1, at * size) ~= elements[start + wanted].bytes then
        error(("%s: sort is wrong at %d"):format(label, at))
      end
    end
  end
  assert(array:tobytes() == bytes_of(elements), label .. ": the input has changed")
end

-- The same for a new array of one of the PATTERNS.
function sorting.check_pattern(dtype, shape, name, descending, random)
  local count = 1
  for _, size in ipairs(shape) do
    count = count * size
  end
  local elements = sorting.elements(dtype, count, PATTERNS[name], random)
  sorting.check(sorting.array(dtype, shape, elements), elements, descending, name)
end

return sorting
