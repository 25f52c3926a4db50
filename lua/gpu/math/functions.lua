-- The functions that take an object. They check their operands, and are the methods of every class too.
local class = require("gpu.math.class")
local complex = require("gpu.math.complex")
local matrix = require("gpu.math.matrix")
local quaternion = require("gpu.math.quaternion")
local random = require("gpu.math.random")
local svd = require("gpu.math.svd")
local vector = require("gpu.math.vector")

local error, getmetatable, type = error, getmetatable, type
local abs, asin, cos, floor, sin, sqrt = math.abs, math.asin, math.cos, math.floor, math.sin, math.sqrt
local max, min = math.max, math.min
local class_of, divide, refuse, refuse_pair = class.of, class.divide, class.refuse, class.refuse_pair
local Complex, Mat2, Mat3, Quat, Vec3 = complex.Complex, matrix.Mat2, matrix.Mat3, quaternion.Quat, vector.Vec3

---@alias gpu.math.Object gpu.math.Vector|gpu.math.Matrix|gpu.math.Quaternion|gpu.math.Complex

---@class gpu.math.Methods
local methods = class.methods

-- The class of `a`, if it has the operation.
local function class_with(operation, a)
  local Class = class_of(a)
  return Class and Class[operation] and Class
end

local function is_vector(a)
  local Class = class_of(a)
  return Class ~= nil and Class.kind == "vector"
end

local function length(a)
  return sqrt(getmetatable(a).dot(a, a))
end

local function normalize(a)
  local size = length(a)
  return getmetatable(a).map(divide, a, size == 0 and 1.0 or size)
end

---The sum of the products of the matching components.
---@param a gpu.math.Object
---@param b gpu.math.Object
---@return number
function methods.dot(a, b)
  local Class = class_of(a)
  if not Class or getmetatable(b) ~= Class then
    refuse_pair("dot needs two objects of one class", a, b)
  end
  return getmetatable(a).dot(a, b)
end

---@param a gpu.math.Object
---@return number
function methods.length(a)
  if not class_of(a) then
    refuse("length needs a vector, a matrix, a quat or a complex", a)
  end
  return length(a)
end

---@param a gpu.math.Object
---@param b gpu.math.Object
---@return number
function methods.distance(a, b)
  local Class = class_of(a)
  if not Class or getmetatable(b) ~= Class then
    refuse_pair("distance needs two objects of one class", a, b)
  end
  return length(a - b)
end

---Zero stays zero.
---@generic T
---@param a T
---@return T
function methods.normalize(a)
  if not class_of(a) then
    refuse("normalize needs a vector, a matrix, a quat or a complex", a)
  end
  return normalize(a)
end

---@generic T
---@param a T
---@param b T
---@param t number gives `a` at 0 and `b` at 1
---@return T
function methods.lerp(a, b, t)
  local Class = class_of(a)
  if not (Class and getmetatable(b) == Class or type(a) == "number" and type(b) == "number") then
    refuse_pair("lerp needs two numbers, or two objects of one class", a, b)
  elseif type(t) ~= "number" then
    refuse("lerp needs a number for its fraction", t)
  end
  return a * (1 - t) + b * t
end

---@param a gpu.math.Vector
---@param b gpu.math.Vector
---@return any product a vec3 for two vec3, and a number for two vec2
function methods.cross(a, b)
  local Class = class_with("cross", a)
  if not Class or getmetatable(b) ~= Class then
    refuse_pair("cross needs two vec2 or two vec3", a, b)
  end
  return getmetatable(a).cross(a, b)
end

---@param a gpu.math.Vector
---@param b gpu.math.Vector
---@return gpu.math.Matrix product with `a[i] * b[j]` in row i and column j
function methods.outer(a, b)
  if not is_vector(a) or getmetatable(b) ~= getmetatable(a) then
    refuse_pair("outer needs two vectors of one size", a, b)
  end
  return getmetatable(a).outer(a, b)
end

---@param v gpu.math.Vector
---@param normal gpu.math.Vector of length 1
---@return gpu.math.Vector
function methods.reflect(v, normal)
  if not is_vector(v) or getmetatable(normal) ~= getmetatable(v) then
    refuse_pair("reflect needs two vectors of one size", v, normal)
  end
  return v - normal * (2 * getmetatable(v).dot(v, normal))
end

-- Whether `b` is a number, or a vector like `a`. The first must be a number or a vector itself.
local function fits(a, b)
  if is_vector(a) then
    return getmetatable(b) == getmetatable(a) or type(b) == "number"
  end
  return type(a) == "number" and type(b) == "number"
end

-- Applies `f` to each component of operands that fit.
local function apply(f, a, b)
  if type(a) ~= "table" then
    return f(a, b)
  elseif type(b) == "table" then
    return getmetatable(a).zip(f, a, b)
  end
  return getmetatable(a).map(f, a, b)
end

---@return fun(a: number|gpu.math.Vector, b: number|gpu.math.Vector, extra: nil): any
local function extreme(name, f)
  local needs = name .. " needs two operands that are numbers, or vectors of one size"
  return function(a, b, extra)
    if type(b) == "table" and type(a) ~= "table" and fits(b, a) then
      a, b = b, a
    elseif not fits(a, b) then
      refuse_pair(needs, a, b)
    end
    if extra ~= nil then
      error(needs, 2)
    end
    return apply(f, a, b)
  end
end

methods.min = extreme("min", min)
methods.max = extreme("max", max)

---@generic T
---@param a T a number or a vector
---@param low number|T
---@param high number|T
---@return T
function methods.clamp(a, low, high)
  if not fits(a, low) then
    refuse_pair("clamp needs a number or a vector, and bounds that are numbers or like it", a, low)
  elseif not fits(a, high) then
    refuse_pair("clamp needs a number or a vector, and bounds that are numbers or like it", a, high)
  end
  return apply(min, apply(max, a, low), high)
end

-- These drop the second argument that `apply` passes.
local function round_down(x)
  return floor(x)
end

local function magnitude(x)
  return abs(x)
end

---@generic T
---@param a T a number or a vector
---@return T
function methods.floor(a)
  if not is_vector(a) and type(a) ~= "number" then
    refuse("floor needs a number or a vector", a)
  end
  return apply(round_down, a)
end

---@param a number|gpu.math.Vector|gpu.math.Complex
---@return any magnitude that of each component of a vector, or the modulus of a complex
function methods.abs(a)
  if getmetatable(a) == Complex then
    return length(a)
  elseif not is_vector(a) and type(a) ~= "number" then
    refuse("abs needs a number, a vector or a complex", a)
  end
  return apply(magnitude, a)
end

-- The public form of an operation of one operand, which only some classes have.
local function unary(operation, operands)
  local needs = operation .. " needs " .. operands
  return function(a)
    if not class_with(operation, a) then
      refuse(needs, a)
    end
    return getmetatable(a)[operation](a)
  end
end

---@type fun(m: gpu.math.Matrix): gpu.math.Matrix
methods.transpose = unary("transpose", "a matrix")
---@type fun(m: gpu.math.Matrix): number
methods.det = unary("det", "a matrix")
---@type fun(m: gpu.math.Matrix): number
methods.trace = unary("trace", "a matrix")
---@type fun(a: gpu.math.Quaternion|gpu.math.Complex): any
methods.conjugate = unary("conjugate", "a quat or a complex")
---@type fun(z: gpu.math.Complex): number
methods.arg = unary("arg", "a complex")
---@type fun(z: gpu.math.Complex): gpu.math.Complex
methods.exp = unary("exp", "a complex")

---It is an error if the determinant, or the length of a quat or a complex, comes out as exactly 0.
---@generic T
---@param a T
---@return T
function methods.inverse(a)
  if not class_with("inverse_parts", a) then
    refuse("inverse needs a matrix, a quat or a complex", a)
  end
  local Class = getmetatable(a)
  local numerator, denominator = Class.inverse_parts(a)
  if denominator == 0 then
    error("this " .. Class.__name .. " is singular, and has no inverse", 2)
  end
  return Class.map(divide, numerator, denominator)
end

---Factors a mat2 or a mat3 into `u * mat3(s) * v:transpose()`, where `u` and `v` are rotations. The values in `s` fall
---in magnitude, and the last has the sign of the determinant.
---@param m gpu.math.Matrix
---@return gpu.math.Matrix u, gpu.math.Vector s, gpu.math.Matrix v
function methods.svd(m)
  if getmetatable(m) == Mat2 then
    return svd.of_mat2(m)
  elseif getmetatable(m) ~= Mat3 then
    refuse("svd needs a mat2 or a mat3", m)
  end
  return svd.of_mat3(m)
end

---The rotation about an axis, counterclockwise as seen from its tip.
---@param axis gpu.math.Vector of any length but 0
---@param angle number in radians
---@return gpu.math.Quaternion
function methods.axis_angle(axis, angle)
  if getmetatable(axis) ~= Vec3 or type(angle) ~= "number" then
    refuse_pair("axis_angle needs a vec3 and a number", axis, angle)
  end
  local size = length(axis)
  if size == 0 then
    error("axis_angle needs an axis that is not zero", 2)
  end
  local scale = sin(angle / 2) / size
  return Quat.new(axis.x * scale, axis.y * scale, axis.z * scale, cos(angle / 2))
end

---Turns from one rotation to another at a steady rate, the shorter way round.
---@param a gpu.math.Quaternion of length 1
---@param b gpu.math.Quaternion of length 1
---@param t number
---@return gpu.math.Quaternion
function methods.slerp(a, b, t)
  if getmetatable(a) ~= Quat or getmetatable(b) ~= Quat then
    refuse_pair("slerp needs two quats", a, b)
  elseif type(t) ~= "number" then
    refuse("slerp needs a number for its fraction", t)
  end
  local target = b * (Quat.dot(a, b) < 0 and -1 or 1)
  -- The chord gives a small angle accurately, which the dot product does not. The floor keeps the weights from 0.
  local angle = max(2 * asin(min(length(a - target) / 2, 1.0)), 1e-9)
  return normalize(a * sin((1 - t) * angle) + target * sin(t * angle))
end

methods.noise = random.noise

return methods
