-- A:matmul, and the passes over a matrix and its vectors that solvers are made of. The kernels are in
-- kernels/lua/sparse.lua and vectors.lua. A pass is one table that is both the launch and the job, so a solver makes
-- it once and runs it in every iteration.
local blame = require("gpu.blame")
local core = require("gpu.core")

local ceil, floor, min = math.ceil, math.floor, math.min
local ipairs, setmetatable, type = ipairs, setmetatable, type
local fail, job = blame.fail, core.job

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

---@alias gpu.Pass table

---Shares out `count` rows or elements, of which there must be some, among the blocks of a pass.
---@param pass gpu.Pass
---@param capacity gpu.Capacity
---@param count integer
---@param entries integer of the matrix; without one, the count again
---@return gpu.Pass
local function spread(pass, capacity, count, entries)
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

---@param pass gpu.Pass
---@param capacity gpu.Capacity
---@param A gpu.Matrix
---@return gpu.Pass
local function over_rows(pass, capacity, A)
  spread(pass, capacity, A.height, A.count)
  pass.kernel, pass.starts, pass.columns, pass.values = "times_vector", A.starts, A.columns, A.values
  -- A CPU takes the rows one by one: in vector code, every load would be a gather under a mask.
  pass.threads = capacity.is_for_cpu and 1 or pass.threads
  return pass
end

---Sets out = A u, for a matrix that has rows.
---@param A gpu.Matrix
---@param u gpu.Array
---@param out gpu.Array
---@param dtype gpu.FloatType
local function times_vector(A, u, out, dtype)
  -- The matrix keeps the pass. It is taken out while in use, since a finalizer may multiply too.
  local pass = A.product
    or over_rows({ file = "sparse", name = "sparse matmul", device = u.device }, core.capacity(u.device), A)
  A.product = nil
  pass.u, pass.out, pass.float, pass.dtype, pass.precision, pass.wide = u, out, dtype, dtype, dtype, dtype
  job(pass, pass)
  A.product, pass.u, pass.out = pass, nil, nil
end

sparse.matmul = blame.public("A:matmul(x)", function(matrix, x)
  local A, device = core.sparse_parts(matrix), matrix.device
  if type(x) == "table" then
    x = core.upload_beside(x, device, A.dtype)
  elseif not core.is_array(x) then
    fail("A:matmul(x) takes an array or a table, got %s", core.describe(x))
  end
  core.check_device(x, device)
  local shape, dtype = x.shape, x.dtype == "float64" and "float64" or A.dtype
  if #shape > 2 or shape[1] ~= A.width then
    local message = "cannot multiply shapes {%d, %d} and %s: x must be a vector or a matrix of length %d"
    fail(message, A.height, A.width, blame.shape_text(shape), A.width)
  end
  shape[1] = A.height

  -- The operand becomes contiguous and of the result's dtype, so that few kernels serve all.
  local u = core.pack(x, dtype)
  local result
  if shape[2] and shape[2] ~= 1 then
    local launch = { file = "sparse", kernel = "times_matrix", name = "sparse matmul", device = device }
    launch.float, launch.shape, launch.gives = dtype, shape, dtype
    result = job(launch, { starts = A.starts, columns = A.columns, values = A.values, u = u, dtype = dtype })
  else
    result = core.allocate(device, dtype, shape)
    if A.height > 0 and shape[2] then
      times_vector(A, u:reshape(A.width), result:reshape(A.height), dtype)
    elseif A.height > 0 then
      times_vector(A, u, result, dtype)
    end
  end
  u:free()
  return result
end)

---The arrays that the passes of one solve share. All its vectors are flat and contiguous.
---@class gpu.Workspace
---@field device gpu.Device
---@field capacity gpu.Capacity
---@field dtype gpu.FloatType of the vectors
---@field wide gpu.FloatType of the scalars
---@field count integer of unknowns
---@field entries integer of a sparse matrix, and else the count
---@field blocks integer of a pass over the unknowns
---@field sums gpu.Array slots x blocks: each block's part of a dot product
---@field numbers gpu.Array
---@field owned gpu.Array[]
local Workspace = {}
Workspace.__index = Workspace

---@param system gpu.System
---@return gpu.Workspace
function sparse.workspace(system)
  local capacity, count = core.capacity(system.device), system.count
  local work = setmetatable({ device = system.device, capacity = capacity, owned = {} }, Workspace)
  work.dtype, work.wide = system.dtype, capacity.widest
  work.count, work.entries = count, system.matrix and system.matrix.count or count
  work.blocks = spread({}, capacity, count, work.entries).blocks
  -- A coarse level of multigrid may have more blocks than the finest.
  work.sums = work:array(work.wide, { SLOT.SPARE, system.precondition == "amg" and GPU_BLOCKS or work.blocks })
  work.numbers = work:array(work.wide, { FACTOR.LONG_SWEEP })
  return work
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

---@param work gpu.Workspace
---@param file string
---@param name string
---@param pass gpu.Pass
local function share_with(work, file, name, pass)
  pass.file, pass.name, pass.device, pass.float = file, "cg " .. name, work.device, work.dtype
  pass.dtype, pass.wide, pass.sums, pass.numbers = work.dtype, work.wide, work.sums, work.numbers
  pass.slot = pass.slot or SLOT.SPARE
end

---Completes a pass over vectors.
---@param kernel string
---@param pass gpu.Pass
---@param count? integer for the vectors of a level of multigrid
---@return gpu.Pass
function Workspace:pass(kernel, pass, count)
  share_with(self, "vectors", kernel, pass)
  pass.kernel = kernel
  return spread(pass, self.capacity, count or self.count, count or self.entries)
end

---Completes a pass for out = A u, which leaves out . partner in its slot.
---@param A gpu.Matrix
---@param pass gpu.Pass
---@param name? string
---@return gpu.Pass
function Workspace:product(A, pass, name)
  share_with(self, "sparse", name or "product", pass)
  pass.precision, pass.partner = pass.precision or self.dtype, pass.partner or pass.out
  if not A.bands then
    return over_rows(pass, self.capacity, A)
  end
  pass.kernel, pass.bands, pass.values, pass.reach = "bands_times_vector", A.bands, A.band_values, A.reach
  return spread(pass, self.capacity, A.height, A.count)
end

---The same for out = base + weights * factor * (v - A u), where `base`, `weights` and `v` may each be absent. All such
---passes share one kernel, which is cheaper than building each, so `out` stands in for what is absent.
---@param A gpu.Matrix
---@param pass gpu.Pass
---@return gpu.Pass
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

---@param pass gpu.Pass
function sparse.run(pass)
  job(pass, pass)
end

return sparse
