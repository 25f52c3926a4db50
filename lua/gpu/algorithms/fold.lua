-- Parallel reductions and scans. A reduction takes the total of each chunk, and then of those totals, until one is left
-- for each line. A scan takes the totals of the chunks, scans those, and then scans each chunk from what precedes it.
--
-- Each function takes an array that is not empty and may be pending. It gives a contiguous one for its caller to shape.
local core = require("gpu.core")
local planning = require("gpu.algorithms.plan")

local allocate, run, set_shape = core.allocate, core.job, core.set_shape
local cut, first_dimension, size = planning.cut, planning.first_dimension, planning.size

local folds = {}

---kernels/lua/fold.lua says more of the fields that its kernels read.
---@class gpu.Fold
---@field name string of the method
---@field device gpu.Device
---@field capacity gpu.Capacity
---@field operation string
---@field dtype gpu.DType of the totals. The elements are of its kind: floats, integers or booleans.
---@field dim? integer the dimension that is folded; nil for all
---@field fn? function
---@field init? gpu.Scalar
---@field lifts? boolean each element first goes through `fn`
---@field locates? boolean gives the extreme's position in place of its value
---@field keeps_doubles? boolean a float32 sum is given as the float64 that it was added up in, if it was
---@field limit? integer a part of this size makes the total NaN
---@field huge? number the size from which an element may make a sum overflow
---@field marks? string how such elements are marked
---@field mends? boolean the last kernel takes a line again in order, if its total is marked

-- Up to this many, float32 totals are as accurate as NumPy's.
local SHORT_SUM = 128

---Where each part of a product is a run of neighbours, any total of the left fold is made of a few parts. So a limit
---on the parts also bounds those totals. A CPU would lose its vectors by keeping to that order, so it tries without.
---@param fold gpu.Fold
---@return string kernel that reduces a chunk of a row
local function row_kernel(fold)
  if fold.operation == "multiply" and fold.limit then
    return fold.capacity.is_for_cpu and "rows_of_factors" or "rows_in_order"
  end
  return fold.operation == "function" and "rows_in_order" or "rows"
end

---@param fold gpu.Fold
---@param plan gpu.FoldPlan
---@param dtype gpu.DType of the totals
---@param of_elements boolean whether the kernel reads the elements, rather than totals
---@return table
local function new_job(fold, plan, dtype, of_elements)
  local job = {
    operation = fold.operation,
    dtype = dtype,
    fn = fold.fn,
    limit = fold.limit,
    huge = fold.huge,
    marks = of_elements and fold.marks or nil,
    chunks = plan.chunks,
    rounds = plan.rounds,
    across = plan.inner == 1 and "rows" or "columns",
  }
  if of_elements and fold.lifts then
    job.lifts, job.start = fold.dtype, fold.init
  end
  return job
end

---Describes a launch with a block or a thread for each chunk.
---@param fold gpu.Fold
---@param plan gpu.FoldPlan
---@param file string
---@param kernel string for blocks
---@param float gpu.DType
---@return gpu.Launch
local function new_launch(fold, plan, file, kernel, float)
  local launch = {
    file = file,
    kernel = plan.threads and kernel or "lines",
    name = fold.name,
    device = fold.device,
    -- Integers alone are no reason for a kernel to differ with the default dtype.
    float = float == "float64" and float or "float32",
    first = plan.first,
    last = plan.last,
    blocks = plan.outer * plan.chunks,
    threads = plan.threads,
  }
  if not plan.threads then
    launch.shape = plan.inner == 1 and { 1, plan.chunks, plan.outer } or { plan.outer, plan.chunks, plan.inner }
  end
  return launch
end

---Prepares the launch that gives a total for each chunk, in `job.totals`.
---@param fold gpu.Fold
---@param plan gpu.FoldPlan
---@param of_elements boolean
---@param carried gpu.DType in which the totals are taken
---@param stored gpu.DType
---@return gpu.Launch launch
---@return table job
local function new_level(fold, plan, of_elements, carried, stored)
  local job, shape = new_job(fold, plan, carried, of_elements), { plan.outer, plan.chunks, plan.inner }
  local float = of_elements and fold.dtype or carried
  job.totals = allocate(fold.device, stored, shape)
  if fold.locates then
    job.positions, job.row_step = allocate(fold.device, "int64", shape), fold.dim and 0 or plan.along
  end
  -- Along a row, a CPU adds doubles as fast as memory gives floats, and groups only upset its prefetcher.
  local adds_doubles = carried == "float64" and plan.threads and fold.capacity.is_for_cpu
  if fold.operation == "add" and float == "float32" and not adds_doubles and not fold.limit then
    job.groups = "of eight"
  end
  return new_launch(fold, plan, "reduce", row_kernel(fold), float), job
end

---@param fold gpu.Fold
---@param source gpu.Array
---@param shape integer[] of the source
---@return gpu.Array
function folds.reduce(fold, source, shape)
  local capacity, dim, commutes = fold.capacity, fold.dim, row_kernel(fold) ~= "rows_in_order"
  local plan = cut(capacity, shape, dim or first_dimension(capacity, shape), dim or #shape, commutes)
  local is_long = (dim and plan.along or plan.outer * plan.along) > SHORT_SUM
  local carried = is_long and fold.operation == "add" and fold.dtype == "float32" and capacity.widest or fold.dtype
  local totals, positions ---@type gpu.Array?, gpu.Array?
  while true do
    local is_last = plan.chunks == 1 and (dim ~= nil or plan.outer == 1)
    local mends = is_last and fold.mends or false
    local stored = is_last and not fold.keeps_doubles and fold.dtype or carried
    local launch, job = new_level(fold, plan, mends or not totals, carried, stored)
    job.earlier = positions
    if is_last then
      job.init, job.mends = fold.init, mends and capacity.widest or nil
    end
    if mends and totals then
      -- The kernel reads the totals by name, so that it can have the elements for its source.
      job.parts, job.length, job.groups = totals, plan.along, nil
      launch.first, launch.last, launch.again = dim or 1, dim or #shape, true
    end
    run(launch, job, not mends and totals or source)
    if totals then
      totals:free()
    end
    if positions then
      positions:free()
    end
    if is_last and job.positions then
      job.totals:free()
      return job.positions
    elseif is_last then
      return job.totals
    end
    local lines = dim and { plan.outer, plan.chunks, plan.inner } or { 1, plan.outer * plan.chunks, 1 }
    totals, positions = set_shape(job.totals, lines), job.positions and set_shape(job.positions, lines)
    plan = cut(capacity, lines, 2, 2, commutes)
  end
end

---A plain sum, as a step of another algorithm.
---@param source gpu.Array
---@param dim integer
---@param dtype gpu.DType
---@param name string
---@return gpu.Array
function folds.sum_along(source, dim, dtype, name)
  local device, _, _, shape = core.inspect(source)
  local capacity = planning.capacities[device]
  local fold = { name = name, device = device, capacity = capacity, operation = "add", dtype = dtype, dim = dim }
  return folds.reduce(fold, source, shape)
end

local scan

---Gives the totals of the chunks, and their scan.
---@param fold gpu.Fold
---@param plan gpu.FoldPlan
---@param source gpu.Array
---@param of_elements boolean
---@param is_exclusive boolean
---@return gpu.Array totals
---@return gpu.Array scanned
local function scan_chunks(fold, plan, source, of_elements, is_exclusive)
  local launch, job = new_level(fold, plan, of_elements, fold.dtype, fold.dtype)
  run(launch, job, source)
  local shape = { plan.outer, plan.chunks, plan.inner }
  return job.totals, set_shape(scan(fold, job.totals, shape, 2, false, is_exclusive), shape)
end

---A CPU scans each chunk in one thread.
---@param fold gpu.Fold
---@param plan gpu.FoldPlan
local function plan_last_pass(fold, plan)
  if fold.capacity.is_for_cpu and plan.threads then
    plan.threads, plan.rounds = 1, plan.rounds * plan.threads
  end
end

---@param fold gpu.Fold
---@param source gpu.Array
---@param shape integer[]
---@param dim integer?
---@param of_elements boolean
---@param is_exclusive boolean
---@return gpu.Array
function scan(fold, source, shape, dim, of_elements, is_exclusive)
  local plan = cut(fold.capacity, shape, dim or 1, dim or #shape, row_kernel(fold) ~= "rows_in_order", true)
  local results = allocate(fold.device, fold.dtype, { plan.outer, plan.along, not plan.threads and plan.inner or nil })
  local totals, prefixes
  if plan.chunks > 1 then
    totals, prefixes = scan_chunks(fold, plan, source, of_elements, true)
  end
  plan_last_pass(fold, plan)
  local launch = new_launch(fold, plan, "scan", fold.capacity.is_for_cpu and "run" or "tile", fold.dtype)
  local job = new_job(fold, plan, fold.dtype, of_elements)
  job.results, job.shift = results, is_exclusive and 1 or 0
  if of_elements and fold.mends then
    job.mends, job.parts = fold.capacity.widest, totals
  end
  if totals then
    -- The totals of the chunks have shown where the marked elements are.
    job.prefixes, job.marks, launch.again = prefixes, nil, true
  else
    job.init = fold.init
  end
  run(launch, job, source)
  if totals then
    prefixes:free()
    totals:free()
  end
  return results
end

---@param fold gpu.Fold
---@param source gpu.Array
---@param shape integer[]
---@param is_exclusive boolean
---@return gpu.Array
function folds.scan(fold, source, shape, is_exclusive)
  return scan(fold, source, shape, fold.dim, true, is_exclusive)
end

---Gives a vector's total up to the end of each chunk, and the plan by which a scan would go through those.
---@param fold gpu.Fold
---@param source gpu.Array
---@return gpu.Array
---@return gpu.FoldPlan
function folds.running_totals(fold, source)
  local plan = cut(fold.capacity, { #source }, 1, 1, true, true)
  local totals, ends = scan_chunks(fold, plan, source, true, false)
  totals:free()
  plan_last_pass(fold, plan)
  return set_shape(ends, { plan.chunks }), plan
end

---A reduction or a scan in which one thread takes each line from the left.
---@param fold gpu.Fold
---@param source gpu.Array
---@param keeps "last"|"inclusive"|"exclusive"
---@param note "function"|"range" why, for a profile
---@param dtype gpu.DType of the results
---@return gpu.Array
function folds.in_order(fold, source, keeps, note, dtype)
  local device, own, _, shape = core.inspect(source)
  local first, last = fold.dim or 1, fold.dim or #shape
  local outer, along, inner = size(shape, 1, first - 1), size(shape, first, last), size(shape, last + 1, #shape)
  local results = allocate(device, dtype, { outer, keeps == "last" and 1 or along, inner })
  run({
    file = "in_order",
    kernel = "lines",
    name = fold.name,
    device = device,
    float = "float32",
    shape = { outer, inner },
    first = first,
    last = last,
  }, {
    operation = fold.operation,
    fn = fold.fn,
    init = fold.init,
    dtype = dtype,
    widens = own == "float32" and fold.capacity.widest == "float64" and "to float64" or nil,
    keeps = keeps,
    note = note,
    results = results,
  }, source)
  return results
end

return folds
