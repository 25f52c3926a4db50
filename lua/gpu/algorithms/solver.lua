-- The solver of gpu.cg: preconditioned conjugate gradients.
--
-- A *descent* starts from the true residual, and builds a correction to x until its own running residual is small
-- enough. The two drift apart by rounding, so only the true one ends a solve, and another descent may follow.
-- Residuals are scaled by a power of two that brings b near 1, which keeps their squares in range.
--
-- Dot products stay on the device, in slots. The host queues a batch of iterations, and then reads what they logged.
-- A group has a subclass, which replaces the methods that run passes.
local blame = require("gpu.blame")
local core = require("gpu.core")
local floats = require("gpu.floats")
local is_same_shape = require("gpu.algorithms.plan").is_same_shape
local multigrid = require("gpu.algorithms.multigrid")
local sparse = require("gpu.algorithms.sparse")

local abs, floor, huge, log = math.abs, math.floor, math.huge, math.log
local max, min, sqrt = math.max, math.min, math.sqrt
local format, ipairs, next, setmetatable, type = string.format, ipairs, next, setmetatable, type
local describe, run, short_text = core.describe, sparse.run, core.short_text
local FACTOR, SLOT, fail, shape_text = sparse.FACTOR, sparse.SLOT, blame.fail, blame.shape_text

local DEFAULT_TOLERANCE = { float32 = 1e-5, float64 = 1e-8 }

-- A batch is the iterations between two waits for the device.
local FIRST_BATCH, LONGEST_BATCH = 3, 64
-- A function that takes this many iterations is tested for symmetry.
local ITERATIONS_BEFORE_DOUBT = 100
-- A descent that ends with more than this share of the true residual has met the limit of the dtype.
local LEAST_PROGRESS = 0.7

---@class gpu.Solver: gpu.Workspace
---@field kind "sparse"|"dense"|"function"
---@field A any
---@field b gpu.Array a copy once the solve begins, which nothing that a function does can change
---@field shape integer[] of b
---@field x0? gpu.Array
---@field precondition? "jacobi"|"amg"|gpu.LinearFunction
---@field tolerance number
---@field max_iterations integer
---@field iterations integer
---@field norm number of b, scaled
---@field least number the least running residual of this descent
local Solver = setmetatable({}, { __index = sparse.Workspace })
Solver.__index = Solver

---@alias gpu.Stop "target"|"limit"|"not finite"|"matrix"|"preconditioner"

-- The arguments

---@param options any
local function check_options(options)
  core.check_options(options, "gpu.cg")
  for key, value in next, options do
    if key == "precondition" then
      if type(value) ~= "function" and value ~= "jacobi" and value ~= "amg" then
        fail([[the option 'precondition' must be "jacobi", "amg" or a function, got %s]], describe(value))
      end
    elseif key == "tolerance" then
      if type(value) ~= "number" or not (value >= 0 and value < huge) then
        fail("the option 'tolerance' must be a finite number from 0 up, got %s", describe(value))
      end
    elseif key == "max_iterations" then
      if core.check_integer(value, "the option 'max_iterations'") < 0 then
        fail("the option 'max_iterations' must not be negative, got %s", describe(value))
      end
    elseif key ~= "x0" then
      local shown = type(key) == "string" and "'" .. blame.printable(key) .. "'" or describe(key)
      fail("unknown option %s for gpu.cg, which takes x0, tolerance, max_iterations and precondition", shown)
    end
  end
end

---A and b choose the device and the dtype. Tables then become arrays, which may widen that dtype.
---@param given table<string, any>
---@param names string[] of those that must be arrays or tables
function Solver:place_arguments(given, names)
  local function admit(name, dtype)
    self[name] = core.operand(given[name], self.device, dtype)
    local own = self[name].dtype
    if own == "bool" then
      fail("gpu.cg: %s must hold numbers, and is an array of bool", name)
    elseif name ~= "x0" and floats[own] and self.dtype ~= "float64" then
      self.dtype = floats[own].computed
    end
  end

  for _, name in ipairs(names) do
    if core.is_array(given[name]) then
      self.device = self.device or given[name].device
      admit(name)
    elseif type(given[name]) ~= "table" then
      local others = name == "A" and "a sparse matrix, a function, " or ""
      fail("gpu.cg: %s must be %san array or a table, got %s", name, others, describe(given[name]))
    end
  end
  self.device = self.device or core.device()
  self.dtype = self.dtype or core.default_float(self.device)
  -- If one table widens the dtype, those before it must not stay rounded.
  repeat
    local dtype = self.dtype
    for _, name in ipairs(names) do
      admit(name, dtype)
    end
  until self.dtype == dtype
end

function Solver:check_shapes()
  local of_b, shape = self.shape, self.kind ~= "function" and self.A.shape
  if self.x0 and not is_same_shape(self.x0.shape, of_b) then
    fail("gpu.cg: x0 must have the shape of b, %s, got %s", shape_text(of_b), shape_text(self.x0.shape))
  elseif shape and (#shape ~= 2 or shape[1] ~= shape[2]) then
    fail("gpu.cg: A must be a square matrix, and has the shape %s", shape_text(shape))
  elseif shape and shape[1] ~= self.count then
    local message = "gpu.cg: A has the shape %s, so b needs %d elements, and has the shape %s"
    fail(message, shape_text(shape), shape[1], shape_text(of_b))
  end
end

---@param class gpu.Solver
---@param options any
---@return gpu.Solver
function Solver.new(class, A, b, options)
  check_options(options)
  local kind = core.is_sparse(A) and "sparse" or type(A) == "function" and "function" or "dense"
  local self = setmetatable({ kind = kind, A = A, precondition = options.precondition, iterations = 0 }, class)
  if self.precondition == "amg" and kind ~= "sparse" then
    fail('gpu.cg: precondition = "amg" needs a matrix from gpu.sparse')
  elseif self.precondition == "jacobi" and kind == "function" then
    fail(
      'gpu.cg: precondition = "jacobi" needs a matrix; for a function A, pass a function that divides by its diagonal'
    )
  elseif kind == "sparse" then
    self.matrix, self.device, self.dtype = core.sparse_parts(A), A.device, A.dtype
  end
  local names = kind == "dense" and { "A", "b" } or { "b" }
  names[#names + 1] = options.x0 ~= nil and "x0" or nil
  self:place_arguments({ A = A, b = b, x0 = options.x0 }, names)
  self.shape, self.count = self.b.shape, self.b.count
  self:check_shapes()
  self.tolerance = options.tolerance or DEFAULT_TOLERANCE[self.dtype]
  self.max_iterations = options.max_iterations or (100 + 10 * self.count)
  return self
end

---Makes the vectors, and the passes that every iteration runs.
function Solver:prepare()
  -- Finding the weights also refuses an unfit matrix, and gives a sparse one its bands.
  local weights = self.kind ~= "function" and core.jacobi_weights(self.A, self.dtype)
  self:open(self.precondition == "amg")
  self.b = core.set_shape(self:array(self.dtype, self.shape):assign(self.b), { self.count })
  -- One vector, `out`, serves for both z and Ap, since z is spent before Ap is made.
  self.r, self.p, self.correction, self.out = self:vector(), self:vector(), self:vector(), self:vector()
  self.times_A = self.matrix and self:product(self.matrix, { out = self.out })
  if self.precondition == "jacobi" then
    self.with_rz = self:pass("weigh", { out = self.out, factor = FACTOR.ONE, u = self.r, v = weights })
    self.preconditioner = { self.with_rz }
  elseif self.precondition == "amg" then
    self.preconditioner, self.with_rz = multigrid.preconditioner(self, self.A, self.r, self.out)
  end
  self.is_symmetric = self.kind == "sparse" -- Any other kind is yet to be tested.
  self.factors = { 1, 0, 0, 0, 0, multigrid.SHORT_SWEEP, multigrid.LONG_SWEEP } -- The host's copy of `numbers`.
  -- Each iteration of a batch logs r.r, r.z, p.Ap and whether it moved.
  self.log = self:array(self.wide, { LONGEST_BATCH, 4 })
  self.turn = self:pass("turn", { p = self.p })
  self.advance = self:pass("advance", { x = self.correction, r = self.r, p = self.p, log = self.log })
  self.advance.pAp, self.advance.target = SLOT.PAP, FACTOR.TARGET
end

-- The matrix and the preconditioner

---Calls a script's function, which takes and gives the shape of b.
---@param fn gpu.LinearFunction
---@param u gpu.Array
---@param role string
---@return gpu.Array
function Solver:call(fn, u, role)
  local result = core.call_script(fn, u:reshape(self.shape))
  if not core.is_array(result) then
    fail("gpu.cg: %s must return an array, got %s", role, describe(result))
  elseif core.operand(result, self.device).dtype == "bool" then
    fail("gpu.cg: %s must return numbers, got an array of bool", role)
  elseif not is_same_shape(result.shape, self.shape) then
    fail("gpu.cg: %s must return the shape of b, %s, got %s", role, shape_text(self.shape), shape_text(result.shape))
  elseif self.matrix then
    core.sparse_parts(self.A) -- This raises if the function has freed the matrix.
  end
  return result
end

---Leaves u . v in the slot, and gives v as kernels can read it. An expression is computed straight into `out`.
---@param u gpu.Array
---@param v gpu.Array
---@param slot integer
---@return gpu.Array
function Solver:dot(u, v, slot)
  local pass = self.dot_pass or self:pass("dot", {})
  if core.is_packed(v, self.dtype) then
    pass.v = v:reshape(self.count)
  else
    self.out:reshape(v.shape):assign(v)
    pass.v = self.out
  end
  self.dot_pass, pass.u, pass.slot = pass, u, slot
  run(pass)
  return pass.v
end

---Gives A u, and leaves u . A u in the slot.
---@param u gpu.Array
---@param slot integer
---@return gpu.Array
function Solver:multiply(u, slot)
  local pass = self.times_A
  if not pass then
    return self:dot(u, self.kind == "dense" and self.A:matmul(u) or self:call(self.A, u, "the function A"), slot)
  end
  pass.u, pass.partner, pass.slot = u, u, slot
  run(pass)
  return self.out
end

---Gives z = M r, and leaves r . z in the slot.
---@param slot integer
---@return gpu.Array
function Solver:apply_preconditioner(slot)
  local precondition = self.precondition
  if type(precondition) == "function" then
    return self:dot(self.r, self:call(precondition, self.r, "the preconditioner"), slot)
  end
  self.with_rz.slot = slot
  for _, pass in ipairs(self.preconditioner) do
    run(pass)
  end
  return self.out
end

-- The iteration

---Queues one iteration of the textbook's method.
---@param step integer of this descent, from 0
---@param line integer of the log
function Solver:iterate(step, line)
  local turn, advance, own, other = self.turn, self.advance, step % 2, 1 - step % 2
  -- z = M r. Without a preconditioner, r.z is the r.r that the iteration before has left.
  local z, rz = self.r, SLOT.RR
  if self.precondition then
    z, rz = self:apply_preconditioner(SLOT.RZ + own), SLOT.RZ
  end
  -- p = z + (r.z / the r.z before) p
  turn.z, turn.rz, turn.rz_before = z, rz + own, step > 0 and rz + other or 0
  run(turn)
  -- x = x + alpha p and r = r - alpha Ap, where alpha = r.z / p.Ap
  advance.Ap = self:multiply(self.p, SLOT.PAP)
  advance.rr, advance.rz, advance.slot, advance.line = SLOT.RR + own, rz + own, SLOT.RR + other, line
  run(advance)
end

---@return number[] four for each line
function Solver:logged()
  return core.read_sums(self.log:reshape({ 4 * LONGEST_BATCH, 1 }), 1)
end

function Solver:write_factors()
  core.write_floats(self.numbers, self.factors)
end

---@param factor integer
---@return number sum of the elements of b, each times that factor
---@return number square the sum of their squares
---@return number magnitude and of their magnitudes
function Solver:survey(factor)
  self:write_factors()
  run(self:pass("survey", { u = self.b, factor = factor, slot = 1 }))
  local totals = self:read(1, 3)
  return totals[2], totals[3], totals[1]
end

---Adds a descent's correction to x.
---@param x gpu.Array
function Solver:correct(x)
  run(self:pass("combine", { out = x, factor = FACTOR.ONE, u = x, other_factor = FACTOR.UNSCALE, v = self.correction }))
end

---@param value number
local function is_finite(value)
  return abs(value) < huge
end

---The residual of a positive definite system never grows by more than the root of its condition number.
---@param residual number
---@param target number
---@return gpu.Stop?
function Solver:judge(residual, target)
  if not is_finite(residual) then
    return "not finite"
  end
  self.least = min(self.least, residual)
  if residual <= target then
    return "target"
  end
  return residual * floats[self.dtype].epsilon > self.least and "matrix" or nil
end

---Waits for a batch, and counts its iterations up to the first that should not have run.
---@param batch integer
---@param target number
---@return gpu.Stop?
function Solver:read_log(batch, target)
  local numbers = self:logged()
  for at = 1, 4 * batch, 4 do
    local rr, rz, pAp, has_moved = numbers[at], numbers[at + 1], numbers[at + 2], numbers[at + 3] ~= 0
    local stop = self:judge(sqrt(rr) / self.norm, target * (1 + 1e-5))
    if stop and not (stop == "target" and has_moved) then
      return stop
    elseif not is_finite(rz) or not is_finite(pAp) then
      return "not finite"
    elseif not has_moved then
      return rz > 0 and "matrix" or "preconditioner"
    end
    self.iterations = self.iterations + 1
  end
end

---For a matrix whose entries are not at hand: compares u . A v with v . A u, for two vectors that are.
function Solver:probe_symmetry()
  if self.is_symmetric then
    return
  end
  local function dot(u, v)
    self:dot(u, v, SLOT.SPARE)
    return self:read(SLOT.SPARE)[1]
  end
  local function probe(u, v)
    local Av = self:multiply(v, SLOT.SPARE)
    return dot(u, Av), sqrt(dot(u, u)) * sqrt(dot(Av, Av))
  end
  local uAv, size = probe(self.r, self.correction)
  local vAu, other_size = probe(self.correction, self.r)
  if abs(vAu - uAv) > 1e-3 * (size + other_size) then
    fail("gpu.cg: the matrix is not symmetric: u . A v and v . A u differ for some u and v")
  end
  self.is_symmetric = true
end

---@param start number the true residual
---@param target number
---@return gpu.Stop
function Solver:descend(start, target)
  self.factors[FACTOR.TARGET], self.least = (target * self.norm) ^ 2, start
  self:write_factors()
  self.correction:fill(0)
  -- From a good guess, one cycle of multigrid is often enough, and costs far more than a wait.
  local steps, batch = 0, self.precondition == "amg" and 1 or FIRST_BATCH
  while self.iterations < self.max_iterations do
    batch = floor(min(batch, self.max_iterations - self.iterations))
    for line = 1, batch do
      self:iterate(steps + line - 1, line)
    end
    steps = steps + batch
    local stop = self:read_log(batch, target)
    if self.kind == "dense" or self.iterations >= ITERATIONS_BEFORE_DOUBT then
      self:probe_symmetry()
    end
    if stop then
      return stop
    end
    local residual = sqrt(self:read(SLOT.RR + steps % 2)[1]) / self.norm
    stop = self:judge(residual, target)
    if stop then
      return stop
    end
    -- The next batch is most of the steps that the pace so far predicts, since those after the last are wasted.
    local predicted = residual < start and steps * log(target / residual) / log(residual / start) or huge
    batch = max(1, min(0.75 * predicted + 0.5, 2 * steps, LONGEST_BATCH))
  end
  return "limit"
end

---The greatest e for which 2^e is at most the value. The logarithm alone may round across a power of two.
---@param value number
local function exponent_of(value)
  local nearest = floor(log(value, 2) + 0.5)
  return 2 ^ nearest > value and nearest - 1 or nearest
end

---Chooses the scale, and finds the norm of b.
---@return boolean is_nonzero
function Solver:measure_b()
  local factors, matrix, count = self.factors, self.matrix, self.count
  local sum, square, magnitude = self:survey(FACTOR.ONE)
  if not is_finite(magnitude) then
    fail("gpu.cg: b holds NaN or an infinity, or its sum overflows")
  elseif magnitude == 0 then
    return false
  end
  local range = -exponent_of(floats[self.wide].least)
  local exponent = max(-range, min(range, exponent_of(magnitude) - exponent_of(count)))
  local scale = 2 ^ -exponent
  factors[FACTOR.SCALE], factors[FACTOR.MINUS_SCALE], factors[FACTOR.UNSCALE] = scale, -scale, 1 / scale
  if abs(exponent) < floor(range / 4) then
    sum, square = sum * scale, square * scale * scale
  else
    sum, square = self:survey(FACTOR.SCALE)
  end
  self.norm = sqrt(square)

  local unreachable = abs(sum) / sqrt(count) / self.norm
  if matrix and matrix.annuls_constants and unreachable > self.tolerance then
    local message = "gpu.cg: there is no solution: each row of the matrix adds up to 0, so b must too, and its mean of "
      .. "%s leaves a residual of %s; solve for b - b:mean(), or raise the tolerance"
    fail(message, short_text(sum / scale / count), short_text(unreachable))
  end
  self:write_factors()
  return true
end

---Sets r = scale * (b - A x), and gives its norm relative to b. A product in float32 could round to b, and so hide a
---residual, which is why that of a matrix is wide.
---@param x gpu.Array
---@param is_at_zero boolean whether x is known to be zeros
---@return number
function Solver:true_residual(x, is_at_zero)
  local pass = { out = self.r, factor = FACTOR.SCALE, slot = SLOT.RR }
  if self.matrix and not is_at_zero then
    pass.v, pass.u, pass.precision = self.b, x, self.wide
    run(self:sweep(self.matrix, pass))
  else
    pass.u, pass.other_factor, pass.v = self.b, FACTOR.MINUS_SCALE, x
    if not is_at_zero then
      pass.v = self.kind == "dense" and self.A:matmul(core.convert(x, self.wide)) or self:multiply(x, SLOT.SPARE)
    end
    run(self:pass("combine", pass))
  end
  return is_at_zero and 1.0 or sqrt(self:read(SLOT.RR)[1]) / self.norm
end

---@param stop gpu.Stop
function Solver:fail_for(stop)
  local matrix, iteration = self.matrix, self.iterations + 1
  if stop == "not finite" then
    fail("gpu.cg: NaN or an infinity came up in iteration %d, from A, x0 or the preconditioner", iteration)
  elseif stop == "preconditioner" and type(self.precondition) == "function" then
    fail("gpu.cg: the preconditioner is not positive definite, as iteration %d shows", iteration)
  elseif matrix and matrix.annuls_constants and matrix.dtype ~= self.dtype then
    local message = "gpu.cg: the matrix is not positive definite in float64, as iteration %d shows: A is float32 and b "
      .. "is float64, and the rows of A add up to 0 only in float32; make A in float64, or solve for "
      .. 'b:astype("float32")'
    fail(message, iteration)
  end
  local message = "gpu.cg: the matrix is not positive definite, as iteration %d shows; if it is only singular, b is "
    .. "outside its range%s"
  fail(message, iteration, self.dtype == "float32" and "; if it is only ill-conditioned, use float64" or "")
end

---@alias gpu.Ending "converged"|"limit"|"stalled"

---Improves x, and raises for a system that is unfit.
---@param x gpu.Array
---@return gpu.Ending
---@return number residual of x, computed afresh
function Solver:solve(x)
  local tolerance, epsilon = self.tolerance, floats[self.dtype].epsilon
  if not self:measure_b() then
    x:fill(0)
    return "converged", 0.0
  end
  local residual, aims_lower = self:true_residual(x, not self.x0), false
  while residual > tolerance or not is_finite(residual) do
    if not is_finite(residual) then
      self:fail_for("not finite")
    elseif self.iterations == self.max_iterations then
      return "limit", residual
    end
    -- A later descent aims lower, so that it either makes progress or shows that none is to be had.
    local start, target = residual, aims_lower and min(tolerance, residual / 4) or tolerance
    local stop = self:descend(start, max(target, 4 * epsilon * start))
    if stop ~= "target" and stop ~= "not finite" then
      self:probe_symmetry()
    end
    -- Rounding alone breaks a singular system down, once there is nothing else left of the residual.
    local is_broken = stop ~= "target" and stop ~= "limit"
    if is_broken and (stop == "not finite" or self.least > sqrt(epsilon)) then
      self:fail_for(stop)
    end
    self:correct(x)
    residual = self:true_residual(x, false)
    local has_stalled = is_broken or aims_lower and residual > LEAST_PROGRESS * start
    if stop ~= "limit" and residual > tolerance and has_stalled then
      return "stalled", residual
    end
    aims_lower = true
  end
  return "converged", residual
end

-- The results

---@param ending gpu.Ending
---@param residual number
---@return string
function Solver:message_for(ending, residual)
  local dtype, iterations, tolerance, advice = self.dtype, self.iterations, short_text(self.tolerance), ""
  if ending == "limit" then
    advice = format(", and the tolerance is %s; raise max_iterations, or precondition", tolerance)
  elseif ending == "stalled" and residual > 0.1 then
    advice = format(", and has stopped falling: the matrix is singular in %s, and b is outside its range", dtype)
  elseif ending == "stalled" then
    local other = dtype == "float32" and ", or use float64" or ""
    advice = format(", and has stopped falling in %s; raise the tolerance from %s%s", dtype, tolerance, other)
  end
  local verdict, plural = ending == "converged" and "converged" or "did not converge", iterations == 1 and "" or "s"
  local message = "gpu.cg %s: the residual is %s after %d iteration%s%s"
  return format(message, verdict, short_text(residual), iterations, plural, advice)
end

local Info = { __name = "gpu.cg_info" }

function Info:__tostring()
  return self.message
end

---@return gpu.Array? x nil without convergence
---@return gpu.SolveInfo info
function Solver:run()
  local x = core.allocate(self.device, self.dtype, self.shape):assign(self.x0 or 0)
  local ending, residual = "converged", 0.0
  if self.count > 0 then
    self:prepare()
    ending, residual = self:solve(core.set_shape(x, { self.count }))
    self:free()
    core.set_shape(x, self.shape)
  end
  local info = { converged = ending == "converged", iterations = self.iterations, residual = residual }
  info.message = self:message_for(ending, residual)
  setmetatable(info, Info)
  if info.converged then
    return x, info
  end
  info.estimate = x
  return nil, info
end

return Solver
