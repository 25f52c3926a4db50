-- Calls that do not work on the parts give what one device gives, or are refused by name.
local checks = require("spec.support.group.scripts.checks")
local gpu = require("gpu")

local same, group, plain = checks.same, checks.group, checks.plain

local function new()
  return gpu.array({ 3, 1, 4, 1, 5, 9, 2 }, "float32")
end

local function as_on_one_device(action)
  gpu.use(plain)
  local expected = { action() }
  gpu.use(group)
  same(expected, { action() })
end

as_on_one_device(function()
  local a = new()
  return (tostring(a):gsub(a.device.id, "")), gpu.atomic_add(a, 7, 10), gpu.atomic_cas(a, 1, 3, 0), a:totable()
end)

local away = new():to(plain)
local back = away[{ { 7, 1, -1 } }]:to(group)
same({ plain.id, group.id }, { away.device.id, back.device.id })
same({ { 3, 1, 4, 1, 5, 9, 2 }, { 2, 9, 5, 1, 4, 1, 3 } }, { away:totable(), back:totable() })

as_on_one_device(function()
  local function noise()
    return math.random(1000)
  end
  gpu.seed(5)
  local job, a = gpu.prepare(gpu.generate, 7, noise), new()
  job:wait()
  gpu.prepare(a.assign, a, a + 1):wait()
  return job:ready(), gpu.generate(7, noise):totable(), a:totable()
end)
checks.raises("io.write", function()
  gpu.prepare(gpu.each, 7, function()
    io.write("never")
  end)
end)
checks.raises("shape", function()
  gpu.prepare(back.assign, back, gpu.zeros(3))
end)

as_on_one_device(function()
  rawset(_G, "LIMITS", gpu.array({ 1, 2, 3 }, "float32"))
  local is_large = assert(load("return function(v) return v > LIMITS[3] end"))()
  return new():filter(is_large):totable()
end)

local has_ffi, ffi = pcall(require, "ffi")
if has_ffi then
  as_on_one_device(function()
    local a, memory = new(), ffi.new("float[7]")
    a[{ { 7, 1, -1 } }]:read_into(memory, 28)
    memory[1] = -1
    return a:write_from(memory, 28) == a, a:totable()
  end)
end

local function add_next()
  local program = gpu.program({
    opencl = [[__kernel void add(__global float *a, __global const float *b, int n) {
      int i = get_global_id(0);
      if (i < n) a[i] += b[(i + 1) % n];
    }]],
    cuda = [[extern "C" __global__ void add(float *a, const float *b, int n) {
      int i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i < n) a[i] += b[(i + 1) % n];
    }]],
  })
  return program:kernel("add", { "float32[]", "float32[]", "int32" })
end

if checks.is_thorough then
  as_on_one_device(function()
    local a, add = new(), add_next()
    add:launch({ grid = 1, block = 8 }, a, new(), 7)
    return a:totable()
  end)
  checks.raises("overlaps", function()
    local a = new()
    add_next():launch({ grid = 1, block = 8 }, a[{ { 1, 4 } }], a[{ { 3, 6 } }], 4)
  end)

  as_on_one_device(function()
    local out = gpu.zeros(7, "float32")
    local reverse = gpu.kernel(function(from, to)
      local tile, i = gpu.shared(7, "float32"), gpu.thread_id()
      tile[i] = from[i]
      gpu.barrier()
      to[i] = tile[8 - i]
    end)
    reverse:launch({ grid = 1, block = 7 }, new(), out)
    return out:totable()
  end)

  as_on_one_device(function()
    local weights = gpu.array({ 2, 3 }, "float32")
    rawset(_G, "STATE", { offsets = gpu.array({ 1, 2, 3 }, "float32") })
    local fold = assert(load("local w = ... return function(s, v) return s * w[1] + v + STATE.offsets[3] end"))(weights)
    return new():reduce(fold, 0), new():scan(fold, 0):totable(), new():sort():totable()
  end)

  as_on_one_device(function()
    local path = checks.path(gpu.device() == group and "group.mtx" or checks.rank .. ".mtx")
    gpu.save(path, gpu.sparse({ 7, 7 }, { 1, 4, 7 }, { 7, 2, 1 }, { 1, 2, 3 }, "float32"))
    return checks.read(path), gpu.load(path, { dtype = "float32" }):matmul(new()):totable()
  end)
end
checks.finish()
