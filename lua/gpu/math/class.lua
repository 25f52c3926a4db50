-- What the classes share: their operators, their methods, and the errors for a wrong operand.
--
-- A class is the metatable of its objects. It also holds their operations, which check nothing: the operators here and
-- the public functions do that, and a function refuses a class that lacks the operation that it needs.
local concat, format = table.concat, string.format
local error, getmetatable, ipairs, type = error, getmetatable, ipairs, type

---@class gpu.math.Class
---@field __name string
---@field map fun(f: function, a: any, s?: any): any an object of `f(component, s)`
---@field zip fun(f: function, a: any, b: any): any an object of `f` of the matching components
---@field dot fun(a: any, b: any): number
---@field equal fun(a: any, b: any): boolean
---@field parts fun(a: any): any[] what `tostring` shows
---@field [string] any

---The forms of a binary operator. One that is missing is an error.
---@class gpu.math.Forms
---@field same? function of two objects of the class
---@field number_right? function
---@field number_left? function
---@field vector? function of an object, and a vector of the class `Vector` that its class names

local class = {}

---Every object has the same methods, which functions.lua fills in.
class.methods = {}

---@param value any
---@return gpu.math.Class? class nil for anything but an object of this module
function class.of(value)
  if type(value) == "table" then
    local Class = getmetatable(value)
    if type(Class) == "table" and Class.module == "gpu.math" then
      return Class
    end
  end
  return nil
end

local function name_of(value)
  local Class = class.of(value)
  return Class and Class.__name or type(value)
end

---Blames the caller of the function that calls it, so that must be a public one, and the call no tail call.
---@param needs string
---@param a any
function class.refuse(needs, a)
  error(needs .. ", not " .. name_of(a), 3)
end

---Like `refuse`, for two operands.
---@param needs string
---@param a any
---@param b any
function class.refuse_pair(needs, a, b)
  error(needs .. ", not " .. name_of(a) .. " and " .. name_of(b), 3)
end

function class.add(a, b)
  return a + b
end

function class.subtract(a, b)
  return a - b
end

function class.multiply(a, b)
  return a * b
end

function class.divide(a, b)
  return a / b
end

local function negate(a)
  return -a
end

---The forms that apply `f` to each component, where a number stands for all of them.
---@param Class gpu.math.Class
---@param f fun(a: number, b: number): number
---@return gpu.math.Forms
function class.componentwise(Class, f)
  local map, zip = Class.map, Class.zip
  local function flipped(b, a)
    return f(a, b)
  end
  return {
    same = function(a, b)
      return zip(f, a, b)
    end,
    number_right = function(a, s)
      return map(f, a, s)
    end,
    number_left = function(s, b)
      return map(flipped, b, s)
    end,
  }
end

local function operator(Class, symbol, forms)
  local same, number_right, number_left, vector = forms.same, forms.number_right, forms.number_left, forms.vector
  local Vector = Class.Vector
  return function(a, b)
    if getmetatable(a) == Class then
      if same and getmetatable(b) == Class then
        return same(a, b)
      elseif vector and getmetatable(b) == Vector then
        return vector(a, b)
      elseif type(b) == "number" then
        return number_right(a, b)
      end
    elseif number_left and type(a) == "number" then
      return number_left(a, b)
    end
    error("cannot compute " .. name_of(a) .. " " .. symbol .. " " .. name_of(b), 2)
  end
end

-- Both hosts show a number alike this way, whether it is 1 or 1.0, and 0 or -0.
local function show(object)
  local Class, texts = getmetatable(object), {}
  for index, part in ipairs(Class.parts(object)) do
    texts[index] = type(part) == "table" and show(part) or format("%.14g", part == 0 and 0 or part)
  end
  return Class.__name .. "(" .. concat(texts, ", ") .. ")"
end

local EVENTS = { ["+"] = "__add", ["-"] = "__sub", ["*"] = "__mul", ["/"] = "__div", ["^"] = "__pow" }
local ARITHMETIC = { ["+"] = class.add, ["-"] = class.subtract, ["*"] = class.multiply, ["/"] = class.divide }

---Gives a class its metamethods.
---@param Class gpu.math.Class
---@param operators table<string, gpu.math.Forms?> by symbol; the rest of `+ - * /` work on each component
function class.define(Class, operators)
  local map, equal = Class.map, Class.equal
  for symbol, event in pairs(EVENTS) do
    local forms = operators[symbol] or ARITHMETIC[symbol] and class.componentwise(Class, ARITHMETIC[symbol])
    Class[event] = forms and operator(Class, symbol, forms)
  end
  function Class.__unm(a)
    return map(negate, a)
  end
  function Class.__eq(a, b)
    return getmetatable(a) == getmetatable(b) and equal(a, b)
  end
  Class.__index = Class.__index or class.methods
  Class.__tostring, Class.module = show, "gpu.math"
end

---Defines quaternions or complex numbers, among which a number is a real part. The class supplies `real`, `product`
---and `conjugate`.
---@param Class gpu.math.Class
---@param rotate? function the product with a vector
---@param power? function the power to a number
function class.define_algebra(Class, rotate, power)
  local map, dot, real, product, conjugate = Class.map, Class.dot, Class.real, Class.product, Class.conjugate
  local function with_reals(same)
    return {
      same = same,
      number_right = function(a, s)
        return same(a, real(s))
      end,
      number_left = function(s, b)
        return same(real(s), b)
      end,
    }
  end
  local times = class.componentwise(Class, class.multiply)
  times.same, times.vector = product, rotate
  local over = with_reals(function(a, b)
    return map(class.divide, product(a, conjugate(b)), dot(b, b))
  end)
  over.number_right = class.componentwise(Class, class.divide).number_right
  function Class.inverse_parts(a)
    return conjugate(a), dot(a, a)
  end
  class.define(Class, {
    ["+"] = with_reals(class.componentwise(Class, class.add).same),
    ["-"] = with_reals(class.componentwise(Class, class.subtract).same),
    ["*"] = times,
    ["/"] = over,
    ["^"] = power and { number_right = power },
  })
end

return class
