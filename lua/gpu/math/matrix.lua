-- The classes mat2, mat3 and mat4, and their constructors. A matrix is a list of vectors, which are its rows.
local class = require("gpu.math.class")
local quaternion = require("gpu.math.quaternion")
local vector = require("gpu.math.vector")

local error, getmetatable, select, setmetatable, type = error, getmetatable, select, setmetatable, type
local Quat, Vec2, Vec3, Vec4 = quaternion.Quat, vector.Vec2, vector.Vec3, vector.Vec4
local vec2, vec3, vec4, cross = Vec2.new, Vec3.new, Vec4.new, Vec3.cross

---@class gpu.math.Matrix: gpu.math.Methods
---@field [integer] gpu.math.Vector
---@operator add(gpu.math.Matrix|number): gpu.math.Matrix
---@operator sub(gpu.math.Matrix|number): gpu.math.Matrix
---@operator mul(gpu.math.Matrix|number): gpu.math.Matrix
---@operator mul(gpu.math.Vector): gpu.math.Vector
---@operator div(number): gpu.math.Matrix
---@operator unm: gpu.math.Matrix

-- Each size has its own straight-line code for these, and `define` builds the rest from them:
--
--   each(f, a, b, c)    f(i, a, b, c) for the index of each row, as several results
--   inverse_parts(m)    the adjugate and the determinant
local Mat2 = { __name = "mat2", Vector = Vec2 }
local Mat3 = { __name = "mat3", Vector = Vec3 }
local Mat4 = { __name = "mat4", Vector = Vec4 }

function Mat2.new(a, b)
  return setmetatable({ a, b }, Mat2)
end

function Mat2.each(f, a, b, c)
  return f(1, a, b, c), f(2, a, b, c)
end

function Mat2.transpose(m)
  local a, b = m[1], m[2]
  return Mat2.new(vec2(a.x, b.x), vec2(a.y, b.y))
end

function Mat2.det(m)
  return Vec2.cross(m[1], m[2])
end

function Mat2.inverse_parts(m)
  local a, b = m[1], m[2]
  return Mat2.new(vec2(b.y, -a.y), vec2(-b.x, a.x)), Mat2.det(m)
end

function Mat3.new(a, b, c)
  return setmetatable({ a, b, c }, Mat3)
end

function Mat3.each(f, a, b, c)
  return f(1, a, b, c), f(2, a, b, c), f(3, a, b, c)
end

function Mat3.transpose(m)
  local a, b, c = m[1], m[2], m[3]
  return Mat3.new(vec3(a.x, b.x, c.x), vec3(a.y, b.y, c.y), vec3(a.z, b.z, c.z))
end

function Mat3.det(m)
  return Vec3.dot(m[1], cross(m[2], m[3]))
end

function Mat3.inverse_parts(m)
  local cofactors = Mat3.new(cross(m[2], m[3]), cross(m[3], m[1]), cross(m[1], m[2]))
  return Mat3.transpose(cofactors), Vec3.dot(m[1], cofactors[1])
end

function Mat3.of_rotation(q)
  local x, y, z, w = q.x, q.y, q.z, q.w
  return Mat3.new(
    vec3(1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w)),
    vec3(2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w)),
    vec3(2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y))
  )
end

function Mat4.new(a, b, c, d)
  return setmetatable({ a, b, c, d }, Mat4)
end

function Mat4.each(f, a, b, c)
  return f(1, a, b, c), f(2, a, b, c), f(3, a, b, c), f(4, a, b, c)
end

function Mat4.transpose(m)
  local a, b, c, d = m[1], m[2], m[3], m[4]
  return Mat4.new(
    vec4(a.x, b.x, c.x, d.x),
    vec4(a.y, b.y, c.y, d.y),
    vec4(a.z, b.z, c.z, d.z),
    vec4(a.w, b.w, c.w, d.w)
  )
end

-- The cofactors of a row that is put above the rows a, b and c.
local function cross4(a, b, c)
  local xy, xz, xw = b.x * c.y - b.y * c.x, b.x * c.z - b.z * c.x, b.x * c.w - b.w * c.x
  local yz, yw, zw = b.y * c.z - b.z * c.y, b.y * c.w - b.w * c.y, b.z * c.w - b.w * c.z
  return vec4(
    a.y * zw - a.z * yw + a.w * yz,
    a.z * xw - a.x * zw - a.w * xz,
    a.x * yw - a.y * xw + a.w * xy,
    a.y * xz - a.x * yz - a.z * xy
  )
end

function Mat4.det(m)
  return Vec4.dot(m[1], cross4(m[2], m[3], m[4]))
end

-- Each row comes first in an even permutation of the four, so no sign changes.
function Mat4.inverse_parts(m)
  local a, b, c, d = m[1], m[2], m[3], m[4]
  local cofactors = Mat4.new(cross4(b, c, d), cross4(a, d, c), cross4(d, a, b), cross4(c, b, a))
  return Mat4.transpose(cofactors), Vec4.dot(a, cofactors[1])
end

-- These take the 2 to 4 results of `each`.
local function sum(a, b, c, d)
  return d and a + b + c + d or c and a + b + c or a + b
end

local function all(a, b, c, d)
  return a and b and c ~= false and d ~= false
end

-- Gives a class its arithmetic.
local function define(Class)
  local Row, new, each, transpose = Class.Vector, Class.new, Class.each, Class.transpose
  local function map_row(i, f, m, s)
    return Row.map(f, m[i], s)
  end
  local function zip_row(i, f, a, b)
    return Row.zip(f, a[i], b[i])
  end
  local function dot_rows(i, a, b)
    return Row.dot(a[i], b[i])
  end
  local function equal_rows(i, a, b)
    return Row.equal(a[i], b[i])
  end
  local function row_times(i, m, v)
    return Row.dot(m[i], v)
  end
  local function apply(m, v)
    return Row.new(each(row_times, m, v))
  end
  local function product_row(i, a, columns)
    return apply(columns, a[i])
  end
  local function outer_row(i, a, b)
    return Row.map(class.multiply, b, a[i])
  end
  local function on_diagonal(i, m)
    return m[i][i]
  end

  function Class.map(f, m, s)
    return new(each(map_row, f, m, s))
  end
  function Class.zip(f, a, b)
    return new(each(zip_row, f, a, b))
  end
  function Class.dot(a, b)
    return sum(each(dot_rows, a, b))
  end
  function Class.equal(a, b)
    return all(each(equal_rows, a, b))
  end
  function Class.parts(m)
    return m
  end
  function Class.trace(m)
    return sum(each(on_diagonal, m))
  end
  function Row.outer(a, b)
    return new(each(outer_row, a, b))
  end

  local times = class.componentwise(Class, class.multiply)
  times.vector = apply
  function times.same(a, b)
    return new(each(product_row, a, transpose(b)))
  end
  -- A division by a matrix could mean its inverse or its components, so it is neither.
  class.define(
    Class,
    { ["*"] = times, ["/"] = { number_right = class.componentwise(Class, class.divide).number_right } }
  )
end

local function diagonal_row(i, Row, v)
  local row = Row.new(0.0, 0.0, 0.0, 0.0)
  row[i] = v[i]
  return row
end

local function is_row(i, Row, rows)
  return getmetatable(rows[i]) == Row or Row.is_list(rows[i])
end

local function copy_row(i, Row, rows)
  local row = rows[i]
  return Row.new(row[1], row[2], row[3], row[4])
end

-- These take all the numbers of a matrix as one list.
local function numbers_of_row(i, Row, numbers)
  local before = (i - 1) * Row.size()
  return numbers[before + 1], numbers[before + 2], numbers[before + 3], numbers[before + 4]
end

local function has_row(i, Row, numbers)
  return Row.accepts(numbers_of_row(i, Row, numbers))
end

local function take_row(i, Row, numbers)
  return Row.new(numbers_of_row(i, Row, numbers))
end

---Completes a class, and gives its constructor.
---@return fun(...: number|table): gpu.math.Matrix
local function constructor(Class)
  define(Class)
  local Row, new, each, size = Class.Vector, Class.new, Class.each, Class.Vector.size
  local usage = ("%s needs %d numbers, %d rows of %d, or a number or a %s for its diagonal%s"):format(
    Class.__name,
    size() * size(),
    size(),
    size(),
    Row.__name,
    Class.of_rotation and "; or a quat" or ""
  )
  return function(...)
    local count, first = select("#", ...), ...
    if count == size() * size() then
      local numbers = { ... }
      if all(each(has_row, Row, numbers)) then
        return new(each(take_row, Row, numbers))
      end
    elseif count == 1 and type(first) ~= "table" then
      if type(first) == "number" then
        return new(each(diagonal_row, Row, Row.new(first, first, first, first)))
      end
    elseif count == 1 and getmetatable(first) == Row then
      return new(each(diagonal_row, Row, first))
    elseif count == 1 and Class.of_rotation and getmetatable(first) == Quat then
      return Class.of_rotation(first)
    else
      local rows = count == 1 and first or { ... }
      if #rows == size() and all(each(is_row, Row, rows)) then
        return new(each(copy_row, Row, rows))
      end
    end
    error(usage, 2)
  end
end

local mat2, mat3, mat4 = constructor(Mat2), constructor(Mat3), constructor(Mat4)

---@param size 2|3|4 a literal, in a kernel
---@return gpu.math.Matrix
local function identity(size)
  if size == 2 then
    return mat2(1.0)
  elseif size == 3 then
    return mat3(1.0)
  elseif size == 4 then
    return mat4(1.0)
  end
  error("identity needs a size of 2, 3 or 4", 2)
end

return { Mat2 = Mat2, Mat3 = Mat3, mat2 = mat2, mat3 = mat3, mat4 = mat4, identity = identity }
