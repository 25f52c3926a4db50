-- The C types of the random programs. LuaJIT never frees a type, so all programs share these.
local ffi = require("ffi")

ffi.cdef([[
  typedef struct { double x, y; } fuzz_vec;
  typedef struct { float x; int16_t y; } fuzz_narrow;
  typedef struct { fuzz_vec at, ends[2]; uint8_t bytes[3]; bool is_on; } fuzz_box;
]])

local Vec, Narrow, methods = ffi.typeof("fuzz_vec"), ffi.typeof("fuzz_narrow"), {}

function methods:sum()
  return self.x + self.y
end

function methods:move(distance)
  self.x = self.x + distance
  return self
end

local events = {
  __index = methods,
  __add = function(a, b)
    return Vec(a.x + b.x, a.y + b.y)
  end,
  __unm = function(a)
    return Vec(-a.y, a.x)
  end,
  __mul = function(a, b)
    return type(a) == "number" and Vec(a * b.x, b.y) or Vec(a.x, a.y * b)
  end,
  __lt = function(a, b)
    return a.y < b.y
  end,
}

return { Vec = ffi.metatype(Vec, events), Narrow = ffi.metatype(Narrow, events), Box = ffi.typeof("fuzz_box") }
