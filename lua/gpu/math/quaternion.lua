-- The class quat, whose real part is w, and its constructor.
local class = require("gpu.math.class")
local layouts = require("gpu.math.layouts")
local vector = require("gpu.math.vector")

local error, getmetatable, select, type = error, getmetatable, select, type
local Vec3 = vector.Vec3

---@class gpu.math.Quaternion: gpu.math.Methods
---@field x number
---@field y number
---@field z number
---@field w number the real part
---@field [integer] number
---@operator add(gpu.math.Quaternion|number): gpu.math.Quaternion
---@operator sub(gpu.math.Quaternion|number): gpu.math.Quaternion
---@operator mul(gpu.math.Quaternion|number): gpu.math.Quaternion
---@operator mul(gpu.math.Vector): gpu.math.Vector
---@operator div(gpu.math.Quaternion|number): gpu.math.Quaternion
---@operator unm: gpu.math.Quaternion

local Quat = layouts.xyzw("quat")
local new = Quat.new
Quat.Vector = Vec3

function Quat.real(s)
  return new(0.0, 0.0, 0.0, s)
end

function Quat.conjugate(q)
  return new(-q.x, -q.y, -q.z, q.w)
end

function Quat.product(a, b)
  return new(
    a.w * b.x + a.x * b.w + a.y * b.z - a.z * b.y,
    a.w * b.y + a.y * b.w + a.z * b.x - a.x * b.z,
    a.w * b.z + a.z * b.w + a.x * b.y - a.y * b.x,
    a.w * b.w - a.x * b.x - a.y * b.y - a.z * b.z
  )
end

-- This is q v q* multiplied out for a q of length 1. The cross products read only its x, y and z.
function Quat.rotate(q, v)
  local t = Vec3.cross(q, v)
  local u = Vec3.cross(q, t)
  return Vec3.new(v.x + 2 * (q.w * t.x + u.x), v.y + 2 * (q.w * t.y + u.y), v.z + 2 * (q.w * t.z + u.z))
end

class.define_algebra(Quat, Quat.rotate)

---From x, y, z and w, from a real part alone, or as a copy.
---@param ... number|gpu.math.Quaternion
---@return gpu.math.Quaternion
local function quat(...)
  local count, x = select("#", ...), ...
  if count == 4 and Quat.accepts(...) then
    return new(...)
  elseif count == 1 and getmetatable(x) == Quat then
    ---@cast x gpu.math.Quaternion
    return new(x.x, x.y, x.z, x.w)
  elseif count == 1 and type(x) == "number" then
    return Quat.real(x)
  end
  error("quat needs 4 numbers, one number or a quat", 2)
end

return { Quat = Quat, quat = quat }
