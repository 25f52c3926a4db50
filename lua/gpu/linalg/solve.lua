-- gpu.solve. kernels/lua/lu.lua has the method.
local Call = require("gpu.linalg.call")
local core = require("gpu.core")
local plan = require("gpu.algorithms.plan")

local ceil, floor, ipairs, max, min = math.ceil, math.floor, ipairs, math.max, math.min
local SINGULARITY = Call.FAULT.SINGULARITY

-- A thread solves a system of up to this size by itself, for so many right-hand sides.
local SMALL, SHARE = 16, 16
-- On a GPU, a library would take a stack's matrices one by one, where our kernels take them all in each step.
local LARGEST_IN_STEP = 256

---@param call gpu.DenseCall
---@param a gpu.Array
---@param b gpu.Array
---@param attempt 1|2
---@return gpu.Array
local function solve_small(call, a, b, attempt)
  local n, sides = b.shape[2], b.shape[3]
  local job = { a = a, b = b, x = call:allocate(b.shape), share = SHARE, shape = { ceil(sides / SHARE), #b } }
  -- A long stack is worth a kernel for its size.
  job.fills_room = b.count > plan.SMALL_WORK and "yes" or nil
  job.attempt, job.room = attempt, job.fills_room and n or SMALL
  call:run("lu", "solve_small", job)
  return job.x
end

---@alias gpu.Substitution fun(x: gpu.Array, sides: integer, transposes?: boolean)

---@param call gpu.DenseCall
---@param lu gpu.Array
---@param pivots gpu.Array
---@return gpu.Substitution? substitute nil where a pivot is 0
local function factor_by_library(call, lu, pivots)
  local n = lu.shape[2]
  local singular = core.run_dense({ routine = "getrf", m = n, n = n }, lu, pivots)
  if singular then
    call.faults[SINGULARITY] = singular
    return nil
  end
  return function(x, sides, transposes)
    core.run_dense({ routine = "getrs", m = n, n = n, k = sides, option = transposes }, lu, pivots, x)
  end
end

---@param call gpu.DenseCall
---@param lu gpu.Array
---@param pivots gpu.Array
---@return gpu.Substitution
local function factor_by_kernels(call, lu, pivots)
  local n, capacity = lu.shape[2], plan.capacities[call.device]
  local threads = capacity.is_for_cpu and 1 or min(capacity.block, n > 64 and 256 or 32)
  local pivot, eliminate = { lu = lu, pivots = pivots, blocks = #lu, threads = threads }, { lu = lu }
  for step = 1, n do
    pivot.step, eliminate.step, eliminate.shape = step, step, { #lu, n - step, n - step }
    call:run("lu", "pivot", pivot)
    if step < n then
      call:run("lu", "eliminate", eliminate)
    end
  end
  return function(x, sides, transposes)
    local job = { lu = lu, pivots = pivots, share = sides, blocks = #lu * sides, threads = threads }
    job.x, job.transposes = x:reshape({ job.blocks, n }), transposes and "yes" or nil
    call:run("lu", "substitute", job)
  end
end

---@param call gpu.DenseCall
---@param a gpu.Array
---@param b gpu.Array
---@param factor fun(call: gpu.DenseCall, lu: gpu.Array, pivots: gpu.Array): gpu.Substitution?
---@param attempt 1|2
---@return gpu.Array?
local function solve_large(call, a, b, factor, attempt)
  local n, sides = b.shape[2], b.shape[3]
  local job = { a = a, b = b, shape = { #a, n } }
  for _, name in ipairs({ "rows", "columns", "norms", "x" }) do
    job[name] = call:keep(call:full(job.shape, 1))
  end
  local function run(kernel, shape, gives)
    job.shape, job.gives = shape, gives and call.dtype or nil
    return call:run("lu", kernel, job)
  end
  if attempt == 2 then
    run("scale_columns", { #a, n })
  end
  run("scale_rows", { #a, n })
  run("scale_columns", { #a, n })
  local lu, x = call:keep(run("scale", a.shape, true)), call:keep(run("scale_sides", { #b, sides, n }, true))
  call:check()

  local substitute = factor(call, lu, call:keep(call:allocate({ #a, n }, "int32")))
  if not substitute then
    return nil
  end
  substitute(job.x, 1)
  run("take_signs", { #a, n })
  substitute(job.x, 1, true)
  run("judge", { #a })

  -- Systems that share a matrix are only more right-hand sides.
  substitute(x, floor(#b / #a) * sides)
  job.x = x
  return run("unscale", b.shape, true)
end

---@param call gpu.DenseCall
---@param array gpu.Array
---@param own integer[] its stack
---@param n integer
---@param columns integer
---@return gpu.Array
local function stretch(call, array, own, n, columns)
  local count = Call.count(call.stack)
  local packed = call:pack(array, { Call.count(own), n, columns })
  if #packed == count then
    return packed
  end
  local whole = call:keep(call:allocate(Call.extend(call.stack, n, columns)))
  return call:pack(whole:assign(packed:reshape(Call.extend(own, n, columns))), { count, n, columns })
end

---@param a gpu.Array|gpu.Table
---@param b gpu.Array|gpu.Table
---@return gpu.Array
return function(a, b)
  local call, matrices, given = Call.new("gpu.solve", a, b)
  local n = call:check_square(matrices)
  local stack_of_b, sides = call:take_sides(matrices, given)
  local shape = Call.extend(call.stack, n, sides)
  if Call.count(shape) == 0 then
    return call:allocate(shape)
  end

  local stack_of_a = Call.split(matrices.shape)
  local count = Call.count(stack_of_a) > 1 and Call.count(call.stack) or 1
  local is_in_step = not plan.capacities[call.device].is_for_cpu and n <= LARGEST_IN_STEP and 8 * count >= n
  local task = { routine = "getrs", m = n, n = n, k = floor(Call.count(shape) / count / n) }
  local has_library = core.has_dense(task, call.device, n > SMALL and not is_in_step)
  local singular = 0
  call.stack_of_a = count > 1 and call.stack or stack_of_a

  for attempt = 1, 2 do
    local left = count == 1 and call:pack(matrices, { 1, n, n }) or stretch(call, matrices, stack_of_a, n, n)
    local right = stretch(call, given, stack_of_b, n, sides or 1)
    local x
    if has_library or n > SMALL then
      x = solve_large(call, left, right, has_library and factor_by_library or factor_by_kernels, attempt)
    else
      x = solve_small(call, left, right, attempt)
    end
    local fault, matrix = call:first_fault()
    if x and not fault then
      return call:finish(core.set_shape(x, shape))
    end
    call:finish(x and call:keep(x))
    if fault ~= SINGULARITY then
      return call:report(fault, matrix)
    end
    -- Each matrix before the later of the two has passed one attempt.
    singular = max(singular, matrix)
  end
  return call:report(SINGULARITY, singular)
end
