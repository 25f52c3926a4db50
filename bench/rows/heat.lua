local diffuse = require("bench.diffuse")
local gpu = require("gpu")
local opencl = require("bench.opencl")
local throughput = require("bench.throughput")

local SIZE, RATE, STEPS = 2048, 0.2, 10

local SOURCE = [[
#define STEP(name) kernel void name(global const float *restrict u, global float *restrict next, int size, float rate)
#define UPDATE(v, up, down, left, right) (v + rate * (up + down + left + right - 4 * v))

float at_border(global const float *u, int size, float rate, int i, int j) {
    int at = i * size + j;
    return UPDATE(u[at], (i > 0 ? u[at - size] : 0), (i < size - 1 ? u[at + size] : 0), (j > 0 ? u[at - 1] : 0),
                  (j < size - 1 ? u[at + 1] : 0));
}

STEP(scalar) {
    int j = get_global_id(0), i = get_global_id(1);
    next[i * size + j] = at_border(u, size, rate, i, j);
}

STEP(interior_loop) {
    int i = get_global_id(0);
    global const float *row = u + i * size, *above = row - size, *below = row + size;
    global float *out = next + i * size;
    if (i == 0 || i == size - 1) {
        for (int j = 0; j < size; j++)
            out[j] = at_border(u, size, rate, i, j);
        return;
    }
    out[0] = at_border(u, size, rate, i, 0);
    for (int j = 1; j < size - 1; j++)
        out[j] = UPDATE(row[j], above[j], below[j], row[j - 1], row[j + 1]);
    out[size - 1] = at_border(u, size, rate, i, size - 1);
}

/* Aligned vectors over the whole row. Its two ends read from the rows beside it, and are then put right. */
STEP(interior_vectors) {
    int i = get_global_id(0);
    global const float *row = u + i * size;
    global float *out = next + i * size;
    if (i == 0 || i == size - 1) {
        for (int j = 0; j < size; j++)
            out[j] = at_border(u, size, rate, i, j);
        return;
    }
    int width = size / 16;
    global const float16 *middle = (global const float16 *)row;
    for (int j = 0; j < width; j++)
        ((global float16 *)out)[j] =
            UPDATE(middle[j], middle[j - width], middle[j + width], vload16(j, row - 1), vload16(j, row + 1));
    out[0] = at_border(u, size, rate, i, 0);
    out[size - 1] = at_border(u, size, rate, i, size - 1);
}]]

---@param u table A list or an FFI array, row after row.
---@param next_u table
local function step_on_host(u, next_u)
  for i = 1, SIZE do
    local first, last = (i - 1) * SIZE + 1, i * SIZE
    if i > 1 and i < SIZE then
      for at = first + 1, last - 1 do
        next_u[at] = u[at] + RATE * (u[at - SIZE] + u[at + SIZE] + u[at - 1] + u[at + 1] - 4 * u[at])
      end
    end
    for at = first, last, (i > 1 and i < SIZE) and SIZE - 1 or 1 do
      local vertical = (i > 1 and u[at - SIZE] or 0) + (i < SIZE and u[at + SIZE] or 0)
      local horizontal = (at > first and u[at - 1] or 0) + (at < last and u[at + 1] or 0)
      next_u[at] = u[at] + RATE * (vertical + horizontal - 4 * u[at])
    end
  end
end

---Steps from `start`, which stays as it is, back and forth between `a` and `b`.
---@generic T
---@param step fun(u: T, next_u: T)
---@param start T
---@param a T
---@param b T
---@return T[]
local function alternate(step, start, a, b)
  local u = start
  for _ = 1, STEPS do
    step(u, a)
    u, a, b = a, b, a
  end
  return { u }
end

local function run()
  local count = SIZE * SIZE
  -- Heat from a single point would spread through denormal numbers, and time those instead.
  local start = throughput.noise(count, 1, 65, 9)
  local array = gpu.array(start, "float32"):reshape({ SIZE, SIZE })
  local buffer, buffer_a, buffer_b = opencl.buffer(count, start), opencl.buffer(count), opencl.buffer(count)
  local list_a, list_b = throughput.noise(count, 0, 0, 1), throughput.noise(count, 0, 0, 1)
  throughput.compare({
    count = count,
    tolerance = 1e-5,
    plain = function()
      return alternate(step_on_host, start, list_a, list_b)
    end,
    ffi = function(ffi)
      local floats, a, b =
        throughput.floats(ffi, count, start), throughput.floats(ffi, count), throughput.floats(ffi, count)
      return function()
        return alternate(step_on_host, floats, a, b)
      end
    end,
    ours = function()
      return { diffuse(array, RATE, STEPS) }
    end,
    source = SOURCE,
    forms = {
      { kernel = "scalar", global = { SIZE, SIZE }, groups = { { 256, 1 } } },
      { kernel = "interior_loop", global = { SIZE }, groups = { { 1 }, { 32 } } },
      { kernel = "interior_vectors", global = { SIZE }, groups = { { 1 }, { 32 } } },
    },
    launch = function(kernel, global, group)
      return alternate(function(u, next_u)
        opencl.bind(kernel, "bbif", u, next_u, SIZE, RATE)
        opencl.enqueue(kernel, global, group)
      end, buffer, buffer_a, buffer_b)
    end,
    forget = function()
      start, list_a, list_b = {}, {}, {}
    end,
    baseline = "a hand-written interior loop",
    target = 0.7,
  })
end

---@type bench.Row
return { title = "10 steps of a 5-point stencil on 2048 x 2048", run = run }
