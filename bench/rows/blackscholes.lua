local data = require("bench.data")
local formulas = require("bench.formulas")
local gpu = require("gpu")
local native = require("bench.native")
local setting = require("bench.setting")
local throughput = require("bench.throughput")

local RATE, VOLATILITY, price = formulas.RATE, formulas.VOLATILITY, formulas.price

---@param count integer
---@return bench.Work
local function work(count)
  local spots, strikes = data.noise(count, 5, 37, 11), data.noise(count, 1, 65, 222)
  local times = data.noise(count, 0.25, 8.25, 3333)
  local call_buffer, put_buffer = native.buffer(count), native.buffer(count)
  local options = { out = { gpu.empty(count, "float32"), gpu.empty(count, "float32") } }
  return {
    title = ("calls and puts for %d options"):format(count),
    count = count,
    bytes = not setting.is_cpu and 20 * count or nil,
    tolerance = 1e-4,
    element = function(i)
      return price(spots:at(i), strikes:at(i), times:at(i))
    end,
    loops = function(storage)
      local spot, strike, years = storage(count, spots), storage(count, strikes), storage(count, times)
      local calls, puts = storage(count), storage(count)
      return function()
        for i = 1, count do
          calls[i], puts[i] = price(spot[i], strike[i], years[i])
        end
        return { calls, puts }
      end
    end,
    ours = function()
      return { gpu.map(price, spots.array, strikes.array, times.array, options) }
    end,
    forms = { { kernel = "scalar", global = { count }, groups = { false, { 64 }, { 128 }, { 256 } } } },
    launch = function(kernel, global, group)
      local spot, strike, years = spots.buffer, strikes.buffer, times.buffer
      native.bind(kernel, "bbbbbffi", spot, strike, years, call_buffer, put_buffer, RATE, VOLATILITY, count)
      native.enqueue(kernel, global, group)
      return { call_buffer, put_buffer }
    end,
  }
end

return throughput.row({
  name = "blackscholes",
  sizes = { small = 512, medium = 4194304, large = 33554432 },
  host_size = 131072,
  work = work,
  cpu_target = 2.5,
})
