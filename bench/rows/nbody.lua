local data = require("bench.data")
local formulas = require("bench.formulas")
local gpu = require("gpu")
local native = require("bench.native")
local throughput = require("bench.throughput")

local SOFTENING, acceleration_among = formulas.SOFTENING, formulas.acceleration_among

---@param count integer
---@return bench.Work
local function work(count)
  local x, y, z = data.noise(count, -1, 1, 1001), data.noise(count, -1, 1, 2001), data.noise(count, -1, 1, 3001)
  local mass = data.noise(count, 0, 64 / count, 7)
  local buffers = { native.buffer(count), native.buffer(count), native.buffer(count) }
  local on_device = acceleration_among({ x.array, y.array, z.array, mass.array }, count)
  return {
    title = ("the accelerations of %d bodies, all pairs"):format(count),
    count = count,
    cost = count * count,
    tolerance = 1e-3,
    element = acceleration_among({ x:list(), y:list(), z:list(), mass:list() }, count),
    samples = 16,
    loops = function(storage)
      local bodies = { storage(count, x), storage(count, y), storage(count, z), storage(count, mass) }
      local acceleration, ax, ay, az = acceleration_among(bodies, count), storage(count), storage(count), storage(count)
      return function()
        for i = 1, count do
          ax[i], ay[i], az[i] = acceleration(i)
        end
        return { ax, ay, az }
      end
    end,
    ours = function()
      return { gpu.generate(count, on_device) }
    end,
    forms = {
      { kernel = "scalar", global = { count }, groups = { false, { 64 }, { 256 } } },
      { kernel = "tiled_approximate", global = { count }, groups = { { 128 } }, only = "cuda" },
    },
    launch = function(kernel, global, group)
      local ax, ay, az = buffers[1], buffers[2], buffers[3]
      native.bind(kernel, "bbbbbbbif", x.buffer, y.buffer, z.buffer, mass.buffer, ax, ay, az, count, SOFTENING)
      native.enqueue(kernel, global, group)
      return buffers
    end,
  }
end

return throughput.row({
  name = "nbody",
  sizes = { small = 256, medium = 4096, large = 131072 },
  host_size = 512,
  work = work,
  cpu_target = 3,
})
