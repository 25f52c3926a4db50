-- gpu.svd, and gpu.lstsq, which goes by way of it.
local Call = require("gpu.linalg.call")
local blame = require("gpu.blame")
local core = require("gpu.core")
local factors = require("gpu.linalg.factors")
local floats = require("gpu.floats")
local plan = require("gpu.algorithms.plan")

local huge, max, min, sqrt, extend, FAULT = math.huge, math.max, math.min, math.sqrt, Call.extend, Call.FAULT

-- A longer matrix that is thin goes through QR first, since cuSOLVER's workspace grows with the square of its length.
local LONGEST_DIRECT = 1024

local svd = {}

---@param length integer
---@param k integer
---@param vectors? "reduced"|"full"
---@return gpu.DenseTask
local function task_for(length, k, vectors)
  return { routine = "gesvd", m = length, n = k, k = vectors == "full" and length or k, option = vectors ~= nil }
end

---A library wants a tall column-major matrix, which is a wide one of ours. It factors the transpose, so its u is our
---vh, and its vt our u.
---@param call gpu.DenseCall
---@param work gpu.Array finite matrices, which are overwritten
---@param vectors? "reduced"|"full"
---@return gpu.Array s, gpu.Array u, gpu.Array vh all temporary, and the last two only with vectors
local function decompose_wide(call, work, vectors)
  local count, k, length = #work, work.shape[2], work.shape[3]
  if length > LONGEST_DIRECT and length >= 2 * k and vectors ~= "full" then
    local r, q = factors.householder(call, work, k, vectors ~= nil)
    local square = call:keep(call:copy(call:keep(r), r.shape, { turns = "yes", fault = FAULT.OVERFLOW }))
    local s, u, vh = decompose_wide(call, square, vectors)
    return s, u, q and call:keep(vh:matmul(q)) or vh
  end
  local task, s = task_for(length, k, vectors), call:keep(call:allocate({ count, 1, k }))
  local u = vectors and call:keep(call:allocate({ count, k, k }))
  local vh = vectors and call:keep(call:allocate({ count, task.k, length }))
  local matrix = core.run_dense(task, work, s, vh, u)
  if matrix then
    call:fail("the iteration did not converge for %s", call:matrix_text(matrix))
  end
  ---@cast u gpu.Array
  ---@cast vh gpu.Array
  return s, u, vh
end

---@param call gpu.DenseCall
---@param a gpu.Array which has elements
---@param vectors? "reduced"|"full"
---@return gpu.Array s, gpu.Array u, gpu.Array vh in the shape of a's stack
local function decompose(call, a, vectors)
  local stack, m, n = Call.split(a.shape)
  local count, k, length, turns = Call.count(stack), min(m, n), max(m, n), m > n and "yes" or nil
  core.check_dense(task_for(length, k, vectors))
  local work =
    call:keep(call:copy(call:pack(a, { count, m, n }), { count, k, length }, { turns = turns, fault = FAULT.A }))
  call:check()
  local s, u, vh = decompose_wide(call, work, vectors)
  local function result(from)
    local rows, columns = from.shape[turns and 3 or 2], from.shape[turns and 2 or 3]
    local copy = call:copy(from, { count, rows, columns }, { turns = turns, fault = FAULT.OVERFLOW })
    return core.set_shape(copy, extend(stack, rows, columns))
  end
  s = core.set_shape(call:copy(s, s.shape, { fault = FAULT.OVERFLOW }), extend(stack, k))
  if vectors then
    u, vh = result(turns and vh or u), result(turns and u or vh)
  end
  call:check()
  return s, u, vh
end

---@param a gpu.Array|gpu.Table
---@param options? {full_matrices?: boolean, compute_uv?: boolean}
---@return gpu.Array u or, without `compute_uv`, s
---@return gpu.Array? s
---@return gpu.Array? vh
function svd.svd(a, options)
  local call, given = Call.new("gpu.svd", a)
  options = call:options(options, { full_matrices = "boolean", compute_uv = "boolean" })
  local vectors = options.compute_uv ~= false and (options.full_matrices and "full" or "reduced") or nil
  local s, u, vh
  if given.count > 0 then
    s, u, vh = decompose(call, given, vectors)
  else
    local stack, m, n = Call.split(given.shape)
    local k = min(m, n)
    s = call:allocate(extend(stack, k))
    if vectors == "full" then
      u, vh = factors.identities(call, m, m), factors.identities(call, n, n)
    elseif vectors then
      u, vh = call:allocate(extend(stack, m, k)), call:allocate(extend(stack, k, n))
    end
  end
  if vectors then
    return call:finish(u, s, vh)
  end
  return call:finish(s)
end

---The part of the greatest singular value up to which rounding can explain another. NumPy's bound for the arithmetic
---would be 0.1 for a million rows of float32, so there this takes the errors to be random.
---@param given gpu.FloatType
---@param computed gpu.FloatType
---@param m integer
---@param n integer
---@return number
local function default_cutoff(given, computed, m, n)
  local growth = computed == "float64" and max(m, n) or max(min(m, n), sqrt(max(m, n)))
  return max(floats[computed].epsilon * growth, floats[given].epsilon * sqrt(min(m, n)))
end

---@param matrices gpu.Array
---@return gpu.Array
local function transposed(matrices)
  return matrices:transpose(#matrices.shape - 1, #matrices.shape)
end

---@param call gpu.DenseCall
---@param a gpu.Array which has elements
---@param b gpu.Array matrices
---@param cutoff number
---@return gpu.Array x, gpu.Array ranks, gpu.Array s
local function fit(call, a, b, cutoff)
  local s, u, vh = decompose(call, a, "reduced")
  local stack, k = Call.split(a.shape), s.shape[#s.shape]
  local job = { from = call:pack(s, { Call.count(stack), k }), tolerance = call:keep(call:full({ 1 }, cutoff)) }
  job.shape, job.gives = job.from.shape, call.dtype
  local divisors = call:keep(call:run("dense", "divisors", job))
  local parts = call:keep(transposed(call:keep(u)):matmul(b))
  local x = transposed(call:keep(vh)):matmul(call:keep(parts / divisors:reshape(extend(stack, k, 1))))
  return x, call:keep(divisors:lt(huge)):sum(2), s
end

---@param call gpu.DenseCall
---@param array gpu.Array
---@param fault integer
---@return gpu.Array copy in the call's dtype
local function checked_copy(call, array, fault)
  if array.count == 0 then
    return call:allocate(array.shape)
  end
  local shape = { 1, 1, array.count }
  return core.set_shape(call:copy(call:pack(array, shape), shape, { fault = fault }), array.shape)
end

---@param a gpu.Array|gpu.Table
---@param b gpu.Array|gpu.Table
---@param options? {rcond?: number}
---@return gpu.Array x, gpu.Array residuals, integer|gpu.Array rank, gpu.Array s
function svd.lstsq(a, b, options)
  local call, matrices, given = Call.new("gpu.lstsq", a, b)
  local stack_of_b, sides = call:take_sides(matrices, given)
  local cutoff = call:options(options, { rcond = "number" }).rcond
  if cutoff and not (cutoff >= 0 and cutoff < huge) then
    blame.fail("the option 'rcond' must be a finite number from 0 up, got %s", core.describe(cutoff))
  end
  -- As in NumPy, float32 is fitted in doubles.
  local dtype, stack, m, n = call.dtype, Call.split(matrices.shape)
  call.dtype = plan.capacities[call.device].widest
  if matrices.count > 0 then
    core.check_dense(task_for(max(m, n), min(m, n), "reduced"))
  end
  matrices = call:keep(core.pack(matrices, call.dtype))
  given = core.set_shape(call:keep(checked_copy(call, given, FAULT.B)), extend(stack_of_b, m, sides or 1))

  local x, ranks, s
  if matrices.count > 0 then
    x, ranks, s = fit(call, matrices, given, min(cutoff or default_cutoff(dtype, call.dtype, m, n), 1))
  else
    x, s = call:full(extend(call.stack, n, sides or 1), 0), call:allocate(extend(stack, min(m, n)))
    ranks = core.zeros(Call.count(stack), { dtype = "int64", device = call.device })
  end
  local errors = call:keep(call:keep(matrices:matmul(call:keep(x))) - given)
  local residuals = call:keep(errors:dot(errors, #errors.shape - 1))

  call.dtype = dtype
  x = core.set_shape(checked_copy(call, x, FAULT.OVERFLOW), extend(call.stack, n, sides))
  residuals = core.set_shape(residuals:astype(dtype), extend(call.stack, sides or #call.stack == 0 and 1 or nil))
  s = call:keep(s):astype(dtype)
  if call.faults then
    call:check()
  end
  return call:finish(x, residuals, #stack > 0 and core.set_shape(ranks, stack) or core.take(ranks), s)
end

return svd
