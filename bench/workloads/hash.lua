-- Four rounds of Bob Jenkins's mix of 32 bits, in each host's own bit operations.
if not package.loaded.jit then
  return assert(load([[
    return function(a)
      for _ = 1, 4 do
        a = (a + 0x7ED55D16 + (a << 12)) & 0xFFFFFFFF
        a = a ~ 0xC761C23C ~ (a >> 19)
        a = (a + 0x165667B1 + (a << 5)) & 0xFFFFFFFF
        a = ((a + 0xD3A2646C) ~ (a << 9)) & 0xFFFFFFFF
        a = (a + 0xFD7046C5 + (a << 3)) & 0xFFFFFFFF
        a = a ~ 0xB55A4F09 ~ (a >> 16)
      end
      return a
    end
  ]]))()
end

local bit = require("bit")

local bxor, lshift, rshift, tobit = bit.bxor, bit.lshift, bit.rshift, bit.tobit

---@param a integer
---@return integer
return function(a)
  for _ = 1, 4 do
    a = tobit(a + 0x7ED55D16 + lshift(a, 12))
    a = bxor(a, 0xC761C23C, rshift(a, 19))
    a = tobit(a + 0x165667B1 + lshift(a, 5))
    a = bxor(a + 0xD3A2646C, lshift(a, 9))
    a = tobit(a + 0xFD7046C5 + lshift(a, 3))
    a = bxor(a, 0xB55A4F09, rshift(a, 16))
  end
  return a % 0x100000000
end
