-- The class complex, and its constructor.
local class = require("gpu.math.class")

local error, getmetatable, select, setmetatable, type = error, getmetatable, select, setmetatable, type
local cos, exp, sin = math.cos, math.exp, math.sin
---@diagnostic disable-next-line: deprecated
local atan2 = _VERSION == "Lua 5.1" and math.atan2 or math.atan

---@class gpu.math.Complex: gpu.math.Methods
---@field re number
---@field im number
---@operator add(gpu.math.Complex|number): gpu.math.Complex
---@operator sub(gpu.math.Complex|number): gpu.math.Complex
---@operator mul(gpu.math.Complex|number): gpu.math.Complex
---@operator div(gpu.math.Complex|number): gpu.math.Complex
---@operator pow(number): gpu.math.Complex
---@operator unm: gpu.math.Complex

local Complex = { __name = "complex" }

local function new(re, im)
  return setmetatable({ re = re, im = im }, Complex)
end

local function from_polar(radius, angle)
  return new(radius * cos(angle), radius * sin(angle))
end

function Complex.map(f, a, s)
  return new(f(a.re, s), f(a.im, s))
end

function Complex.zip(f, a, b)
  return new(f(a.re, b.re), f(a.im, b.im))
end

function Complex.dot(a, b)
  return a.re * b.re + a.im * b.im
end

function Complex.equal(a, b)
  return a.re == b.re and a.im == b.im
end

function Complex.parts(a)
  return { a.re, a.im }
end

function Complex.real(s)
  return new(s, 0.0)
end

function Complex.conjugate(a)
  return new(a.re, -a.im)
end

function Complex.product(a, b)
  return new(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re)
end

-- Negating 0 gives -0 on LuaJIT, but not where Lua 5.4 has an integer. The sign of a zero must not pick the angle,
-- and a sum drops it without dropping a gradient.
function Complex.arg(a)
  return atan2(a.im + 0.0, a.re + 0.0)
end

function Complex.exp(a)
  return from_polar(exp(a.re), a.im)
end

local function power(a, exponent)
  if exponent == 2 then
    return Complex.product(a, a)
  end
  return from_polar(Complex.dot(a, a) ^ (exponent / 2), Complex.arg(a) * exponent)
end

class.define_algebra(Complex, nil, power)

---From re and im, from a real part alone, or as a copy.
---@param ... number|gpu.math.Complex
---@return gpu.math.Complex
local function complex(...)
  local count, re, im = select("#", ...), ...
  if count == 2 and type(re) == "number" and type(im) == "number" then
    return new(re, im)
  elseif count == 1 and getmetatable(re) == Complex then
    ---@cast re gpu.math.Complex
    return new(re.re, re.im)
  elseif count == 1 and type(re) == "number" then
    return Complex.real(re)
  end
  error("complex needs 2 numbers, one number or a complex", 2)
end

return { Complex = Complex, complex = complex }
