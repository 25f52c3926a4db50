-- gpu.cholesky, gpu.qr and gpu.eigh. A library's matrices are column-major, so each of its stacks is count x columns x
-- rows here.
local Call = require("gpu.linalg.call")
local blame = require("gpu.blame")
local core = require("gpu.core")
local floats = require("gpu.floats")
local sequences = require("gpu.sequences")

local min, sqrt, extend, FAULT = math.min, math.sqrt, Call.extend, Call.FAULT

local factors = {}

---The square factor of a matrix with no elements.
---@param call gpu.DenseCall
---@param rows integer
---@param columns integer as many, or 0
---@return gpu.Array
function factors.identities(call, rows, columns)
  local result = call:allocate(extend(call.stack, rows, columns))
  return result.count > 0 and result:assign(sequences.eye(rows, { dtype = call.dtype, device = call.device })) or result
end

---@param call gpu.DenseCall
---@param from gpu.Array
---@param peaks? gpu.Array
---@return gpu.Array
local function symmetrize(call, from, peaks)
  local tolerance = call:keep(call:full({ 1 }, sqrt(floats[call.dtype].epsilon)))
  local job = { from = from, peaks = peaks, tolerance = tolerance, shape = from.shape, gives = call.dtype }
  local result = call:keep(call:run("dense", "symmetrize", job))
  call:check()
  return result
end

---@param a gpu.Array|gpu.Table
---@param options? {upper?: boolean}
---@return gpu.Array
function factors.cholesky(a, options)
  local call, given = Call.new("gpu.cholesky", a)
  local n, is_upper = call:check_square(given), call:options(options, { upper = "boolean" }).upper
  if given.count == 0 then
    return call:allocate(given.shape)
  end
  local task = { routine = "potrf", m = n, n = n }
  core.check_dense(task)
  local work = symmetrize(call, call:pack(given, { Call.count(call.stack), n, n }))
  local matrix, order = core.run_dense(task, work)
  if matrix then
    call:fail("%s is not positive definite, as its first %d x %d elements show", call:matrix_text(matrix), order, order)
  end
  local how = { turns = not is_upper and "yes" or nil, keeps = is_upper and "upper" or "lower", fault = FAULT.OVERFLOW }
  local result = call:copy(work, work.shape, how)
  call:check()
  return call:finish(core.set_shape(result, given.shape))
end

---@param call gpu.DenseCall
---@param work gpu.Array a library's finite matrices, which are overwritten
---@param rows integer of R
---@param gives_q boolean
---@return gpu.Array r
---@return gpu.Array? q as the library has it
function factors.householder(call, work, rows, gives_q)
  local count, n, m = #work, work.shape[2], work.shape[3]
  local k = min(m, n)
  local tau = call:keep(call:allocate({ count, k }))
  core.run_dense({ routine = "geqrf", m = m, n = n }, work, tau)
  local r = call:copy(work, { count, rows, n }, { turns = "yes", keeps = "upper", fault = FAULT.OVERFLOW })
  call:check()
  if not gives_q then
    return r
  end
  local q = work
  if rows ~= n then
    q = call:keep(call:full({ count, rows, m }, 0))
    q[{ {}, { 1, k } }] = work[{ {}, { 1, k } }]
  end
  core.run_dense({ routine = "orgqr", m = m, n = rows, k = k }, q, tau)
  return r, q
end

---@param a gpu.Array|gpu.Table
---@param options? {mode?: "reduced"|"complete"|"r"}
---@return gpu.Array q or, in the mode "r", r
---@return gpu.Array? r
function factors.qr(a, options)
  local call, given = Call.new("gpu.qr", a)
  local mode = call:options(options, { mode = "string" }).mode or "reduced"
  if mode ~= "reduced" and mode ~= "complete" and mode ~= "r" then
    blame.fail([[the option 'mode' must be "reduced", "complete" or "r", got %s]], core.describe(mode))
  end
  local stack, m, n = Call.split(given.shape)
  local count, rows = Call.count(stack), mode == "complete" and m or min(m, n)
  if given.count == 0 then
    local r = call:allocate(extend(stack, rows, n))
    if mode == "r" then
      return r
    end
    return factors.identities(call, m, rows), r
  end
  core.check_dense({ routine = "geqrf", m = m, n = n })
  core.check_dense({ routine = "orgqr", m = m, n = rows, k = 1 })
  local work = call:copy(call:pack(given, { count, m, n }), { count, n, m }, { turns = "yes", fault = FAULT.A })
  call:keep(work)
  call:check()
  local r, columns = factors.householder(call, work, rows, mode ~= "r")
  core.set_shape(r, extend(stack, rows, n))
  if not columns then
    return call:finish(r)
  end
  local q = call:copy(columns, { count, m, rows }, { turns = "yes", fault = FAULT.OVERFLOW })
  call:check()
  return call:finish(core.set_shape(q, extend(stack, m, rows)), r)
end

---@param a gpu.Array|gpu.Table
---@param options? {eigvals_only?: boolean}
---@return gpu.Array values
---@return gpu.Array? vectors
function factors.eigh(a, options)
  local call, given = Call.new("gpu.eigh", a)
  local n, has_vectors = call:check_square(given), not call:options(options, { eigvals_only = "boolean" }).eigvals_only
  local values, vectors
  if given.count == 0 then
    values, vectors = call:allocate(extend(call.stack, n)), has_vectors and call:allocate(given.shape)
  else
    local count, task = Call.count(call.stack), { routine = "syevd", m = n, n = n, option = has_vectors }
    core.check_dense(task)
    local packed = call:pack(given, { count, n, n })
    local work = symmetrize(call, packed, call:keep(packed:reshape({ count, n * n }):abs():max(2)))
    local found = call:keep(call:allocate({ count, 1, n }))
    local matrix = core.run_dense(task, work, found)
    if matrix then
      call:fail("the iteration did not converge for %s", call:matrix_text(matrix))
    end
    values = core.set_shape(call:copy(found, found.shape, { fault = FAULT.OVERFLOW }), extend(call.stack, n))
    vectors = has_vectors and call:copy(work, work.shape, { turns = "yes", fault = FAULT.OVERFLOW })
    call:check()
  end
  if vectors then
    return call:finish(values, core.set_shape(vectors, given.shape))
  end
  return call:finish(values)
end

return factors
