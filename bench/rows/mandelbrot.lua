local formulas = require("bench.formulas")
local gpu = require("gpu")
local native = require("bench.native")
local throughput = require("bench.throughput")

local STEPS = formulas.STEPS

---@param size integer
---@return bench.Work
local function work(size)
  local count, pixel = size * size, 3 / size
  local buffer, options = native.buffer(count), { out = gpu.empty({ size, size }, "float32"), float = "float32" }
  local escape_count = formulas.escape_counter(size)
  return {
    title = ("%d x %d points, up to %d steps"):format(size, size, STEPS),
    count = count,
    tolerance = 0,
    outliers = 0.01, -- Next to the set, rounding decides when a point escapes.
    element = function(index)
      return escape_count(math.ceil(index / size), (index - 1) % size + 1)
    end,
    samples = 16 * size,
    loops = function(storage)
      local counts = storage(count)
      return function()
        for row = 1, size do
          for column = 1, size do
            counts[(row - 1) * size + column] = escape_count(row, column)
          end
        end
        return { counts }
      end
    end,
    ours = function()
      return { gpu.generate({ size, size }, escape_count, options) }
    end,
    forms = { { kernel = "scalar", global = { size, size }, groups = { false, { 64, 1 }, { 16, 16 }, { 8, 16 } } } },
    launch = function(kernel, global, group)
      native.bind(kernel, "biif", buffer, size, STEPS, pixel)
      native.enqueue(kernel, global, group)
      return { buffer }
    end,
  }
end

return throughput.row({
  name = "mandelbrot",
  sizes = { small = 64, medium = 1024, large = 8192 },
  host_size = 128,
  work = work,
  cpu_target = 3,
})
