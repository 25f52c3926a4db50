local gpu = require("gpu")
local opencl = require("bench.opencl")
local throughput = require("bench.throughput")

local COUNT, SOFTENING = 4096, 0.01

local SOURCE = [[
kernel void scalar(global const float *x, global const float *y, global const float *z, global const float *mass,
                   global float *ax, global float *ay, global float *az, int count, float softening) {
    int i = get_global_id(0);
    float px = x[i], py = y[i], pz = z[i], sx = 0, sy = 0, sz = 0;
    for (int j = 0; j < count; j++) {
        float dx = x[j] - px, dy = y[j] - py, dz = z[j] - pz;
        float squared = dx * dx + dy * dy + dz * dz + softening;
        float pull = mass[j] / (squared * sqrt(squared));
        sx += dx * pull;
        sy += dy * pull;
        sz += dz * pull;
    }
    ax[i] = sx;
    ay[i] = sy;
    az[i] = sz;
}]]

local sqrt = math.sqrt

---@param bodies table[] x, y, z and mass: lists, arrays or FFI arrays.
---@return fun(i: integer): number, number, number
local function acceleration_among(bodies)
  local x, y, z, mass = bodies[1], bodies[2], bodies[3], bodies[4]
  return function(i)
    local px, py, pz = x[i], y[i], z[i]
    local sx, sy, sz = 0.0, 0.0, 0.0
    for j = 1, COUNT do
      local dx, dy, dz = x[j] - px, y[j] - py, z[j] - pz
      local squared = dx * dx + dy * dy + dz * dz + SOFTENING
      local pull = mass[j] / (squared * sqrt(squared))
      sx, sy, sz = sx + dx * pull, sy + dy * pull, sz + dz * pull
    end
    return sx, sy, sz
  end
end

---@param bodies table[]
---@param results table[]
---@return fun(): table[]
local function on_host(bodies, results)
  local acceleration, ax, ay, az = acceleration_among(bodies), results[1], results[2], results[3]
  return function()
    for i = 1, COUNT do
      ax[i], ay[i], az[i] = acceleration(i)
    end
    return results
  end
end

local function run()
  local lists, arrays, buffers = {}, {}, {}
  for index = 1, 4 do
    lists[index] = index < 4 and throughput.noise(COUNT, -1, 1, 1000 * index + 1)
      or throughput.noise(COUNT, 0, 2 ^ -6, 7)
    arrays[index], buffers[index] = gpu.array(lists[index], "float32"), opencl.buffer(COUNT, lists[index])
  end
  local ax, ay, az = opencl.buffer(COUNT), opencl.buffer(COUNT), opencl.buffer(COUNT)
  local acceleration = acceleration_among(arrays)
  throughput.compare({
    count = COUNT,
    tolerance = 1e-3,
    plain = on_host(lists, { {}, {}, {} }),
    ffi = function(ffi)
      local bodies, results = {}, {}
      for index = 1, 4 do
        bodies[index], results[index] = throughput.floats(ffi, COUNT, lists[index]), throughput.floats(ffi, COUNT)
      end
      return on_host(bodies, results)
    end,
    ours = function()
      return { gpu.generate(COUNT, acceleration) }
    end,
    source = SOURCE,
    forms = { { kernel = "scalar", global = { COUNT }, groups = { false, { 64 }, { 256 } } } },
    launch = function(kernel, global, group)
      opencl.bind(kernel, "bbbbbbbif", buffers[1], buffers[2], buffers[3], buffers[4], ax, ay, az, COUNT, SOFTENING)
      opencl.enqueue(kernel, global, group)
      return { ax, ay, az }
    end,
    baseline = "a plain scalar kernel",
    target = 3,
  })
end

---@type bench.Row
return { title = "the accelerations of 4,096 bodies, all pairs", run = run }
