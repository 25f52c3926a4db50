local data = require("bench.data")
local formulas = require("bench.formulas")
local gpu = require("gpu")
local native = require("bench.native")
local throughput = require("bench.throughput")

local FACTOR, saxpy = formulas.FACTOR, formulas.saxpy

---@param count integer
---@return bench.Work
local function work(count)
  local xs, ys = data.noise(count, -1, 1, 5), data.noise(count, 0, 8, 77)
  local buffer, options = native.buffer(count), { out = gpu.empty(count, "float32") }
  return {
    title = ("z = a * x + y over %d elements"):format(count),
    count = count,
    bytes = 12 * count,
    tolerance = 1e-6,
    element = function(i)
      return saxpy(xs:at(i), ys:at(i))
    end,
    loops = function(storage)
      local x, y, z = storage(count, xs), storage(count, ys), storage(count)
      return function()
        for i = 1, count do
          z[i] = FACTOR * x[i] + y[i]
        end
        return { z }
      end
    end,
    ours = function()
      return { gpu.map(saxpy, xs.array, ys.array, options) }
    end,
    forms = {
      { kernel = "scalar", global = { count }, groups = { false, { 256 } } },
      { kernel = "vector4", global = { math.floor(count / 4) }, groups = { { 128 }, { 256 } } },
      { kernel = "vector_runs", global = { 256 }, groups = { { 1 } }, only = "cpu" },
      { kernel = "streaming_runs", global = { 256 }, groups = { { 1 } }, only = "cpu" },
    },
    launch = function(kernel, global, group)
      native.bind(kernel, "bbbfi", xs.buffer, ys.buffer, buffer, FACTOR, count)
      native.enqueue(kernel, global, group)
      return { buffer }
    end,
  }
end

return throughput.row({
  name = "saxpy",
  sizes = { small = 4096, medium = 16777216, large = 67108864 },
  host_size = 1048576,
  work = work,
  cpu_target = 0.9,
})
