-- The rule of gpu.cg. It does not follow the iterations: A is symmetric, so the way back is one more solve with it.
-- Its solution is the gradient of b, and with the other sign that of the product A x.
local blame = require("gpu.blame")
local cg = require("gpu.algorithms.cg")
local checkpoint = require("gpu.grad.checkpoint")
local common = require("gpu.grad.rules.common")
local core = require("gpu.core")
local lift = require("gpu.grad.rules.memory").lift
local products = require("gpu.grad.rules.products")
local record = require("gpu.grad.record")
local tape = require("gpu.grad.tape")
local trees = require("gpu.grad.trees")

local error, max, next, pcall, type = error, math.max, next, pcall, type

---Runs a function whose calls leave no steps on the tape. Nor do they count for a checkpoint's digest, in which the
---solver's vectors would be other arrays in each run.
---@param fn function
---@param argument any
---@return any
local function without_steps(fn, argument)
  local saved_nothing, digest = tape.saves_nothing, core.tape.swap_digest(0)
  tape.saves_nothing = true
  core.tape.set_checkpoint(record.observer ~= nil, true)
  local ok, result = pcall(record.within, fn, argument)
  tape.saves_nothing = saved_nothing
  core.tape.swap_digest(digest)
  core.tape.set_checkpoint(record.observer ~= nil, saved_nothing)
  if not ok then
    error(result, 0)
  end
  return result
end

---A script's function may compute with tracked values, which it can only do while calls are recorded.
---@param fn any
---@param seen? {is_tracked: boolean} learns whether a result was tracked
---@return any
local function for_solver(fn, seen)
  if type(fn) ~= "function" then
    return fn
  end
  return function(u)
    local result = without_steps(fn, u)
    if seen and tape.mark(result) then
      seen.is_tracked = true
    end
    return result
  end
end

---@param A any
---@param g gpu.Array
---@param options table of the script's solve
---@return gpu.Array
local function solve_back(A, g, options)
  local ok, solution, info = pcall(cg, for_solver(A), g, {
    tolerance = options.tolerance,
    precondition = for_solver(options.precondition),
    -- The script's limit may suit only its own start.
    max_iterations = max(options.max_iterations or 0, 100 + 10 * g.count),
  })
  if not ok or not solution then
    blame.fail(
      "gpu.grad cannot solve for the gradient of gpu.cg, which takes the place of b: %s",
      ok and info.message or solution
    )
  end
  return solution --[[@as gpu.Array]]
end

---The solve on the way back needs a function's arrays and variables as they are now. So it is made in the second run
---of a checkpoint, which also records one product, for the gradients of whatever the function captures.
---@param x gpu.Array
---@param A any
---@param b_place? gpu.Place
---@param options table
local function derive_in_checkpoint(x, A, b_place, options)
  local solution = tape.copy(x)
  local x_place = tape.track(x)
  local function run()
    local product = type(A) == "function" and A(solution):clone() or A:matmul(solution:reshape(solution.count))
    if type(options.precondition) == "function" then
      options.precondition(solution)
    end
    -- The checkpoint must find no difference between its runs.
    local mode, digest, last_mark = core.tape.set_mode("off"), core.tape.swap_digest(0), core.tape.swap_last_mark()
    local g = not tape.saves_nothing and tape.take(x_place)
    if g then
      local product_place, adjoint = tape.place(product), solve_back(A, g, options)
      tape.add(product_place, -common.shaped(adjoint, product.shape))
      tape.add(b_place, adjoint)
    end
    core.tape.swap_last_mark(last_mark)
    core.tape.swap_digest(digest)
    core.tape.set_mode(mode)
  end
  record.within(checkpoint(run))
end

---@param x gpu.Array
---@param A any a matrix
---@param b_place? gpu.Place
---@param options table
local function derive_with_matrix(x, A, b_place, options)
  local a_place = common.place(A)
  local solution = a_place and tape.keep(x)
  A = tape.keep(A)
  tape.derive(x, function(g)
    local adjoint = solve_back(A, g, options)
    if a_place then
      products.add(a_place, a_place.shape, -adjoint:reshape({ g.count, 1 }), solution:reshape({ 1, g.count }))
    end
    tape.add(b_place, adjoint)
  end)
end

record.sees_all[cg] = true
record.rules[cg] = function(call, A, b, given, ...)
  local beside = core.is_array(b) and b or (core.is_array(A) or core.is_sparse(A)) and A or nil
  A, b = lift(A, beside), lift(b, beside)
  local options, passed, seen = {}, given, { is_tracked = trees.find({ A, b }, tape.mark) }
  if type(given) == "table" then
    core.check_options(given, "gpu.cg")
    passed = {}
    for key, value in next, given do
      options[key], passed[key] = key ~= "x0" and tape.plain(value) or nil, for_solver(common.plain(value))
    end
    -- A singular system's solution depends on the start, which the solve on the way back then finds out.
    seen.is_tracked = seen.is_tracked or trees.find(given.x0, tape.mark)
  end
  local x, info = call(for_solver(A, seen), b, passed, ...)
  if not seen.is_tracked or b.count == 0 then
    return x, info
  elseif core.is_sparse(A) then
    products.keep_sparse(A)
  end
  if not x then
    tape.derive(info.estimate, function()
      blame.fail("gpu.grad has no rule for the estimate of gpu.cg, which is no solution: %s", info.message)
    end)
  elseif type(A) == "function" or type(options.precondition) == "function" then
    derive_in_checkpoint(x, A, tape.place(b), options)
  else
    derive_with_matrix(x, A, tape.place(b), options)
  end
  return x, info
end

-- A group has a solver of its own, and goes back through it in the same way.
return { without_steps = without_steps }
