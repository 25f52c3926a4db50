local gpu = require("gpu")
local opencl = require("bench.opencl")
local throughput = require("bench.throughput")

local COUNT, FACTOR = 16777216, 2.5

-- No form tests its index: the count is a multiple of every launch size.
local SOURCE = [[
#define SAXPY(name, type) \
    kernel void name(global const type *restrict x, global const type *restrict y, global type *restrict z, \
                     float a, int count)

SAXPY(scalar, float) {
    size_t i = get_global_id(0);
    z[i] = a * x[i] + y[i];
}

SAXPY(vector4, float4) {
    size_t i = get_global_id(0);
    z[i] = a * x[i] + y[i];
}

SAXPY(vector_runs, float16) {
    size_t run = count / 16 / get_global_size(0), first = get_global_id(0) * run;
    for (size_t i = first; i < first + run; i++)
        z[i] = a * x[i] + y[i];
}

/* Stores that bypass the cache save reading z before it is overwritten. */
SAXPY(streaming_runs, float16) {
    size_t run = count / 16 / get_global_size(0), first = get_global_id(0) * run;
    for (size_t i = first; i < first + run; i++)
#ifdef __clang__
        __builtin_nontemporal_store(a * x[i] + y[i], &z[i]);
#else
        z[i] = a * x[i] + y[i];
#endif
}]]

---@param x number
---@param y number
---@return number
local function saxpy(x, y)
  return FACTOR * x + y
end

---@param x table A list or an FFI array, like `y` and `z`.
---@param y table
---@param z table
---@return fun(): table[]
local function on_host(x, y, z)
  return function()
    for i = 1, COUNT do
      z[i] = FACTOR * x[i] + y[i]
    end
    return { z }
  end
end

local function run()
  local x, y = throughput.noise(COUNT, -1, 1, 5), throughput.noise(COUNT, 0, 8, 77)
  local x_array, y_array = gpu.array(x, "float32"), gpu.array(y, "float32")
  local x_buffer, y_buffer, z_buffer = opencl.buffer(COUNT, x), opencl.buffer(COUNT, y), opencl.buffer(COUNT)
  local options = { out = gpu.empty(COUNT, "float32") }
  throughput.compare({
    count = COUNT,
    tolerance = 1e-6,
    plain = on_host(x, y, {}),
    ffi = function(ffi)
      return on_host(throughput.floats(ffi, COUNT, x), throughput.floats(ffi, COUNT, y), throughput.floats(ffi, COUNT))
    end,
    ours = function()
      return { gpu.map(saxpy, x_array, y_array, options) }
    end,
    source = SOURCE,
    forms = {
      { kernel = "scalar", global = { COUNT }, groups = { false, { 256 } } },
      { kernel = "vector4", global = { 4194304 }, groups = { { 256 } } },
      { kernel = "vector_runs", global = { 256 }, groups = { { 1 } } },
      { kernel = "streaming_runs", global = { 256 }, groups = { { 1 } } },
    },
    launch = function(kernel, global, group)
      opencl.bind(kernel, "bbbfi", x_buffer, y_buffer, z_buffer, FACTOR, COUNT)
      opencl.enqueue(kernel, global, group)
      return { z_buffer }
    end,
    baseline = "the best hand-written form",
    target = 0.9,
  })
end

---@type bench.Row
return { title = "z = a * x + y over 2^24 elements", run = run }
