-- The V-cycle of algebraic multigrid, as a preconditioner. src/algorithms/sparse/multigrid.c sets the levels up.
local core = require("gpu.core")
local sparse = require("gpu.algorithms.sparse")

local insert, sqrt = table.insert, math.sqrt
local SLOT, SHORT, LONG = sparse.SLOT, sparse.FACTOR.SHORT_SWEEP, sparse.FACTOR.LONG_SWEEP

-- The smoother is two Jacobi sweeps, at the roots of the Chebyshev polynomial for [SMOOTHED_FROM, 1].
local SMOOTHED_FROM = 0.15
local MIDDLE, REACH = (1 + SMOOTHED_FROM) / 2, (1 - SMOOTHED_FROM) / 2 * sqrt(0.5)

local multigrid = { SHORT_SWEEP = 1 / (MIDDLE + REACH), LONG_SWEEP = 1 / (MIDDLE - REACH) }

---Lists the passes that approximate x in A x = b, for the A of that depth. The last leaves b . x in its slot.
---@param work gpu.Workspace
---@param passes gpu.Job[]
---@param finest gpu.Matrix
---@param depth integer
---@param b gpu.Array
---@param x gpu.Array
local function v_cycle(work, passes, finest, depth, b, x)
  local level = finest.levels[depth]
  if not level then
    insert(passes, work:sweep(finest.levels.inverse, { out = x, u = b, partner = b }))
    return
  end
  local A, weights, coarse_count = level.matrix or finest, level.weights, level.restriction.height
  local y, coarse_b, coarse_x = work:vector(A.height), work:vector(coarse_count), work:vector(coarse_count)

  -- Smooth, starting from zero.
  insert(passes, work:pass("weigh", { out = y, factor = SHORT, u = b, v = weights }, A.height))
  insert(passes, work:sweep(A, { out = x, base = y, weights = weights, factor = LONG, v = b, u = y }))
  -- Restrict the residual, solve for it on the coarse level, and add the correction.
  insert(passes, work:sweep(A, { out = y, v = b, u = x }))
  insert(passes, work:sweep(level.restriction, { out = coarse_b, u = y }))
  v_cycle(work, passes, finest, depth + 1, coarse_b, coarse_x)
  insert(passes, work:sweep(level.prolongation, { out = x, base = x, u = coarse_x }))
  -- Smooth in the opposite order, which makes the cycle symmetric.
  insert(passes, work:sweep(A, { out = y, base = x, weights = weights, factor = LONG, v = b, u = x }))
  insert(passes, work:sweep(A, { out = x, base = y, weights = weights, factor = SHORT, v = b, u = y, partner = b }))
end

---If a matrix annuls constants, the cycle would magnify the constant that rounding leaves in a residual until it
---drowned the rest. So the mean is taken out of what goes in, and of what comes out.
---@param work gpu.Workspace
---@param passes gpu.Job[]
---@param A gpu.Matrix
---@param vector gpu.Array
local function centre(work, passes, A, vector)
  if A.annuls_constants then
    insert(passes, work:pass("centre", { out = vector, total = 0, slot = SLOT.TOTAL }))
    insert(passes, work:pass("centre", { out = vector, total = SLOT.TOTAL }))
  end
end

---Lists the passes that make `z` from `r`. They may take from `r` a part that the matrix cannot produce.
---@param work gpu.Workspace
---@param matrix gpu.Sparse
---@param r gpu.Array
---@param z gpu.Array
---@return gpu.Job[]
---@return gpu.Job with_rz the one that leaves r . z in its slot
function multigrid.preconditioner(work, matrix, r, z)
  core.set_up_multigrid(matrix)
  local A, passes = core.sparse_parts(matrix), {}
  centre(work, passes, A, r)
  v_cycle(work, passes, A, 1, r, z)
  -- Where the inverse is the whole cycle, its long rows may spread r . z over other blocks than the solver adds up.
  if passes[#passes].blocks ~= work.blocks then
    insert(passes, work:pass("dot", { u = r, v = z }))
  end
  local with_rz = passes[#passes]
  centre(work, passes, A, z)
  return passes, with_rz
end

return multigrid
