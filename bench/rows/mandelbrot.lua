local gpu = require("gpu")
local opencl = require("bench.opencl")
local throughput = require("bench.throughput")

local SIZE, STEPS = 1024, 256

local SOURCE = [[
kernel void scalar(global float *counts, int size, int steps, float pixel) {
    int column = get_global_id(0), row = get_global_id(1);
    float cx = (column + 1) * pixel - 2.25f, cy = (row + 1) * pixel - 1.5f, x = 0, y = 0;
    int count = 0;
    while (count < steps && x * x + y * y <= 4) {
        float next = x * x - y * y + cx;
        y = 2 * x * y + cy;
        x = next;
        count++;
    }
    counts[row * size + column] = count;
}]]

local pixel = 3 / SIZE

---@param row integer
---@param column integer
---@return integer
local function escape_count(row, column)
  local cx, cy = column * pixel - 2.25, row * pixel - 1.5
  local x, y, count = 0.0, 0.0, 0
  while count < STEPS and x * x + y * y <= 4 do
    x, y = x * x - y * y + cx, 2 * x * y + cy
    count = count + 1
  end
  return count
end

---@param counts table A list or an FFI array.
---@return table[]
local function on_host(counts)
  for row = 1, SIZE do
    for column = 1, SIZE do
      counts[(row - 1) * SIZE + column] = escape_count(row, column)
    end
  end
  return { counts }
end

local function run()
  local count = SIZE * SIZE
  local list, buffer = {}, opencl.buffer(count)
  local options = { out = gpu.empty({ SIZE, SIZE }, "float32") }
  throughput.compare({
    count = count,
    tolerance = 0,
    outliers = 0.01, -- Next to the set, rounding decides when a point escapes.
    plain = function()
      return on_host(list)
    end,
    ffi = function(ffi)
      local counts = throughput.floats(ffi, count)
      return function()
        return on_host(counts)
      end
    end,
    ours = function()
      return { gpu.generate({ SIZE, SIZE }, escape_count, options) }
    end,
    source = SOURCE,
    forms = { { kernel = "scalar", global = { SIZE, SIZE }, groups = { false, { 64, 1 }, { 16, 16 } } } },
    launch = function(kernel, global, group)
      opencl.bind(kernel, "biif", buffer, SIZE, STEPS, pixel)
      opencl.enqueue(kernel, global, group)
      return { buffer }
    end,
    baseline = "a plain scalar kernel",
    target = 3,
  })
end

---@type bench.Row
return { title = "1024 x 1024 points, up to 256 steps", run = run }
