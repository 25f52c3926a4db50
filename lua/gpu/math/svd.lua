-- Singular value decompositions, m = U diag(s) V^T. U and V are built from plane rotations alone, so they are rotations
-- whatever the rank of m, and a reflection shows as a negative last value. Nothing is compared with a tolerance.
local class = require("gpu.math.class")
local matrix = require("gpu.math.matrix")
local vector = require("gpu.math.vector")

local abs, max, min, sqrt = math.abs, math.max, math.min, math.sqrt
local Mat2, Mat3 = matrix.Mat2, matrix.Mat3
local vec2, vec3, dot = vector.Vec2.new, vector.Vec3.new, vector.Vec3.dot

local svd = {}

-- The cosine and sine of the angle of (x, y), and its length. The division keeps the squares from underflowing.
local function direction(x, y)
  local scale = abs(x) + abs(y)
  if scale <= 0 then
    return 1.0, 0.0, 0.0
  end
  x, y = x / scale, y / scale
  local length = sqrt(x * x + y * y)
  return x / length, y / length, length * scale
end

local function rotation(cosine, sine)
  return Mat2.new(vec2(cosine, -sine), vec2(sine, cosine))
end

---A mat2 is the sum of a scaled rotation and a scaled reflection. The singular values are the sum and the difference of
---their scales, and U turns by the mean of their angles.
---@param m gpu.math.Matrix
---@return gpu.math.Matrix u, gpu.math.Vector s, gpu.math.Matrix v
function svd.of_mat2(m)
  local a, b, c, d = m[1].x / 2, m[1].y / 2, m[2].x / 2, m[2].y / 2
  local turn_cos, turn_sin, turn = direction(a + d, c - b)
  local flip_cos, flip_sin, flip = direction(a - d, c + b)
  local sum_cos, sum_sin = turn_cos * flip_cos - turn_sin * flip_sin, turn_sin * flip_cos + turn_cos * flip_sin
  -- Both pairs point along half the angle. The one without cancellation is taken.
  local x, y = 1 + sum_cos, sum_sin
  if sum_cos < 0 then
    x, y = sum_sin, 1 - sum_cos
  end
  local cosine, sine = direction(x, y)
  local v = rotation(cosine * turn_cos + sine * turn_sin, sine * turn_cos - cosine * turn_sin)
  return rotation(cosine, sine), vec2(turn + flip, turn - flip), v
end

local function rotate(p, q, c, s)
  return vec3(c * p.x + s * q.x, c * p.y + s * q.y, c * p.z + s * q.z),
    vec3(c * q.x - s * p.x, c * q.y - s * p.y, c * q.z - s * p.z)
end

-- Rotates the pair p, q, and the pair that keeps the record of such rotations.
local function rotate_both(p, q, record_p, record_q, c, s)
  p, q = rotate(p, q, c, s)
  return p, q, rotate(record_p, record_q, c, s)
end

-- Jacobi's rotation, by at most 45 degrees. The small term avoids 0 / 0, and is a normal number in float32.
local function orthogonalize(p, q, record_p, record_q)
  local gap, overlap = dot(p, p) - dot(q, q), 2 * dot(p, q)
  local tangent = (gap < 0 and -overlap or overlap) / (abs(gap) + sqrt(gap * gap + overlap * overlap) + 1e-36)
  local cosine = 1 / sqrt(1 + tangent * tangent)
  return rotate_both(p, q, record_p, record_q, cosine, cosine * tangent)
end

-- A quarter turn swaps the two, and keeps the record a rotation.
local function longer_first(p, q, record_p, record_q)
  if dot(p, p) < dot(q, q) then
    return q, -p, record_q, -record_p
  end
  return p, q, record_p, record_q
end

-- A sum passes a NaN on, which a maximum may not.
local function magnitude(v)
  return abs(v.x) + abs(v.y) + abs(v.z)
end

local function axes()
  return vec3(1.0, 0.0, 0.0), vec3(0.0, 1.0, 0.0), vec3(0.0, 0.0, 1.0)
end

---One-sided Jacobi finds the V for which m V has orthogonal columns. It never forms m^T m, which would lose half the
---digits of a small value. Givens rotations then factor m V into U and a triangle, of which only the diagonal is not 0.
---@param m gpu.math.Matrix
---@return gpu.math.Matrix u, gpu.math.Vector s, gpu.math.Matrix v
function svd.of_mat3(m)
  local scale = magnitude(m[1]) + magnitude(m[2]) + magnitude(m[3])
  local columns = Mat3.transpose(Mat3.map(class.divide, m, scale > 0 and scale or 1.0))
  local b1, b2, b3 = columns[1], columns[2], columns[3]
  local v1, v2, v3 = axes()
  -- Three sweeps leave errors of up to 1e-5, and the fourth leaves only the rounding of doubles.
  for _ = 1, 4 do
    b1, b2, v1, v2 = orthogonalize(b1, b2, v1, v2)
    b1, b3, v1, v3 = orthogonalize(b1, b3, v1, v3)
    b2, b3, v2, v3 = orthogonalize(b2, b3, v2, v3)
  end
  b1, b2, v1, v2 = longer_first(b1, b2, v1, v2)
  b1, b3, v1, v3 = longer_first(b1, b3, v1, v3)
  b2, b3, v2, v3 = longer_first(b2, b3, v2, v3)

  local rows = Mat3.transpose(Mat3.new(b1, b2, b3))
  local r1, r2, r3 = rows[1], rows[2], rows[3]
  local u1, u2, u3 = axes()
  r1, r2, u1, u2 = rotate_both(r1, r2, u1, u2, direction(r1.x, r2.x))
  r1, r3, u1, u3 = rotate_both(r1, r3, u1, u3, direction(r1.x, r3.x))
  r2, r3, u2, u3 = rotate_both(r2, r3, u2, u3, direction(r2.y, r3.y))

  -- Rounding may have put equal values out of order.
  local middle = min(r2.y, r1.x)
  local s = vec3(r1.x, middle, max(-middle, min(r3.z, middle))) * scale
  return Mat3.transpose(Mat3.new(u1, u2, u3)), s, Mat3.transpose(Mat3.new(v1, v2, v3))
end

return svd
