-- Parallel reductions and scans. A reduction takes the total of each chunk, and then of those totals, until one is left
-- for each line. A scan takes the totals of the chunks, scans those, and then scans each chunk from what precedes it.
-- Where blocks can wait for each other, a scan does all that in one kernel.
--
-- Each function takes a fold whose source is not empty. It gives a contiguous array for its caller to shape.
local chain = require("gpu.algorithms.chain")
local core = require("gpu.core")
local floats = require("gpu.floats")
local orders = require("gpu.algorithms.orders")
local planning = require("gpu.algorithms.plan")

local ceil, allocate, inspect, run, set_shape = math.ceil, core.allocate, core.inspect, core.job, core.set_shape
local ipairs, next, select = ipairs, next, select
local capacities, cut, split = planning.capacities, planning.cut, planning.split

local folds = {}

---kernels/lua/fold.lua says more of the fields that its kernels read.
---@class gpu.Fold
---@field name string of the method
---@field source gpu.Array of the elements, which may be pending
---@field shape integer[] of the source
---@field count integer of its elements
---@field device gpu.Device
---@field capacity gpu.Capacity
---@field is_small boolean
---@field across? "rows"|"columns" whether each line is a row, or lies across the dimensions that follow `dim`
---@field operation string
---@field dtype gpu.DType of the totals. The elements are of its kind: floats, integers or booleans.
---@field dim? integer the dimension that is folded; nil for all
---@field fn? function
---@field init? gpu.Scalar
---@field lifts? boolean each element first goes through `fn`
---@field locates? boolean gives the extreme's position in place of its value
---@field is_value? boolean the caller takes the only total in the float that it was added up in, and rounds it
---@field is_precise? boolean the caller keeps this sum in range, and takes it in the float that it was added up in
---@field limit? integer a part of this size makes the total NaN
---@field huge? number the size from which an element may make a sum overflow
---@field marks? string how such elements are marked
---@field mends? boolean the last kernel takes a line again in order, if its total is marked
---@field order? integer[] the source's dimensions, as `shape` and `dim` count them
---@field width? integer of the packs that the source can be loaded in
---@field is_pending? boolean

-- Up to this many, float32 totals are as accurate as NumPy's.
local SHORT_SUM = 128
-- With fewer columns than this, a sum down them is too quick to be worth a kernel for few rows.
local MANY_COLUMNS = 4096
-- A larger level that is not the last gets a kernel without the code that finishes, which costs a CPU up to a third.
local MODEST_LEVEL = 262144

---@param name string
---@param operation string
---@param source any which must be an array
---@return gpu.Fold
function folds.new(name, operation, source)
  local device, dtype, count, shape = inspect(source)
  return {
    name = name,
    operation = operation,
    source = source,
    shape = shape,
    count = count,
    device = device,
    capacity = capacities[device],
    dtype = floats[dtype] and floats[dtype].computed or dtype,
    is_small = count <= planning.SMALL_WORK,
  }
end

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

---Plans a job with a block or a thread for each chunk of the dimensions from `first` to `last`.
---@param fold gpu.Fold
---@param shape integer[]
---@param first integer
---@param last integer
---@param scans? boolean
---@return gpu.Job
local function new_job(fold, shape, first, last, scans)
  local kernel, outer, along, inner = row_kernel(fold), split(shape, first, last)
  -- The first level decides for all.
  fold.across = fold.across or (last == #shape or inner == 1 and not fold.is_small) and "rows" or "columns"
  local has_rows = fold.across == "rows"
  local threads, rounds = cut(fold, outer, along, inner, kernel ~= "rows_in_order", scans)
  local chunks = ceil(along / (rounds * (threads or 1)))
  return {
    file = "reduce",
    kernel = threads and kernel or "lines",
    name = fold.name,
    device = fold.device,
    first = first,
    last = has_rows and #shape or last,
    is_small = fold.is_small,
    blocks = outer * chunks,
    threads = threads,
    shape = not threads and (has_rows and { 1, chunks, outer } or { outer, chunks, inner }) or nil,
    operation = fold.operation,
    fn = fold.fn,
    limit = fold.limit,
    huge = fold.huge,
    across = fold.across,
    outer = outer,
    along = along,
    inner = inner,
    chunks = chunks,
    rounds = rounds,
  }
end

---Says what a job reads, and in which dtype it combines that.
---@param fold gpu.Fold
---@param job gpu.Job
---@param of_elements boolean whether it reads the elements, rather than totals
---@param dtype gpu.DType
local function set_input(fold, job, of_elements, dtype)
  local read = of_elements and fold.dtype or dtype
  -- Integers alone are no reason for a kernel to differ with the default dtype.
  job.dtype, job.float = dtype, read == "float64" and read or "float32"
  if of_elements then
    job.marks, job.lifts, job.start = fold.marks, fold.lifts and fold.dtype or nil, fold.init
  end
  -- Along a row, a CPU adds doubles as fast as memory gives floats, and groups only upset its prefetcher.
  local adds_doubles = dtype == "float64" and job.threads and fold.capacity.is_for_cpu
  if fold.operation == "add" and read == "float32" and not adds_doubles and not fold.limit then
    job.groups = "of eight"
  end
end

---Takes a total for each chunk, and goes on with those unless each line has only one. Whether a level is the last
---is a value that its kernel tests, so longer lines only add one kernel for totals.
---@param fold gpu.Fold
---@param job gpu.Job
---@param carried gpu.DType in which totals are taken
---@param rounded? gpu.Array for the results, if they are of another dtype
---@param totals? gpu.Array of the level before
---@return gpu.Array
local function reduce(fold, job, carried, rounded, totals)
  local dim, is_last = fold.dim, job.chunks == 1 and (fold.dim ~= nil or job.outer == 1)
  local may_finish = is_last or not job.is_large and job.outer * job.along * job.inner <= MODEST_LEVEL
  local shape, mends = { job.outer, job.chunks, job.inner }, may_finish and fold.mends
  set_input(fold, job, mends or not totals, carried)
  job.totals = allocate(fold.device, carried, is_last and rounded and { 1, 1, 1 } or shape)
  if fold.locates then
    job.positions, job.row_step = allocate(fold.device, "int64", shape), dim and 0 or job.along
  end
  if may_finish then
    job.is_last, job.rounded, job.init, job.mends = is_last, rounded, fold.init, mends and fold.capacity.widest or nil
  end
  if mends and totals then
    -- The kernel reads the totals by name, so that it can have the elements for its source.
    job.parts, job.length, job.groups = totals, job.along, carried == "float32" and job.groups or nil
    job.first, job.last, job.again = dim or 1, dim or #fold.shape, true
    job.permutation = dim and fold.order
  end
  run(job, not mends and totals or fold.source)
  if totals then
    totals:free()
  end
  if job.earlier then
    job.earlier:free()
  end
  if is_last and (fold.locates or rounded) then
    job.totals:free()
  end
  if is_last then
    return job.positions or rounded or job.totals
  end
  local lines = dim and shape or { 1, job.blocks, 1 }
  local next_job = new_job(fold, lines, 2, 2)
  next_job.earlier = job.positions and set_shape(job.positions, lines)
  return reduce(fold, next_job, carried, rounded, set_shape(job.totals, lines))
end

---Gives a copy of the fold that takes a view's dimensions as they lie in memory, if its result allows that. An
---expression of floats must round as its stored copy would, which lies row by row. A line that is mended is read by the
---last kernel, and in the order of the rows.
---@param fold gpu.Fold
---@return gpu.Fold
local function in_memory_order(fold)
  local width, is_pending, order = core.storage(fold.source)
  local is_free = fold.dim or row_kernel(fold) == "rows" and not fold.locates
  local may_round = floats[fold.dtype] and is_pending
  local copy = { width = width, is_pending = is_pending }
  for key, value in next, fold do
    copy[key] = value
  end
  if order and is_free and not may_round and (fold.dim or not fold.mends or fold.count > planning.LONGEST_CHUNK) then
    copy.order, copy.shape, copy.across = order, {}, nil
    for place, dimension in ipairs(order) do
      copy.shape[place] = fold.shape[dimension]
      copy.dim = dimension == fold.dim and place or copy.dim
    end
  elseif order then
    copy.width = 1
  end
  return copy
end

---@param fold gpu.Fold
---@return gpu.Array
function folds.reduce(fold)
  -- The kernels that move packs would repeat a user's function some thirty times, and take that much longer to build.
  local is_large = not fold.is_small
    and planning.takes_packs(fold.capacity)
    and not select(4, core.storage(fold.source))
  fold = is_large and in_memory_order(fold) or fold
  local dim, shape = fold.dim, fold.shape
  local job = new_job(fold, shape, dim or planning.first_dimension(fold.capacity, shape), dim or #shape)
  if is_large then
    job.permutation, job.is_large = fold.order, true
    planning.widen(fold, job, row_kernel(fold) == "rows")
  end
  local is_short = dim and job.along <= SHORT_SUM and (dim > 1 or job.inner >= MANY_COLUMNS)
  local widens = fold.operation == "add" and fold.dtype == "float32" and not is_short
  local carried = widens and fold.capacity.widest or fold.dtype
  local is_rounded = carried ~= fold.dtype and not fold.is_precise and not fold.is_value
  local rounded = is_rounded and allocate(fold.device, fold.dtype, { dim and job.outer or 1, 1, job.inner }) or nil
  local results = reduce(fold, job, carried, rounded)
  return dim and fold.order and orders.restore(fold, results) or results
end

---A plain sum, as a step of another algorithm.
---@param source gpu.Array
---@param dim integer
---@param dtype gpu.DType
---@param name string
---@return gpu.Array
function folds.sum_along(source, dim, dtype, name)
  local fold = folds.new(name, "add", source)
  fold.dim, fold.dtype = dim, dtype
  return folds.reduce(fold)
end

---Gives the job that is to scan each chunk. If the lines have several, its `totals` are theirs, and its `prefixes` the
---scan of those.
---@param fold gpu.Fold
---@param ends? boolean asks for the totals up to the end of each chunk, rather than its start, and even of a sole chunk
---@param parts? gpu.Array totals of the level before, which take the source's place
---@return gpu.Job
function folds.begin_scan(fold, ends, parts)
  local shape, dim = parts and parts.shape or fold.shape, parts and 2 or fold.dim
  local job = new_job(fold, shape, dim or 1, dim or #shape, true)
  set_input(fold, job, not parts, fold.dtype)
  if job.chunks > 1 or ends then
    local chunks = { job.outer, job.chunks, job.inner }
    job.totals = allocate(fold.device, fold.dtype, chunks)
    run(job, parts or fold.source)
    job.prefixes = set_shape(folds.scan(fold, not ends, job.totals), chunks)
    -- The totals have shown where the marked elements are.
    job.marks, job.again = nil, true
  else
    job.init = fold.init
  end
  -- A CPU scans each chunk in one thread.
  if fold.capacity.is_for_cpu and job.threads then
    job.threads, job.rounds = 1, job.rounds * job.threads
  end
  return job
end

---Scans on a GPU with a kernel that reads each element once, and moves packs where it can. A small array whose lines
---are one chunk each is left to the kernels that are quicker to build.
---@param fold gpu.Fold
---@param is_exclusive boolean
---@return gpu.Array?
local function scan_in_one_pass(fold, is_exclusive)
  local job, capacity = new_job(fold, fold.shape, fold.dim or 1, fold.dim or #fold.shape, true), fold.capacity
  local has_short_rows = not fold.is_small and planning.has_short_rows(fold, job)
  local chains = capacity.chains_blocks and (job.chunks > 1 or job.threads and not fold.is_small)
  if not has_short_rows and not chains then
    return nil
  end
  set_input(fold, job, true, fold.dtype)
  job.file, job.shift = "scan", is_exclusive and 1 or 0
  job.init, job.mends = fold.init, fold.mends and capacity.widest or nil
  local shape = { job.outer, job.along, not job.threads and job.inner or nil }
  job.results = allocate(fold.device, fold.dtype, has_short_rows and { 1, fold.count } or shape)
  if has_short_rows then
    planning.take_short_rows(fold, job, fold.dtype, planning.pack_width(fold.dtype))
  elseif job.threads then
    job.kernel = "chained"
    chain.plan(job, fold.dtype)
  else
    job.kernel, job.shape, job.threads = "chained_columns", nil, capacity.block
    chain.plan_columns(job)
  end
  run(job, fold.source)
  if job.board then
    job.board:free()
  end
  return job.results
end

---@param fold gpu.Fold
---@param is_exclusive boolean
---@param parts? gpu.Array totals of the level before, which take the source's place
---@return gpu.Array
function folds.scan(fold, is_exclusive, parts)
  local results = planning.takes_packs(fold.capacity) and not parts and scan_in_one_pass(fold, is_exclusive)
  if results then
    return results
  end
  local job = folds.begin_scan(fold, false, parts)
  job.file, job.shift = "scan", is_exclusive and 1 or 0
  job.results = allocate(fold.device, fold.dtype, { job.outer, job.along, not job.threads and job.inner or nil })
  if job.threads then
    job.kernel = fold.capacity.is_for_cpu and "run" or "tile"
  end
  if fold.mends and not parts then
    job.mends, job.parts = fold.capacity.widest, job.totals
  end
  run(job, parts or fold.source)
  if job.totals then
    job.prefixes:free()
    job.totals:free()
  end
  return job.results
end

return folds
