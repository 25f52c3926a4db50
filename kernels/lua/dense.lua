-- What goes before and after a library's factorization. A library's matrices are column-major, so they are indexed
-- here as [matrix][column][row].
local builtins = ... ---@type kernels.Builtins
local gpu, math = builtins.gpu, builtins.math
local abs, max, sqrt = math.abs, math.max, math.sqrt

---@class kernels.Dense
---@field faults gpu.Array for each kind of fault, the first matrix that has it
---@field from gpu.Array
---@field turns? "yes" rows and columns are exchanged
---@field keeps? "lower"|"upper" the triangle of the result that is not zero
---@field fault integer what a value that is not finite counts as
---@field tolerance gpu.Array of one element, which no other kernel is needed for
---@field peaks? gpu.Array the greatest magnitude in each matrix

local dense = {}

-- As in lua/gpu/linalg/call.lua.
dense.FAULT = { A = 1, B = 2, ASYMMETRY = 3, SINGULARITY = 4, OVERFLOW = 5 }

local FAULT = dense.FAULT

---@param job {faults: gpu.Array}
---@param value number
---@param fault integer
---@param matrix integer
---@return number value
function dense.finite(job, value, fault, matrix)
  if value - value ~= 0 then
    gpu.atomic_min(job.faults, fault, matrix)
  end
  return value
end

local finite = dense.finite

---@param job kernels.Dense
---@param matrix integer
---@param i integer
---@param j integer
---@return number
function dense.copy(job, matrix, i, j)
  if job.keeps == "lower" and j > i or job.keeps == "upper" and j < i then
    return 0.0
  end
  local from = job.from[matrix]
  return finite(job, job.turns and from[j][i] or from[i][j], job.fault, matrix)
end

---The mean of a matrix and its transpose. Without peaks, a pair is held against its diagonal elements, which bound it
---in a positive definite matrix.
---@param job kernels.Dense
---@param matrix integer
---@param i integer
---@param j integer
---@return number
function dense.symmetrize(job, matrix, i, j)
  local a = job.from[matrix]
  local ours, theirs = finite(job, a[i][j], FAULT.A, matrix), a[j][i]
  local scale = job.peaks and job.peaks[matrix] or max(sqrt(abs(a[i][i])) * sqrt(abs(a[j][j])), abs(ours))
  if abs(theirs - ours) > job.tolerance[1] * scale then
    gpu.atomic_min(job.faults, FAULT.ASYMMETRY, matrix)
  end
  return ours + (theirs - ours) / 2
end

---The singular values that count, and infinity for the others, so that dividing by them gives 0.
---@param job kernels.Dense
---@param matrix integer
---@param i integer
---@return number
function dense.divisors(job, matrix, i)
  local values = job.from[matrix]
  local value = finite(job, values[i], FAULT.OVERFLOW, matrix)
  return value > job.tolerance[1] * values[1] and value or 1 / (value - value)
end

return dense
