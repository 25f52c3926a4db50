local data = require("bench.data")
local matmul = require("examples.kernels.matmul")
local native = require("bench.native")
local throughput = require("bench.throughput")

local TILE = 16

---@param size integer
---@return bench.Work
local function work(size)
  local count, threads = size * size, TILE * math.ceil(size / TILE)
  local left, right, buffer = data.noise(count, -1, 1, 11), data.noise(count, -1, 1, 1201), native.buffer(count)
  local function ours(options)
    local a, b = left.array:reshape({ size, size }), right.array:reshape({ size, size })
    return function()
      return { matmul(a, b, options) }
    end
  end
  return {
    title = ("the product of two %d x %d matrices, in tiles of %d x %d"):format(size, size, TILE, TILE),
    count = count,
    cost = count * size,
    tolerance = 1e-3,
    element = function(index)
      local column, sum = (index - 1) % size + 1, 0
      for k = 1, size do
        sum = sum + left:at(index - column + k) * right:at((k - 1) * size + column)
      end
      return sum
    end,
    samples = 256,
    loops = function(storage)
      local a, b, c = storage(count, left), storage(count, right), storage(count)
      return function()
        for before = 0, count - 1, size do
          for column = 1, size do
            c[before + column] = 0
          end
          for k = 1, size do
            local factor, above = a[before + k], (k - 1) * size
            for column = 1, size do
              c[before + column] = c[before + column] + factor * b[above + column]
            end
          end
        end
        return { c }
      end
    end,
    ours = ours(),
    unchecked = ours({ unchecked = true }),
    forms = { { kernel = "scalar", global = { threads, threads }, groups = { { TILE, TILE } } } },
    launch = function(kernel, global, group)
      native.bind(kernel, "bbbiii", left.buffer, right.buffer, buffer, size, size, size)
      native.enqueue(kernel, global, group)
      return { buffer }
    end,
  }
end

return throughput.row({
  name = "matmul",
  sizes = { small = 24, medium = 512, large = 4096 },
  host_size = 128,
  work = work,
  cpu_target = 0.9,
})
