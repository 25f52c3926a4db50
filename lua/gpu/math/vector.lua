-- The classes vec2, vec3 and vec4, and their constructors.
local class = require("gpu.math.class")
local layouts = require("gpu.math.layouts")

local error, getmetatable, select, type = error, getmetatable, select, type

---@class gpu.math.Vector: gpu.math.Methods
---@field x number
---@field y number
---@field z number of a vec3 or a vec4
---@field w number of a vec4
---@field [integer] number
---@operator add(gpu.math.Vector|number): gpu.math.Vector
---@operator sub(gpu.math.Vector|number): gpu.math.Vector
---@operator mul(gpu.math.Vector|number): gpu.math.Vector
---@operator div(gpu.math.Vector|number): gpu.math.Vector
---@operator unm: gpu.math.Vector

local Vec2, Vec3, Vec4 = layouts.xy("vec2"), layouts.xyz("vec3"), layouts.xyzw("vec4")

function Vec2.cross(a, b)
  return a.x * b.y - a.y * b.x
end

function Vec3.cross(a, b)
  return Vec3.new(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x)
end

function Vec3.extend(v, z)
  return Vec3.new(v.x, v.y, z)
end

function Vec4.extend(v, w)
  return Vec4.new(v.x, v.y, v.z, w)
end

---Completes a class, and gives its constructor.
---@param Class gpu.math.Class
---@param Shorter? gpu.math.Class
---@return fun(x: number|number[]|gpu.math.Vector, y?: number, z?: number, w?: number): gpu.math.Vector
local function define(Class, Shorter)
  local new, size, accepts = Class.new, Class.size, Class.accepts
  local usage = ("%s needs %d numbers, one number, a list of %d, or a vector with at least %d components%s"):format(
    Class.__name,
    size(),
    size(),
    size(),
    Shorter and "; or a " .. Shorter.__name .. " and a number" or ""
  )
  Class.kind = "vector"
  class.define(Class, {})

  function Class.is_list(t)
    return type(t) == "table" and getmetatable(t) == nil and #t == size() and accepts(t[1], t[2], t[3], t[4])
  end

  -- The arguments are counted, so that a nil among them is an error and does not select another form.
  return function(...)
    local count, x, y, z, w = select("#", ...), ...
    if count == size() and type(x) ~= "table" then
      if accepts(x, y, z, w) then
        return new(x, y, z, w)
      end
    elseif count == 1 then
      local Given = class.of(x)
      if Given and Given.kind == "vector" and Given.size() >= size() then
        return new(x.x, x.y, x.z, x.w)
      elseif Class.is_list(x) then
        return new(x[1], x[2], x[3], x[4])
      elseif type(x) == "number" then
        return new(x, x, x, x)
      end
    elseif count == 2 and Shorter and getmetatable(x) == Shorter and type(y) == "number" then
      return Class.extend(x, y)
    end
    error(usage, 2)
  end
end

return {
  Vec2 = Vec2,
  Vec3 = Vec3,
  Vec4 = Vec4,
  vec2 = define(Vec2),
  vec3 = define(Vec3, Vec2),
  vec4 = define(Vec4, Vec3),
}
