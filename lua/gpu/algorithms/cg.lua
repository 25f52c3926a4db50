-- gpu.cg: preconditioned conjugate gradients.
--
-- A *descent* starts from the true residual, and builds a correction to x until its own running residual is small
-- enough. The two drift apart by rounding, so only the true one ends a solve, and another descent may follow.
-- Residuals are scaled by a power of two that brings b near 1, which keeps their squares in range.
--
-- Dot products stay on the device, in slots. The host queues a batch of iterations, and then reads what they logged.
local blame = require("gpu.blame")
local core = require("gpu.core")
local multigrid = require("gpu.algorithms.multigrid")
local sparse = require("gpu.algorithms.sparse")

local abs, floor, huge, log = math.abs, math.floor, math.huge, math.log
local max, min, sqrt = math.max, math.min, math.sqrt
local format, ipairs, setmetatable, type = string.format, ipairs, setmetatable, type
local fail, short_text = blame.fail, core.short_text
local FACTOR, SLOT, run, shape_text = sparse.FACTOR, sparse.SLOT, sparse.run, blame.shape_text

local EPSILON = { float32 = 2 ^ -23, float64 = 2 ^ -52 }
local GREATEST_EXPONENT = { float32 = 126, float64 = 1022 }
local DEFAULT_TOLERANCE = { float32 = 1e-5, float64 = 1e-8 }

-- A batch is the iterations between two waits for the device.
local FIRST_BATCH, LONGEST_BATCH = 3, 64
-- A function that takes this many iterations is tested for symmetry.
local ITERATIONS_BEFORE_DOUBT = 100
-- A descent that ends with more than this share of the true residual has met the limit of the dtype.
local LEAST_PROGRESS = 0.7

-- The arguments

---@class gpu.System
---@field kind "sparse"|"dense"|"function"
---@field A any
---@field matrix? gpu.Matrix the parts of a sparse A
---@field b gpu.Array
---@field x0? gpu.Array
---@field precondition? "jacobi"|"amg"|gpu.LinearFunction
---@field weights? gpu.Array of a matrix: the reciprocals of its diagonal
---@field tolerance number
---@field max_iterations integer
---@field device gpu.Device
---@field dtype gpu.FloatType
---@field shape integer[] of b
---@field count integer

---A and b choose the device and the dtype. Tables then become arrays, which may widen that dtype.
---@param system gpu.System
---@param names string[] of the fields that must be arrays or tables
local function place_arguments(system, names)
  local function admit(name, array)
    local dtype = array.dtype
    if dtype == "bool" then
      fail("gpu.cg: %s must hold numbers, and is an array of bool", name)
    elseif name ~= "x0" and EPSILON[dtype] and system.dtype ~= "float64" then
      system.dtype = dtype
    end
  end

  local tables = {}
  for _, name in ipairs(names) do
    local value = system[name]
    if type(value) == "table" then
      tables[#tables + 1] = { name = name, value = value }
    elseif core.is_array(value) then
      system.device = system.device or value.device
      core.check_device(value, system.device)
      admit(name, value)
    else
      local others = name == "A" and "a sparse matrix, a function, " or ""
      fail("gpu.cg: %s must be %san array or a table, got %s", name, others, core.describe(value))
    end
  end
  system.device = system.device or core.device()
  system.dtype = system.dtype or core.default_float(system.device)
  -- If one table widens the dtype, those before it must not stay rounded.
  repeat
    local dtype = system.dtype
    for _, given in ipairs(tables) do
      system[given.name] = core.upload_beside(given.value, system.device, dtype)
      admit(given.name, system[given.name])
    end
  until system.dtype == dtype
end

---@param system gpu.System
local function check_shapes(system)
  local of_b = shape_text(system.shape)
  if system.x0 and shape_text(system.x0.shape) ~= of_b then
    fail("gpu.cg: x0 must have the shape of b, %s, got %s", of_b, shape_text(system.x0.shape))
  end
  if system.kind ~= "function" then
    local shape = system.A.shape
    if #shape ~= 2 or shape[1] ~= shape[2] then
      fail("gpu.cg: A must be a square matrix, and has the shape %s", shape_text(shape))
    elseif shape[1] ~= system.count then
      local message = "gpu.cg: A has the shape %s, so b needs %d elements, and has the shape %s"
      fail(message, shape_text(shape), shape[1], of_b)
    end
  end
end

---@param options? gpu.SolveOptions
---@return gpu.System
local function read_system(A, b, options)
  core.check_solve_options(options)
  options = options or {}
  local system = { kind = "dense", A = A, b = b, x0 = options.x0, precondition = options.precondition }
  local names = { "b" }
  if core.is_sparse(A) then
    system.kind = "sparse"
  elseif type(A) == "function" then
    system.kind = "function"
  else
    names = { "A", "b" }
  end
  if system.precondition == "amg" and system.kind ~= "sparse" then
    fail('gpu.cg: precondition = "amg" needs a matrix from gpu.sparse')
  elseif system.precondition == "jacobi" and system.kind == "function" then
    fail(
      'gpu.cg: precondition = "jacobi" needs a matrix; for a function A, pass a function that divides by its diagonal'
    )
  elseif system.kind == "sparse" then
    system.matrix, system.device, system.dtype = core.sparse_parts(A), A.device, A.dtype
  end
  names[#names + 1] = system.x0 ~= nil and "x0" or nil
  place_arguments(system, names)
  system.shape, system.count = system.b.shape, system.b.count
  check_shapes(system)
  system.tolerance = options.tolerance or DEFAULT_TOLERANCE[system.dtype]
  system.max_iterations = options.max_iterations or (100 + 10 * system.count)
  return system
end

-- The matrix and the preconditioner

---Gives the image of `u`, and leaves its dot product with `u` in the slot.
---@alias gpu.LinearMap fun(u: gpu.Array, slot: integer): gpu.Array

---@param pass gpu.Pass
---@return gpu.LinearMap
local function map_of_pass(pass)
  return function(u, slot)
    pass.u, pass.partner, pass.slot = u, u, slot
    run(pass)
    return pass.out
  end
end

---A result that kernels cannot read as it is goes to `out`. An expression is computed straight into that.
---@param work gpu.Workspace
---@param apply gpu.LinearFunction
---@param out gpu.Array
---@return gpu.LinearMap
local function map_of_function(work, apply, out)
  local dot = work:pass("dot", {})
  return function(u, slot)
    local result, v = apply(u), out
    if core.is_packed(result, work.dtype) then
      v = result:reshape(work.count)
    else
      out:reshape(result.shape):assign(result)
    end
    dot.u, dot.v, dot.slot = u, v, slot
    run(dot)
    return v
  end
end

---A script's function, which takes and gives the shape of b.
---@param system gpu.System
---@param fn gpu.LinearFunction
---@param role string
---@return gpu.LinearFunction
local function checked(system, fn, role)
  local of_b = shape_text(system.shape)
  return function(u)
    local result = core.call_script(fn, u:reshape(system.shape))
    if not core.is_array(result) then
      fail("gpu.cg: %s must return an array, got %s", role, core.describe(result))
    end
    core.check_device(result, system.device)
    if result.dtype == "bool" then
      fail("gpu.cg: %s must return numbers, got an array of bool", role)
    elseif shape_text(result.shape) ~= of_b then
      fail("gpu.cg: %s must return the shape of b, %s, got %s", role, of_b, shape_text(result.shape))
    elseif system.matrix then
      core.sparse_parts(system.A) -- This raises if the function has freed the matrix.
    end
    return result
  end
end

---@param system gpu.System
---@param work gpu.Workspace
---@param r gpu.Array
---@param out gpu.Array which serves both, since z is spent before Ap is made
---@return gpu.LinearMap multiply
---@return gpu.LinearMap? precondition
local function make_maps(system, work, r, out)
  local A, precondition = system.A, system.precondition
  local multiply
  if system.kind == "sparse" then
    multiply = map_of_pass(work:product(system.matrix, { out = out }))
  elseif system.kind == "dense" then
    multiply = map_of_function(work, function(u)
      return A:matmul(u)
    end, out)
  else
    multiply = map_of_function(work, checked(system, A, "the function A"), out)
  end
  if type(precondition) == "function" then
    return multiply, map_of_function(work, checked(system, precondition, "the preconditioner"), out)
  elseif precondition == "jacobi" then
    return multiply, map_of_pass(work:pass("weigh", { out = out, factor = FACTOR.ONE, v = system.weights }))
  end
  return multiply, precondition and multigrid.preconditioner(work, A, r, out)
end

-- The iteration

---@class gpu.Solver
---@field system gpu.System
---@field work gpu.Workspace
---@field multiply gpu.LinearMap
---@field precondition? gpu.LinearMap
---@field x gpu.Array
---@field b gpu.Array a copy, which nothing that a function does can change
---@field r gpu.Array
---@field p gpu.Array
---@field correction gpu.Array
---@field log gpu.Array r.r, r.z, p.Ap and whether it moved, for each iteration of a batch
---@field turn gpu.Pass
---@field advance gpu.Pass
---@field factors number[] the host's copy of `work.numbers`
---@field norm number of b, scaled
---@field least number the least running residual of this descent
---@field iterations integer
---@field is_symmetric boolean as far as it has been tested
local Solver = {}
Solver.__index = Solver

---@alias gpu.Stop "target"|"limit"|"not finite"|"matrix"|"preconditioner"

---@param system gpu.System
---@param x gpu.Array
---@return gpu.Solver
local function new_solver(system, x)
  -- Finding the weights also refuses an unfit matrix, and gives a sparse one its bands.
  system.weights = system.kind ~= "function" and core.jacobi_weights(system.A, system.dtype) or nil
  local work = sparse.workspace(system)
  local self = setmetatable({ system = system, work = work, x = x, iterations = 0 }, Solver)
  self.b = core.set_shape(work:array(system.dtype, system.shape):assign(system.b), { system.count })
  self.r, self.p, self.correction = work:vector(), work:vector(), work:vector()
  self.multiply, self.precondition = make_maps(system, work, self.r, work:vector())
  self.is_symmetric = system.kind == "sparse"
  self.factors = { 1, 0, 0, 0, 0, multigrid.SHORT_SWEEP, multigrid.LONG_SWEEP }
  self.log = work:array(work.wide, { LONGEST_BATCH, 4 })
  self.turn = work:pass("turn", { p = self.p })
  self.advance = work:pass("advance", { x = self.correction, r = self.r, p = self.p, log = self.log })
  self.advance.pAp, self.advance.target = SLOT.PAP, FACTOR.TARGET
  return self
end

---Queues one iteration of the textbook's method.
---@param step integer of this descent, from 0
---@param line integer of the log
function Solver:iterate(step, line)
  local turn, advance, own, other = self.turn, self.advance, step % 2, 1 - step % 2
  -- z = M r. Without a preconditioner, r.z is the r.r that the iteration before has left.
  local z, rz = self.r, SLOT.RR
  if self.precondition then
    z, rz = self.precondition(self.r, SLOT.RZ + own), SLOT.RZ
  end
  -- p = z + (r.z / the r.z before) p
  turn.z, turn.rz, turn.rz_before = z, rz + own, step > 0 and rz + other or 0
  run(turn)
  -- x = x + alpha p and r = r - alpha Ap, where alpha = r.z / p.Ap
  advance.Ap = self.multiply(self.p, SLOT.PAP)
  advance.rr, advance.rz, advance.slot, advance.line = SLOT.RR + own, rz + own, SLOT.RR + other, line
  run(advance)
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
  return residual * EPSILON[self.work.dtype] > self.least and "matrix" or nil
end

---Waits for a batch, and counts its iterations up to the first that should not have run.
---@param batch integer
---@param target number
---@return gpu.Stop?
function Solver:read_log(batch, target)
  local numbers = core.read_sums(self.log:reshape({ 4 * LONGEST_BATCH, 1 }), 1)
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
    run(self.work:pass("dot", { u = u, v = v }))
    return self.work:read(SLOT.SPARE)[1]
  end
  local function probe(u, v)
    local Av = self.multiply(v, SLOT.SPARE)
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
  local system, work = self.system, self.work
  self.factors[FACTOR.TARGET], self.least = (target * self.norm) ^ 2, start
  core.write_floats(work.numbers, self.factors)
  self.correction:fill(0)
  -- From a good guess, one cycle of multigrid is often enough, and costs far more than a wait.
  local steps, batch = 0, system.precondition == "amg" and 1 or FIRST_BATCH
  while self.iterations < system.max_iterations do
    batch = floor(min(batch, system.max_iterations - self.iterations))
    for line = 1, batch do
      self:iterate(steps + line - 1, line)
    end
    steps = steps + batch
    local stop = self:read_log(batch, target)
    if system.kind == "dense" or self.iterations >= ITERATIONS_BEFORE_DOUBT then
      self:probe_symmetry()
    end
    if stop then
      return stop
    end
    local residual = sqrt(work:read(SLOT.RR + steps % 2)[1]) / self.norm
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
  local work, factors, matrix, count = self.work, self.factors, self.system.matrix, self.system.count
  local function survey(factor)
    core.write_floats(work.numbers, factors)
    run(work:pass("survey", { u = self.b, factor = factor, slot = 1 }))
    local totals = work:read(1, 3)
    return totals[2], totals[3], totals[1]
  end

  local sum, square, magnitude = survey(FACTOR.ONE)
  if not is_finite(magnitude) then
    fail("gpu.cg: b holds NaN or an infinity, or its sum overflows")
  elseif magnitude == 0 then
    return false
  end
  local range = GREATEST_EXPONENT[work.wide]
  local exponent = max(-range, min(range, exponent_of(magnitude) - exponent_of(count)))
  local scale = 2 ^ -exponent
  factors[FACTOR.SCALE], factors[FACTOR.MINUS_SCALE], factors[FACTOR.UNSCALE] = scale, -scale, 1 / scale
  if abs(exponent) < floor(range / 4) then
    sum, square = sum * scale, square * scale * scale
  else
    sum, square = survey(FACTOR.SCALE)
  end
  self.norm = sqrt(square)

  local unreachable = abs(sum) / sqrt(count) / self.norm
  if matrix and matrix.annuls_constants and unreachable > self.system.tolerance then
    local message = "gpu.cg: there is no solution: each row of the matrix adds up to 0, so b must too, and its mean of "
      .. "%s leaves a residual of %s; solve for b - b:mean(), or raise the tolerance"
    fail(message, short_text(sum / scale / count), short_text(unreachable))
  end
  core.write_floats(work.numbers, factors)
  return true
end

---Sets r = scale * (b - A x), and gives its norm relative to b. A product in float32 could round to b, and so hide a
---residual, which is why that of a matrix is wide.
---@param is_at_zero boolean whether x is known to be zeros
---@return number
function Solver:true_residual(is_at_zero)
  local system, work, x = self.system, self.work, self.x
  local pass = { out = self.r, factor = FACTOR.SCALE, slot = SLOT.RR }
  if system.matrix and not is_at_zero then
    pass.v, pass.u, pass.precision = self.b, x, work.wide
    run(work:sweep(system.matrix, pass))
  else
    pass.u, pass.other_factor, pass.v = self.b, FACTOR.MINUS_SCALE, x
    if not is_at_zero then
      pass.v = system.kind == "dense" and system.A:matmul(core.convert(x, work.wide)) or self.multiply(x, SLOT.SPARE)
    end
    run(work:pass("combine", pass))
  end
  return is_at_zero and 1.0 or sqrt(work:read(SLOT.RR)[1]) / self.norm
end

---@param stop gpu.Stop
function Solver:fail_for(stop)
  local system, matrix, iteration = self.system, self.system.matrix, self.iterations + 1
  if stop == "not finite" then
    fail("gpu.cg: NaN or an infinity came up in iteration %d, from A, x0 or the preconditioner", iteration)
  elseif stop == "preconditioner" and type(system.precondition) == "function" then
    fail("gpu.cg: the preconditioner is not positive definite, as iteration %d shows", iteration)
  elseif matrix and matrix.annuls_constants and matrix.dtype ~= system.dtype then
    local message = "gpu.cg: the matrix is not positive definite in float64, as iteration %d shows: A is float32 and b "
      .. "is float64, and the rows of A add up to 0 only in float32; make A in float64, or solve for "
      .. 'b:astype("float32")'
    fail(message, iteration)
  end
  local message = "gpu.cg: the matrix is not positive definite, as iteration %d shows; if it is only singular, b is "
    .. "outside its range%s"
  fail(message, iteration, system.dtype == "float32" and "; if it is only ill-conditioned, use float64" or "")
end

---@alias gpu.Ending "converged"|"limit"|"stalled"

---Improves x, and raises for a system that is unfit.
---@return gpu.Ending
---@return number residual of x, computed afresh
function Solver:solve()
  local system, x, tolerance, epsilon = self.system, self.x, self.system.tolerance, EPSILON[self.system.dtype]
  if not self:measure_b() then
    x:fill(0)
    return "converged", 0.0
  end
  local residual, aims_lower = self:true_residual(not system.x0), false
  while residual > tolerance or not is_finite(residual) do
    if not is_finite(residual) then
      self:fail_for("not finite")
    elseif self.iterations == system.max_iterations then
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
    local update = { out = x, factor = FACTOR.ONE, u = x, other_factor = FACTOR.UNSCALE, v = self.correction }
    run(self.work:pass("combine", update))
    residual = self:true_residual(false)
    local has_stalled = is_broken or aims_lower and residual > LEAST_PROGRESS * start
    if stop ~= "limit" and residual > tolerance and has_stalled then
      return "stalled", residual
    end
    aims_lower = true
  end
  return "converged", residual
end

-- The results

---@param system gpu.System
---@param ending gpu.Ending
---@param residual number
---@param iterations integer
---@return string
local function message_for(system, ending, residual, iterations)
  local dtype, tolerance, advice = system.dtype, short_text(system.tolerance), ""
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

---Solves A x = b by conjugate gradients, for a symmetric, positive definite A.
---@param A gpu.Sparse|gpu.Array|gpu.Table|gpu.LinearFunction
---@param b gpu.Array|gpu.Table
---@param options? gpu.SolveOptions
---@return gpu.Array? x nil without convergence
---@return gpu.SolveInfo info
local function cg(A, b, options)
  local system = read_system(A, b, options)
  local x = core.allocate(system.device, system.dtype, system.shape):assign(system.x0 or 0)
  local ending, residual, iterations = "converged", 0.0, 0
  if system.count > 0 then
    local solver = new_solver(system, core.set_shape(x, { system.count }))
    ending, residual = solver:solve()
    iterations = solver.iterations
    solver.work:free()
    core.set_shape(x, system.shape)
  end
  local info = setmetatable({ converged = ending == "converged", iterations = iterations, residual = residual }, Info)
  info.message = message_for(system, ending, residual, iterations)
  if info.converged then
    return x, info
  end
  info.estimate = x
  return nil, info
end

return core.public(cg, "gpu.cg(A, b, {x0 =, tolerance =, max_iterations =, precondition =})", 3)
