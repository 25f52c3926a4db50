-- lua-gpu runs plain Lua functions as kernels. docs/api.md describes every name, and gpu/meta/ gives their
-- types to editors.

-- First, because another Lua may not even load the C part. This file keeps to the syntax of Lua 5.1.
if _VERSION ~= "Lua 5.5" and _VERSION ~= "Lua 5.4" and _VERSION ~= "Lua 5.1" then
  error("lua-gpu needs Lua 5.4, Lua 5.5 or LuaJIT 2.1, and this is " .. _VERSION, 0)
end

local cg = require("gpu.algorithms.cg")
local core = require("gpu.core")
local ctypes = require("gpu.ctypes")
local join = require("gpu.join")
local linalg = require("gpu.linalg").functions
local profile = require("gpu.profile")
local random = require("gpu.arrays.random")
local records = require("gpu.records")
local sequences = require("gpu.sequences")

core.hooks.address = require("gpu.address")
core.hooks.open_ffi = ctypes.open
core.hooks.describe_ctype = ctypes.describe
core.hooks.parse_ctype = ctypes.parse
core.hooks.format = require("gpu.format")
core.hooks.assign_records = records.assign
core.hooks.pair_records = records.pair
core.hooks.take_records = records.take
for name, hook in pairs(require("gpu.on_host")) do
  core.hooks[name] = hook
end
for _, methods in ipairs({ (require("gpu.algorithms")), (require("gpu.statistics")), (require("gpu.arrays")) }) do
  for name, method in pairs(methods) do
    core.array_methods[name] = method
  end
end
core.sparse_methods.matmul = require("gpu.algorithms.sparse").matmul

---@class gpu
local gpu = {
  run_on_gpu = core.run_on_gpu,
  map = core.map,
  generate = core.generate,
  each = core.each,
  prepare = core.prepare,
  where = core.where,
  translate = core.translate,
  program = core.program,
  seed = core.seed,
  fft = core.fft,
  ifft = core.ifft,
  rfft = core.rfft,
  irfft = core.irfft,

  kernel = core.kernel,
  cfunction = core.cfunction,
  thread_id = core.thread_id,
  block_id = core.block_id,
  global_id = core.global_id,
  block_size = core.block_size,
  grid_size = core.grid_size,
  shared = core.shared,
  barrier = core.barrier,
  block_reduce = core.block_reduce,
  block_scan = core.block_scan,
  private = core.private,
  atomic_add = core.atomic_add,
  atomic_min = core.atomic_min,
  atomic_max = core.atomic_max,
  atomic_exchange = core.atomic_exchange,
  atomic_cas = core.atomic_cas,

  float16 = core.float16,
  bfloat16 = core.bfloat16,
  float32 = core.float32,
  float64 = core.float64,
  int8 = core.int8,
  int16 = core.int16,
  int32 = core.int32,
  int64 = core.int64,
  uint8 = core.uint8,
  uint16 = core.uint16,
  uint32 = core.uint32,
  bool = core.bool,
  saturate_uint8 = core.saturate_uint8,
  erf = core.erf,
  log1p = core.log1p,
  expm1 = core.expm1,
  isnan = core.isnan,
  isinf = core.isinf,
  isfinite = core.isfinite,
  sign = core.sign,

  array = core.array,
  records = records.new,
  empty = core.empty,
  zeros = core.zeros,
  ones = core.ones,
  full = core.full,
  frombytes = core.frombytes,
  range = sequences.range,
  linspace = sequences.linspace,
  eye = sequences.eye,
  rand = sequences.rand,
  randn = sequences.randn,
  randint = random.randint,
  randperm = random.randperm,
  concat = join.concat,
  stack = join.stack,
  is_array = core.is_array,
  default_dtype = core.default_dtype,
  load = core.load,
  save = core.save,

  sparse = core.sparse,
  cg = cg,
  solve = linalg.solve,
  lstsq = linalg.lstsq,
  cholesky = linalg.cholesky,
  qr = linalg.qr,
  svd = linalg.svd,
  eigh = linalg.eigh,

  devices = core.devices,
  device = core.device,
  use = core.use,
  sync = core.sync,
  ready = core.ready,
  auto_collect = core.auto_collect,
  stats = core.stats,
  clock = core.clock,
  profile = profile.profile,
  bench = profile.bench,
}

local new_group

---@param devices "all"|"mpi"|(gpu.Device|string)[]
---@param options? {copy_below: integer?}
---@return gpu.Device
gpu.group = require("gpu.blame").public("gpu.group(devices [, options])", function(devices, options)
  new_group = new_group or require("gpu.group")(gpu)
  return new_group(devices, options)
end)

-- This comes last, since the rules are for all that is above.
local gradients = require("gpu.grad")(gpu)
gpu.grad = gradients.grad
gpu.constant = gradients.constant
gpu.with_gradient = gradients.with_gradient
gpu.checkpoint = gradients.checkpoint

-- The first call would be too late to make a group, since it must itself come to that.
local wanted = os and os.getenv and os.getenv("LUA_GPU_DEVICE") or ""
if wanted == "all" or wanted == "mpi" or wanted:find(",") then
  require("gpu.group.environment")(gpu, wanted)
end

return gpu
