-- gpu.solve, by LU with partial pivoting.
--
-- Rows, and then columns, are first scaled by powers of two, which rounds nothing. So the units of an equation have no
-- say in the pivots, nor in whether a matrix counts as singular. Those of an unknown still may, so a second attempt
-- starts with the columns.
--
-- Singularity is judged by one step of Hager's estimate: if A y = probe, and A' z = sign(y), then no element of z
-- exceeds the 1-norm of the inverse, and for a nearly singular matrix the greatest comes close to it.
local builtins = ... ---@type kernels.Builtins
local library, gpu, math = builtins.library, builtins.gpu, builtins.math
local dense = builtins.require("dense")
local abs, max, min, finite, FAULT = math.abs, math.max, math.min, dense.finite, dense.FAULT
local frexp, ldexp = math.frexp, math.ldexp ---@diagnostic disable-line: deprecated

---@class kernels.Lu
---@field faults gpu.Array
---@field dtype gpu.FloatType
---@field a gpu.Array a matrix for each system, or one for all
---@field b gpu.Array systems x n x right-hand sides
---@field x gpu.Array like b; between `scale_sides` and `unscale`, with each right-hand side in a row
---@field room integer the size of a thread's own matrix
---@field fills_room? "yes"
---@field share integer the right-hand sides of a thread
---@field lu gpu.Array column-major
---@field pivots gpu.Array
---@field rows gpu.Array the scale of each
---@field columns gpu.Array the scale of each
---@field norms gpu.Array of each scaled column
---@field attempt 1|2
---@field step integer
---@field transposes? "yes"

local lu = {}

---@param job kernels.Lu
---@param peak number
---@return number scale that brings it near to 1, and is not subnormal
local function scale_for(job, peak)
  local _, exponent = frexp(peak)
  local reach = job.dtype == "float32" and 125 or 1021
  return ldexp(1.0, -max(-reach, min(exponent, reach)))
end

---Irregular, so that it is not at right angles to what a matrix of simple numbers lacks.
---@param i integer
---@return number
local function probe(i)
  local k = i % 128
  return 0.5 + (k * k * k * 997 + i % 1021 * 389) % 1009 / 1009
end

---@param job kernels.Lu
---@param norm number of the matrix
---@param z number
---@return boolean
local function shows_singularity(job, norm, z)
  local loss = norm * abs(z) * (job.dtype == "float32" and 2 ^ -23 or 2 ^ -52)
  return loss >= 1 or loss ~= loss
end

-- Small systems, each of which a thread solves in its own memory

---@return number norm
local function load_scaled(job, matrix, n, own, rows, columns)
  local a, norm = job.a[matrix], 0.0
  for j = 1, n do
    local peak = 0.0
    for i = 1, n do
      own[i][j] = finite(job, a[i][j], FAULT.A, matrix)
      peak = max(peak, abs(own[i][j]))
    end
    columns[j] = job.attempt == 2 and scale_for(job, peak) or 1.0
  end
  for i = 1, n do
    local peak = 0.0
    for j = 1, n do
      peak = max(peak, abs(own[i][j] * columns[j]))
    end
    rows[i] = scale_for(job, peak)
  end
  for j = 1, n do
    local peak, sum = 0.0, 0.0
    for i = 1, n do
      peak = max(peak, abs(own[i][j] * rows[i]))
    end
    columns[j] = scale_for(job, peak)
    for i = 1, n do
      own[i][j] = own[i][j] * rows[i] * columns[j]
      sum = sum + abs(own[i][j])
    end
    norm = max(norm, sum)
  end
  return norm
end

local function swapped(condition, a, b)
  return library.choose(condition, b, a), library.choose(condition, a, b)
end

---A GPU keeps a matrix in registers only if no index comes from data. Its compiler would make such an index of a branch
---on the pivot, so a tiny matrix of known size swaps by selecting.
local function factor(selects, n, own, rows, order)
  for k = 1, n do
    local pivot, largest = k, abs(own[k][k])
    for i = k + 1, n do
      if abs(own[i][k]) > largest then
        pivot, largest = i, abs(own[i][k])
      end
    end
    for i = k + 1, n do
      if selects or i == pivot then
        for j = 1, n do
          own[i][j], own[k][j] = swapped(i == pivot, own[i][j], own[k][j])
        end
        rows[i], rows[k] = swapped(i == pivot, rows[i], rows[k])
        order[i], order[k] = swapped(i == pivot, order[i], order[k])
      end
    end
    for i = k + 1, n do
      local ratio = own[i][k] / own[k][k]
      own[i][k] = ratio
      for j = k + 1, n do
        own[i][j] = own[i][j] - ratio * own[k][j]
      end
    end
  end
end

local function substitute(n, own, x, transposes)
  for i = 1, n do
    local sum = x[i]
    for j = 1, i - 1 do
      sum = sum - (transposes and own[j][i] or own[i][j]) * x[j]
    end
    x[i] = transposes and sum / own[i][i] or sum
  end
  for i = n, 1, -1 do
    local sum = x[i]
    for j = i + 1, n do
      sum = sum - (transposes and own[j][i] or own[i][j]) * x[j]
    end
    x[i] = transposes and sum or sum / own[i][i]
  end
end

---@param job kernels.Lu
---@param group integer of right-hand sides
---@param system integer
function lu.solve_small(job, group, system)
  local room, matrix = library.constant(job.room), min(system, #job.a)
  local n = job.fills_room and room or library.between(job.a.shape[2], 1, room)
  local own, order = gpu.private({ room, room }), gpu.private(room, "int32")
  local rows, columns, x = gpu.private(room), gpu.private(room), gpu.private(room)
  local norm = load_scaled(job, matrix, n, own, rows, columns)
  for i = 1, n do
    order[i], x[i] = i, probe(i)
  end
  factor(job.fills_room ~= nil and room <= 8, n, own, rows, order)

  substitute(n, own, x, false)
  for i = 1, n do
    x[i] = x[i] < 0 and -1.0 or 1.0
  end
  substitute(n, own, x, true)
  for i = 1, n do
    if shows_singularity(job, norm, x[i]) then
      gpu.atomic_min(job.faults, FAULT.SINGULARITY, matrix)
    end
  end

  for side = (group - 1) * job.share + 1, min(group * job.share, job.b.shape[3]) do
    for i = 1, n do
      x[i] = finite(job, job.b[system][order[i]][side], FAULT.B, system) * rows[i]
    end
    substitute(n, own, x, false)
    for i = 1, n do
      job.x[system][i][side] = finite(job, x[i] * columns[i], FAULT.OVERFLOW, system)
    end
  end
end

-- The steps around getrf and getrs

---Also starts the probe.
---@param job kernels.Lu
---@param matrix integer
---@param i integer
function lu.scale_rows(job, matrix, i)
  local row, peak = job.a[matrix][i], 0.0
  for j = 1, #row do
    peak = max(peak, abs(finite(job, row[j], FAULT.A, matrix) * job.columns[matrix][j]))
  end
  job.rows[matrix][i], job.x[matrix][i] = scale_for(job, peak), probe(i)
end

---@param job kernels.Lu
---@param matrix integer
---@param j integer
function lu.scale_columns(job, matrix, j)
  local a, rows, peak, sum = job.a[matrix], job.rows[matrix], 0.0, 0.0
  for i = 1, #a do
    local size = abs(a[i][j] * rows[i])
    peak, sum = max(peak, size), sum + size
  end
  local scale = scale_for(job, peak)
  job.columns[matrix][j], job.norms[matrix][j] = scale, sum * scale
end

---@param job kernels.Lu
---@param matrix integer
---@param j integer
---@param i integer
---@return number
function lu.scale(job, matrix, j, i)
  return job.a[matrix][i][j] * job.rows[matrix][i] * job.columns[matrix][j]
end

---@param job kernels.Lu
---@param matrix integer
---@param i integer
function lu.take_signs(job, matrix, i)
  job.x[matrix][i] = job.x[matrix][i] < 0 and -1.0 or 1.0
end

---@param job kernels.Lu
---@param matrix integer
function lu.judge(job, matrix)
  local z, norms, norm = job.x[matrix], job.norms[matrix], 0.0
  for j = 1, #norms do
    norm = max(norm, norms[j])
  end
  for i = 1, #z do
    if shows_singularity(job, norm, z[i]) then
      gpu.atomic_min(job.faults, FAULT.SINGULARITY, matrix)
    end
  end
end

---@param job kernels.Lu
---@param system integer
---@param side integer
---@param i integer
---@return number
function lu.scale_sides(job, system, side, i)
  return finite(job, job.b[system][i][side], FAULT.B, system) * job.rows[min(system, #job.rows)][i]
end

---@param job kernels.Lu
---@param system integer
---@param i integer
---@param side integer
---@return number
function lu.unscale(job, system, i, side)
  return finite(job, job.x[system][side][i] * job.columns[min(system, #job.columns)][i], FAULT.OVERFLOW, system)
end

-- In place of getrf and getrs. A pivot of 0 leaves NaN or infinity, which the estimate meets.

---A block for each matrix picks a step's pivot, brings up its row, and divides its column.
---@param job kernels.Lu
function lu.pivot(job)
  local matrix, thread, threads, k = gpu.block_id(), gpu.thread_id(), gpu.block_size(), job.step
  local columns = job.lu[matrix]
  local column, n, place, best = columns[k], #columns, k, -1.0
  for i = k + thread - 1, n, threads do
    if abs(column[i]) > best then
      place, best = i, abs(column[i])
    end
  end
  local largest = gpu.block_reduce(best, library.maximum)
  local pivot = gpu.block_reduce(best == largest and place or n, library.minimum)
  gpu.barrier()
  for j = thread, n, threads do
    columns[j][k], columns[j][pivot] = columns[j][pivot], columns[j][k]
  end
  gpu.barrier()
  for i = k + thread, n, threads do
    column[i] = column[i] / column[k]
  end
  if thread == 1 then
    job.pivots[matrix][k] = pivot
  end
end

---@param job kernels.Lu
---@param matrix integer
---@param j integer from the step's column
---@param i integer from its row
function lu.eliminate(job, matrix, j, i)
  local columns, k = job.lu[matrix], job.step
  columns[k + j][k + i] = columns[k + j][k + i] - columns[k][k + i] * columns[k + j][k]
end

---One triangle's part of a substitution. With a diagonal, each element is divided where it is used, and again for good
---at the end, which saves a barrier in each step.
local function sweep(job, columns, x, goes_down, has_diagonal)
  local thread, threads, n = gpu.thread_id(), gpu.block_size(), #x
  for step = 1, n do
    local k = goes_down and step or n + 1 - step
    local known = has_diagonal and x[k] / columns[k][k] or x[k]
    for i = (goes_down and k or 0) + thread, goes_down and n or k - 1, threads do
      x[i] = x[i] - (job.transposes and columns[i][k] or columns[k][i]) * known
    end
    gpu.barrier()
  end
  if has_diagonal then
    for i = thread, n, threads do
      x[i] = x[i] / columns[i][i]
    end
    gpu.barrier()
  end
end

---A block for each right-hand side. The transpose serves only the estimate, so its solution stays in the pivots' order.
---@param job kernels.Lu
function lu.substitute(job)
  local matrix = library.quotient(gpu.block_id() - 1, job.share) + 1
  local columns, x = job.lu[matrix], job.x[gpu.block_id()]
  if not job.transposes and gpu.thread_id() == 1 then
    for k = 1, #x do
      local pivot = job.pivots[matrix][k]
      x[k], x[pivot] = x[pivot], x[k]
    end
  end
  gpu.barrier()
  sweep(job, columns, x, true, job.transposes ~= nil)
  sweep(job, columns, x, false, job.transposes == nil)
end

return lu
