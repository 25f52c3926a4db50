-- A:matmul, and the passes over a matrix and its vectors that solvers are made of. The kernels are in
-- kernels/lua/sparse.lua and vectors.lua. A pass is a job that a solver makes once, and runs in every iteration.
local blame = require("gpu.blame")
local core = require("gpu.core")
local planning = require("gpu.algorithms.plan")

local ceil, floor, max, min = math.ceil, math.floor, math.max, math.min
local ipairs, fail, run, capacities = ipairs, blame.fail, core.job, planning.capacities

-- Blocks are few, since each block of a solver's next pass adds up a number from every one.
local CPU_BLOCKS, GPU_BLOCKS = 128, 1024
local CPU_LANES, CPU_ENTRIES_PER_BLOCK = 32, 16384
local GPU_THREADS, GPU_LARGEST_TEAM, GPU_ENTRIES_PER_THREAD = 256, 32, 6

-- The rows of `sums`. RR and RZ have two each, since an iteration reads one while it writes the other.
local SLOT = { RR = 1, RZ = 3, PAP = 5, TOTAL = 6, SPARE = 7 }

-- The places in `numbers`. As fields of a job, they would be rounded to float32 with the vectors, and on LuaJIT a
-- whole one would take a kernel of its own.
local FACTOR = { ONE = 1, SCALE = 2, MINUS_SCALE = 3, UNSCALE = 4, TARGET = 5, SHORT_SWEEP = 6, LONG_SWEEP = 7 }

local sparse = { SLOT = SLOT, FACTOR = FACTOR }

---Gives a job the pieces of the matrix, if that has any.
---@param job gpu.Job
---@param A gpu.Matrix
local function take_pieces(job, A)
  job.pieces, job.longest_whole = A.pieces, A.longest_whole
  job.places = A.pieces and ceil(A.count / A.longest_whole) -- for their sums
end

---Runs any pass. Ahead of a product over rows that are cut, a launch sums their pieces.
---@param pass gpu.Job
function sparse.run(pass)
  local ahead = pass.ahead
  if ahead then
    ahead.u, ahead.float, ahead.precision, ahead.piece_sums = pass.u, pass.float, pass.precision, pass.piece_sums
    run(ahead)
    ahead.u, ahead.piece_sums = nil, nil
  end
  run(pass)
end

---Shares out `count` rows or elements, of which there must be some, among the blocks of a pass.
---@param pass gpu.Job
---@param count integer
---@param entries integer of the matrix; without one, the count again
---@return gpu.Job
local function spread(pass, count, entries)
  local capacity = capacities[pass.device]
  local blocks, granule
  if capacity.is_for_cpu then
    blocks, granule = min(1 + floor(entries / CPU_ENTRIES_PER_BLOCK), CPU_BLOCKS), CPU_LANES
    pass.schedule, pass.threads = "cpu", CPU_LANES
  else
    local team = 1
    while team < min(GPU_LARGEST_TEAM, capacity.block) and entries >= 2 * team * count * GPU_ENTRIES_PER_THREAD do
      team = 2 * team
    end
    blocks, granule = GPU_BLOCKS, floor(GPU_THREADS / team)
    pass.schedule, pass.threads, pass.team = "gpu", capacity.block, team > 1 and team or nil
  end
  pass.count, pass.share = count, ceil(count / blocks / granule) * granule
  pass.blocks = ceil(count / pass.share)
  return pass
end

---@param pass table
---@param A gpu.Matrix
---@return gpu.Job
local function over_rows(pass, A)
  spread(pass, A.height, A.count)
  pass.kernel, pass.starts, pass.columns, pass.values = "times_vector", A.starts, A.columns, A.values
  -- A CPU takes the rows one by one: in vector code, every load would be a gather under a mask.
  pass.threads = pass.schedule == "cpu" and 1 or pass.threads
  take_pieces(pass, A)
  if pass.pieces then
    local ahead = { file = "sparse", kernel = "pieces_times_vector", name = pass.name .. ": long rows" }
    ahead.device, ahead.blocks, ahead.threads = pass.device, #pass.pieces, pass.threads
    ahead.pieces, ahead.columns, ahead.values = pass.pieces, A.columns, A.values
    pass.ahead = ahead
  end
  return pass
end

---Sets out = A u, for a matrix that has rows.
---@param A gpu.Matrix
---@param u gpu.Array
---@param out gpu.Array
---@param dtype gpu.FloatType
local function times_vector(A, u, out, dtype)
  -- The matrix keeps the pass. It is taken out while in use, since a finalizer may multiply too.
  local pass = A.product or over_rows({ file = "sparse", name = "sparse matmul", device = u.device }, A)
  A.product = nil
  pass.u, pass.out, pass.float, pass.dtype, pass.precision, pass.wide = u, out, dtype, dtype, dtype, dtype
  pass.piece_sums = pass.pieces and core.allocate(u.device, dtype, { pass.places })
  sparse.run(pass)
  if pass.pieces then
    pass.piece_sums:free()
  end
  A.product, pass.u, pass.out, pass.piece_sums = pass, nil, nil, nil
end

---@param A gpu.Matrix
---@param u gpu.Array
---@param shape integer[] of the result
---@param dtype gpu.FloatType
---@return gpu.Array
local function times_matrix(A, u, shape, dtype)
  local job = { file = "sparse", device = u.device, float = dtype, dtype = dtype }
  job.starts, job.columns, job.values, job.u = A.starts, A.columns, A.values, u
  take_pieces(job, A)
  if job.pieces then
    job.kernel, job.name, job.shape = "pieces_times_matrix", "sparse matmul: long rows", { #job.pieces, shape[2] }
    job.piece_sums = core.allocate(u.device, dtype, { job.places, shape[2] })
    run(job)
  end
  job.kernel, job.name, job.shape, job.gives = "times_matrix", "sparse matmul", shape, dtype
  local result = run(job)
  if job.pieces then
    job.piece_sums:free()
  end
  return result
end

---@param A gpu.Matrix
---@param x gpu.Array a vector or a matrix that fits it
---@return gpu.Array
local function multiply(A, x)
  local shape, dtype = x.shape, x.dtype == "float64" and "float64" or A.dtype
  shape[1] = A.height

  -- The operand becomes contiguous and of the result's dtype, so that few kernels serve all.
  local u = core.pack(x, dtype)
  local result
  if shape[2] and (shape[2] ~= 1 or max(A.count, A.height) <= planning.SMALL_WORK) then
    result = times_matrix(A, u, shape, dtype)
  else
    result = core.allocate(u.device, dtype, shape)
    if A.height > 0 and shape[2] then
      times_vector(A, u:reshape(A.width), result:reshape(A.height), dtype)
    elseif A.height > 0 then
      times_vector(A, u, result, dtype)
    end
  end
  u:free()
  return result
end

sparse.matmul = blame.public("A:matmul(x)", function(matrix, given)
  local A = core.sparse_parts(matrix)
  local x = core.operand(given, matrix.device, A.dtype)
  if not x then
    return fail("A:matmul(x) takes an array or a table, got %s", core.describe(given))
  end
  local shape = x.shape
  if #shape > 2 or shape[1] ~= A.width then
    local message = "cannot multiply shapes {%d, %d} and %s: x must be a vector or a matrix of length %d"
    fail(message, A.height, A.width, blame.shape_text(shape), A.width)
  end
  return multiply(A, x)
end)

---The product with a matrix's transpose, which the matrix keeps from the first call on.
---@param matrix gpu.Sparse
---@param x gpu.Array
---@return gpu.Array
function sparse.transposed_matmul(matrix, x)
  local A = core.sparse_parts(matrix)
  if not A.transposed then
    local starts, rows, columns = A.starts:totable(), {}, A.columns:totable()
    for row = 1, A.height do
      for at = starts[row] + 1, starts[row + 1] do
        rows[at], columns[at] = row, columns[at] + 1
      end
    end
    A.transposed = core.sparse_parts(core.sparse({ A.width, A.height }, columns, rows, A.values, A.dtype))
  end
  return multiply(A.transposed, x)
end

---The arrays that the passes of one solve share. All its vectors are flat and contiguous.
---@class gpu.Workspace
---@field device gpu.Device
---@field dtype gpu.FloatType of the vectors
---@field wide gpu.FloatType of the scalars
---@field count integer of unknowns
---@field matrix? gpu.Matrix the parts of a sparse A
---@field blocks integer of a pass over the unknowns
---@field sums gpu.Array slots x blocks: each block's part of a dot product
---@field numbers gpu.Array
---@field owned gpu.Array[]
local Workspace = {}
sparse.Workspace = Workspace

---Completes a workspace that has its device, dtype, count and matrix.
---@param has_levels boolean
function Workspace:open(has_levels)
  self.wide, self.owned = capacities[self.device].widest, {}
  self.blocks = self:pass("dot", {}).blocks
  -- A coarse level of multigrid may have more blocks than the finest.
  self.sums = self:array(self.wide, { SLOT.SPARE, has_levels and GPU_BLOCKS or self.blocks })
  self.numbers = self:array(self.wide, { FACTOR.LONG_SWEEP })
end

---An array that is freed with the workspace.
---@param dtype gpu.DType
---@param shape integer[]
---@return gpu.Array
function Workspace:array(dtype, shape)
  local array = core.allocate(self.device, dtype, shape)
  self.owned[#self.owned + 1] = array
  return array
end

---@param count? integer
---@return gpu.Array
function Workspace:vector(count)
  return self:array(self.dtype, { count or self.count })
end

function Workspace:free()
  for _, array in ipairs(self.owned) do
    array:free()
  end
end

---Completes a pass over vectors.
---@param kernel string
---@param pass table
---@param count? integer for the vectors of a level of multigrid
---@return gpu.Job
function Workspace:pass(kernel, pass, count)
  pass.file, pass.kernel, pass.name, pass.device = "vectors", kernel, "cg " .. kernel, self.device
  pass.float, pass.dtype, pass.wide = self.dtype, self.dtype, self.wide
  pass.sums, pass.numbers, pass.slot = self.sums, self.numbers, pass.slot or SLOT.SPARE
  return spread(pass, count or self.count, count or (self.matrix or self).count)
end

---Completes a pass for out = A u, which leaves out . partner in its slot.
---@param A gpu.Matrix
---@param pass table
---@param name? string
---@return gpu.Job
function Workspace:product(A, pass, name)
  self:pass(name or "product", pass)
  pass.file, pass.precision, pass.partner = "sparse", pass.precision or self.dtype, pass.partner or pass.out
  if not A.bands then
    over_rows(pass, A)
    pass.piece_sums = pass.pieces and self:array(pass.precision, { pass.places })
    return pass
  end
  pass.kernel, pass.bands, pass.values, pass.reach = "bands_times_vector", A.bands, A.band_values, A.reach
  return spread(pass, A.height, A.count)
end

---The same for out = base + weights * factor * (v - A u), where `base`, `weights` and `v` may each be absent. All such
---passes share one kernel, which is cheaper than building each, so `out` stands in for what is absent.
---@param A gpu.Matrix
---@param pass table
---@return gpu.Job
function Workspace:sweep(A, pass)
  pass.subtracts, pass.weighs, pass.adds = pass.v ~= nil, pass.weights ~= nil, pass.base ~= nil
  pass.v, pass.weights, pass.base = pass.v or pass.out, pass.weights or pass.out, pass.base or pass.out
  pass.factor = pass.factor or FACTOR.ONE
  return self:product(A, pass, "sweep")
end

---Waits for the dot products in the slots from `first` to `last`.
---@param first integer
---@param last? integer
---@return number[]
function Workspace:read(first, last)
  return core.read_sums(self.sums[{ { first, last or first } }], self.blocks)
end

return sparse
