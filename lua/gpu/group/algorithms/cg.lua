-- gpu.cg on the parts. It is the solver of one device, with its passes made of calls on the group, and its dot products
-- on the host. So each iteration waits for the members twice, or three times with a preconditioner.
local Solver = require("gpu.algorithms.solver")
local blame = require("gpu.blame")
local core = require("gpu.core")
local derive = require("gpu.group.algorithms.derive")
local fallback = require("gpu.group.fallback")
local floats = require("gpu.floats")
local passes = require("gpu.algorithms.sparse")
local plan = require("gpu.algorithms.plan")
local products = require("gpu.grad.rules.products")
local reductions = require("gpu.algorithms.reductions")
local rows = require("gpu.group.rows")
local rules = require("gpu.group.rules")
local sparse = require("gpu.group.algorithms.sparse")
local without_steps = require("gpu.grad.rules.cg").without_steps

local abs, max, next, select, setmetatable, sin, sqrt, type =
  math.abs, math.max, next, select, setmetatable, math.sin, math.sqrt, type
local error, ipairs = error, ipairs
local FACTOR, SLOT, within = passes.FACTOR, passes.SLOT, rules.within

---@class gpu.GroupSolver: gpu.Solver
---@field cut? gpu.CutMatrix
---@field weights gpu.Array of Jacobi's preconditioner
---@field rz_before number
---@field slots table<integer, number> the dot products
---@field lines number[] of the log
local GroupSolver = setmetatable({}, { __index = Solver })
GroupSolver.__index = GroupSolver

---Runs a function as a rule would, whose calls do not come to the rules.
---@param body function
---@return gpu.Array
local function as_rule(body, ...)
  local mode = core.groups.set_mode("off")
  local ok, result = core.tape.protect(body, ...)
  core.groups.set_mode(mode)
  return ok and result or error(result, 0)
end

-- Each is cut as b is, so that a script's function finds its rows in place.
function GroupSolver:vector()
  local vector = core.set_shape(self:array(self.dtype, self.shape), { self.count })
  return vector:fill(0)
end

function GroupSolver:prepare()
  self.wide, self.owned = plan.capacities[self.device].widest, {}
  self.slots, self.lines, self.factors = {}, {}, { 1, 0, 0, 0, 0 }
  self.b = core.set_shape(self:array(self.dtype, self.shape):assign(self.b), { self.count })
  self.r, self.p, self.correction = self:vector(), self:vector(), self:vector()
  self.is_symmetric = self.kind == "sparse"
  if self.precondition == "jacobi" then
    self.weights = self:vector():assign(1 / core.convert(self:diagonal(), self.dtype))
  end
end

---@return gpu.Array
function GroupSolver:diagonal()
  return self.cut and self.cut.diagonal or self.A:diagonal()
end

function GroupSolver.write_factors() end

function GroupSolver:logged()
  return self.lines
end

function GroupSolver:read(slot)
  return { self.slots[slot] }
end

---@param u gpu.Array
---@param v gpu.Array
---@return number
function GroupSolver:inner(u, v)
  local terms = core.convert(u, self.wide) * v
  local sum = reductions.precise_sum("cg", terms)
  terms:free()
  return sum
end

function GroupSolver:dot(u, v, slot)
  v = #v.shape == 1 and v or v:reshape(self.count)
  self.slots[slot] = self:inner(u, v:eval())
  return v
end

---@param u gpu.Array
---@return gpu.Array
function GroupSolver:times(u)
  if self.cut then
    return as_rule(sparse.multiply, self.cut, u)
  end
  return self.kind == "dense" and self.A:matmul(u) or self:call(self.A, u, "the function A"):reshape(self.count)
end

function GroupSolver:multiply(u, slot)
  return self:dot(u, self:times(u), slot)
end

local function plus_multiple(u, factor, v)
  return u + factor * v
end

---Sets out = u + factor * v.
---@param out gpu.Array
---@param u gpu.Array
---@param factor number
---@param v gpu.Array
---@param float? gpu.FloatType
function GroupSolver:add(out, u, factor, v, float)
  core.map(plus_multiple, u, factor, v, { out = out, float = float or self.dtype, name = "cg update" })
end

function GroupSolver:survey(factor)
  local scaled, sum = core.convert(self.b, self.wide) * self.factors[factor], reductions.precise_sum
  return sum("cg", scaled), sum("cg", scaled * scaled), sum("cg", scaled:abs())
end

function GroupSolver:correct(x)
  self:add(x, x, self.factors[FACTOR.UNSCALE], core.convert(self.correction, self.wide), self.wide)
end

function GroupSolver:true_residual(x, is_at_zero)
  local scale = self.factors[FACTOR.SCALE]
  local residual = core.convert(self.b, self.wide) * scale
  if not is_at_zero then
    local product = self:times(self.kind == "function" and x or core.convert(x, self.wide))
    residual = residual - core.convert(product, self.wide) * scale
  end
  self.r:assign(core.convert(residual, self.dtype))
  self.slots[SLOT.RR] = self:inner(self.r, self.r)
  return is_at_zero and 1.0 or sqrt(self.slots[SLOT.RR]) / self.norm
end

-- The host knows at once when an iteration has reached the target, so the rest of the batch only repeats its line.
function GroupSolver:iterate(step, line)
  local slots, rr = self.slots, self.slots[SLOT.RR + step % 2]
  local rz, pAp, moves = 1.0, 1.0, false
  if rr > self.factors[FACTOR.TARGET] and (line == 1 or self.lines[4 * line - 4] == 1) then
    local z, precondition = self.r, self.precondition
    if type(precondition) == "function" then
      z = self:dot(z, self:call(precondition, z, "the preconditioner"), SLOT.RZ)
    elseif precondition then
      z = self:dot(z, self.weights * z, SLOT.RZ)
    end
    rz = self.precondition and slots[SLOT.RZ] or rr
    if step > 0 then
      self:add(self.p, z, rz / self.rz_before, self.p)
    else
      self.p:assign(core.convert(z, self.dtype))
    end
    local Ap = self:multiply(self.p, SLOT.PAP)
    pAp, self.rz_before = slots[SLOT.PAP], rz
    moves = rz > 0 and pAp > 0
    if moves then
      self:add(self.correction, self.correction, rz / pAp, self.p)
      self:add(self.r, self.r, -rz / pAp, Ap)
    end
  end
  slots[SLOT.RR + 1 - step % 2] = moves and self:inner(self.r, self.r) or rr
  for place, number in ipairs({ rr, rz, pAp, moves and 1 or 0 }) do
    self.lines[4 * (line - 1) + place] = number
  end
end

---Whether the diagonal is positive, and a sparse matrix symmetric as far as two vectors can show.
---@return boolean
function GroupSolver:is_fit()
  local diagonal = self:diagonal()
  if not diagonal:gt(0):logical_and(diagonal:isfinite()):all() then
    return false
  elseif not self.cut then
    return true
  end
  self.wide = plan.capacities[self.device].widest
  local placement, epsilon = { dtype = self.wide, device = self.device }, floats[self.cut.dtype].epsilon
  local function wave(rate)
    return core.generate(self.count, function(i)
      return sin(rate * (i * i % 10007))
    end, placement)
  end
  local u, v = wave(0.7), wave(1.3)
  local Au, Av, sums = self:times(u), self:times(v), self:times(core.ones(self.count, placement))
  self.matrix.annuls_constants = sums:abs():le(diagonal * 2 * epsilon):all()
  return abs(self:inner(u, Av) - self:inner(v, Au)) <= max(16 * epsilon, 1e-9) * Av:norm()
end

---@param call function
---@param members gpu.Members
---@return gpu.Array? x
---@return gpu.SolveInfo info
local function solve_gathered(call, members, A, b, options)
  local x, info = fallback(call, members, sparse.of[A] and sparse.gather(sparse.of[A]) or A, b, options)
  -- The ranks' devices may round differently.
  for _, key in ipairs(members.link and { "iterations", "residual", "message" } or {}) do
    info[key] = members:share("gpu.cg", "", function()
      return info[key]
    end)[1]
  end
  return x, info
end

---A matrix that may be unfit is gathered, since one device can tell, and names the entry.
---@param cut? gpu.CutMatrix of a sparse A, which outlasts its object while the tape needs it
---@param solver gpu.GroupSolver
---@return boolean
local function is_fit(cut, solver)
  solver.cut = cut
  if solver.kind == "function" or cut and cut.is_fit then
    return true
  end
  local is_so = within(solver.is_fit, solver)
  if cut then
    cut.is_fit = is_so
  end
  return is_so
end

---@param value any
---@return any untracked
local function constant(value)
  local source = rows.storage_of(value) and derive.source(value)
  return source and source.value or value
end

---A script's function may compute with tracked values, which it can only do while calls are recorded.
---@param fn any
---@return any
local function unrecorded(fn)
  if type(fn) ~= "function" then
    return fn
  end
  return function(u)
    local result = without_steps(fn, u)
    return rows.storage_of(result) and result.count > 0 and as_rule(derive.constant, result) or result
  end
end

---The way back from x is one more solve. Its solution is the gradient of b - A x for a constant x, which the tape then
---follows to b, and to whatever A is made of.
---@param solver gpu.GroupSolver which has not run
---@return gpu.Array? x
---@return gpu.SolveInfo info
local function solve_tracked(solver)
  local A, b, precondition = solver.A, solver.b, solver.precondition
  solver.A, solver.b, solver.x0 = unrecorded(constant(A)), constant(b), constant(solver.x0)
  solver.precondition = unrecorded(precondition)
  -- The tape must see the halos that these functions fetch of what they capture.
  for _, fn in ipairs({ A, precondition }) do
    if type(fn) == "function" then
      within(core.call_script, fn, derive.constant(b))
    end
  end
  local back = setmetatable({}, GroupSolver)
  for key, value in next, solver do
    back[key] = value
  end
  local x, info = derive.unseen(within, solver.run, solver)
  local solution = derive.constant(x or info.estimate)
  local product = within(function()
    return type(A) == "function" and core.call_script(A, solution) or A:matmul(solution:reshape(-1)):reshape(b.shape)
  end)
  local source = derive.source(within(core.array_metatable.__sub, b, product))
  if not source then
    return x, info
  end
  for _, part in next, solver.cut and solver.cut.parts or {} do
    products.keep_sparse(part)
  end
  product = derive.constant(product)
  local tracked = derive.track(source, x or info.estimate, function(g)
    if not x then
      blame.fail("gpu.grad has no rule for the estimate of gpu.cg, which is no solution: %s", info.message)
    elseif type(A) == "function" and not back.A(solution):eq(product):all() then
      blame.fail("gpu.grad cannot go back through gpu.cg on a group, since what its function captures has changed")
    end
    back.b, back.x0, back.max_iterations = g, nil, max(back.max_iterations, 100 + 10 * g.count)
    local ok, adjoint, report = core.tape.protect(back.run, back)
    if not ok or not adjoint then
      blame.fail(
        "gpu.grad cannot solve for the gradient of gpu.cg, which takes the place of b: %s",
        ok and report.message or adjoint
      )
    end
    return adjoint
  end)
  info.estimate = not x and tracked or nil
  return x and tracked, info
end

rules.define({ cg = require("gpu.algorithms.cg") }, "cg", function(call, members, A, b, options, ...)
  local cut = sparse.of[A]
  members = cut and cut.members or members
  if not members or select("#", ...) > 0 then
    return rules.pass(call, members, A, b, options, ...)
  elseif core.is_sparse(A) and not cut then
    return call(A, b, options)
  end
  local solver = within(Solver.new, GroupSolver, A, b, options == nil and {} or options)
  -- A script's function must get the group's arrays, however small.
  local has_function = type(A) == "function" or type(solver.precondition) == "function"
  local is_small = solver.count == 0 or solver.count < members.copy_below and not has_function
  if is_small or solver.precondition == "amg" or not is_fit(cut, solver) then
    return solve_gathered(call, members, A, solver.b, options)
  elseif derive.is_recording() then
    return solve_tracked(solver)
  end
  return within(solver.run, solver)
end, true)
