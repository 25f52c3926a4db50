-- Vectors, matrices, quaternions, complex numbers and noise, in plain Lua that also translates into kernels.
-- docs/math.md describes every name. Nothing in this folder needs the C module.
--
-- The translator inlines every call and keeps the objects in registers, provided that the code keeps to these rules:
--
-- - What depends on a class is decided by `type`, `getmetatable`, or a captured string, function or nil, which fold.
--   A captured number or boolean is a parameter of the launch, so constants are literals, and a size is a function.
-- - Nothing is written that outlives a call, and a kernel builds no string but the message of an error.
-- - Every loop has a literal bound, and every constant suits float32 as well as doubles.
local complex = require("gpu.math.complex")
local functions = require("gpu.math.functions")
local matrix = require("gpu.math.matrix")
local quaternion = require("gpu.math.quaternion")
local random = require("gpu.math.random")
local vector = require("gpu.math.vector")

---@class gpu.math: gpu.math.Methods
local gm = {
  vec2 = vector.vec2,
  vec3 = vector.vec3,
  vec4 = vector.vec4,
  mat2 = matrix.mat2,
  mat3 = matrix.mat3,
  mat4 = matrix.mat4,
  identity = matrix.identity,
  quat = quaternion.quat,
  complex = complex.complex,
  normal = random.normal,
}

for name, method in pairs(functions) do
  gm[name] = method
end

return gm
