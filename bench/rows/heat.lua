local data = require("bench.data")
local diffuse = require("bench.diffuse")
local native = require("bench.native")
local throughput = require("bench.throughput")

local RATE, STEPS = 0.2, 10

---@param u table A list or an FFI array, row after row.
---@param next_u table
---@param size integer
local function step_on_host(u, next_u, size)
  for i = 1, size do
    local first, last = (i - 1) * size + 1, i * size
    if i > 1 and i < size then
      for at = first + 1, last - 1 do
        next_u[at] = u[at] + RATE * (u[at - size] + u[at + size] + u[at - 1] + u[at + 1] - 4 * u[at])
      end
    end
    for at = first, last, (i > 1 and i < size) and size - 1 or 1 do
      local vertical = (i > 1 and u[at - size] or 0) + (i < size and u[at + size] or 0)
      local horizontal = (at > first and u[at - 1] or 0) + (at < last and u[at + 1] or 0)
      next_u[at] = u[at] + RATE * (vertical + horizontal - 4 * u[at])
    end
  end
end

---Steps from `start`, which stays as it is, back and forth between `a` and `b`.
---@generic T
---@param step fun(u: T, next_u: T, size: integer)
---@param size integer
---@param start T
---@param a T
---@param b T
---@return T[]
local function alternate(step, size, start, a, b)
  local u = start
  for _ = 1, STEPS do
    step(u, a, size)
    u, a, b = a, b, a
  end
  return { u }
end

---A point's heat depends only on the points within STEPS of it.
---@param start bench.Input
---@param size integer
---@param index integer
---@return number
local function one_point(start, size, index)
  local width, row, column = 2 * STEPS + 1, math.ceil(index / size), (index - 1) % size + 1
  local top = math.max(0, math.min(row - STEPS - 1, size - width))
  local left = math.max(0, math.min(column - STEPS - 1, size - width))
  local patch = {}
  for i = 1, width do
    for j = 1, width do
      patch[#patch + 1] = start:at((top + i - 1) * size + left + j)
    end
  end
  local a, b = data.table(#patch), data.table(#patch)
  return alternate(step_on_host, width, patch, a, b)[1][(row - top - 1) * width + column - left]
end

---@param size integer
---@return bench.Work
local function work(size)
  local count = size * size
  -- Heat from a single point would spread through denormal numbers, and time those instead.
  local start = data.noise(count, 1, 65, 9)
  local array, buffer_a, buffer_b = start.array:reshape({ size, size }), native.buffer(count), native.buffer(count)
  local rows = { { 1 }, { 32 } }
  return {
    title = ("%d steps of a 5-point stencil on %d x %d"):format(STEPS, size, size),
    count = count,
    bytes = 8 * count * STEPS,
    tolerance = 1e-5,
    element = function(index)
      return one_point(start, size, index)
    end,
    samples = 512,
    loops = function(storage)
      local u, a, b = storage(count, start), storage(count), storage(count)
      return function()
        return alternate(step_on_host, size, u, a, b)
      end
    end,
    ours = function()
      return { diffuse(array, RATE, STEPS) }
    end,
    forms = {
      { kernel = "scalar", global = { size, size }, groups = { { math.min(size, 256), 1 }, { 32, 8 } } },
      { kernel = "vector4", global = { math.floor(size / 4), size }, groups = { { 32, 4 }, { 32, 8 } }, only = "cuda" },
      { kernel = "interior_loop", global = { size }, groups = rows, only = "cpu" },
      { kernel = "interior_vectors", global = { size }, groups = rows, only = "cpu" },
    },
    launch = function(kernel, global, group)
      return alternate(function(u, next_u)
        native.bind(kernel, "bbif", u, next_u, size, RATE)
        native.enqueue(kernel, global, group)
      end, size, start.buffer, buffer_a, buffer_b)
    end,
    forget = function()
      start.values = {}
    end,
  }
end

return throughput.row({
  name = "heat",
  sizes = { small = 32, medium = 2048, large = 8192 },
  host_size = 256,
  work = work,
  cpu_target = 0.7,
})
