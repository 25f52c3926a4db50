-- The values of float16 and bfloat16, from the definitions of the formats.
local halves = {}

local FRACTION_BITS = { float16 = 10, bfloat16 = 7 }

-- With `is_unbounded`, the pattern of infinity stands for the next power of two.
local function value_of(dtype, bits, is_unbounded)
  local steps = 2 ^ FRACTION_BITS[dtype]
  local exponents = 32768 / steps
  local exponent, fraction = math.floor(bits % 32768 / steps), bits % steps
  local size = (exponent == 0 and 2 * fraction or steps + fraction) / steps * 2 ^ (exponent - (exponents / 2 - 1))
  if exponent == exponents - 1 and not is_unbounded then
    size = fraction == 0 and math.huge or 0 / 0
  end
  return bits >= 32768 and -size or size
end

local function infinity_of(dtype)
  return math.floor(32768 - 2 ^ FRACTION_BITS[dtype])
end

-- Every `step`th pattern and the special ones, as bytes and as values.
function halves.patterns(dtype, step)
  local list = { 1, 32768, infinity_of(dtype), infinity_of(dtype) + 1, 32768 + infinity_of(dtype) }
  for bits = 0, 65535, step do
    list[#list + 1] = bits
  end
  local bytes, values = {}, {}
  for i, bits in ipairs(list) do
    bytes[i], values[i] = string.char(bits % 256, math.floor(bits / 256)), value_of(dtype, bits)
  end
  return table.concat(bytes), values
end

-- Numbers at the tie above every `step`th half, and `gap` of its size to either side; and what they round to.
function halves.near_ties(dtype, gap, step)
  local inputs, expected = { math.huge, 0 / 0, -1 / math.huge }, { math.huge, 0 / 0, -1 / math.huge }
  local function add(bits)
    local tie = (value_of(dtype, bits) + value_of(dtype, bits + 1, true)) / 2
    local distance = math.max(tie * gap, 2 ^ -149)
    for side, rounded in pairs({ [-1] = bits, [0] = bits + bits % 2, [1] = bits + 1 }) do
      for sign = -1, 1, 2 do
        inputs[#inputs + 1] = sign * (tie + side * distance)
        expected[#inputs] = sign * value_of(dtype, rounded)
      end
    end
  end
  for bits = 0, infinity_of(dtype) - 1, step do
    add(bits)
  end
  add(math.floor(2 ^ FRACTION_BITS[dtype]) - 1)
  add(infinity_of(dtype) - 1)
  return inputs, expected
end

return halves
