local gpu = require("gpu")
local opencl = require("bench.opencl")
local throughput = require("bench.throughput")

local COUNT, RATE, VOLATILITY = 4194304, 0.02, 0.3

local SOURCE = [[
float normal_cdf(float d) {
    float k = 1 / (1 + 0.2316419f * fabs(d));
    float series =
        k * (0.31938153f + k * (-0.356563782f + k * (1.781477937f + k * (-1.821255978f + k * 1.330274429f))));
    float tail = 0.3989422804f * exp(-0.5f * d * d) * series;
    return d > 0 ? 1 - tail : tail;
}

kernel void scalar(global const float *spots, global const float *strikes, global const float *times,
                   global float *calls, global float *puts, float rate, float volatility) {
    int i = get_global_id(0);
    float spot = spots[i], strike = strikes[i], years = times[i];
    float spread = volatility * sqrt(years);
    float d1 = (log(spot / strike) + (rate + 0.5f * volatility * volatility) * years) / spread;
    float discounted = strike * exp(-rate * years);
    float call = spot * normal_cdf(d1) - discounted * normal_cdf(d1 - spread);
    calls[i] = call;
    puts[i] = call - spot + discounted;
}]]

local abs, exp, log, sqrt = math.abs, math.exp, math.log, math.sqrt

---Abramowitz and Stegun's polynomial, 26.2.17.
---@param d number
---@return number
local function normal_cdf(d)
  local k = 1 / (1 + 0.2316419 * abs(d))
  local series = k * (0.31938153 + k * (-0.356563782 + k * (1.781477937 + k * (-1.821255978 + k * 1.330274429))))
  local tail = 0.3989422804 * exp(-0.5 * d * d) * series
  return d > 0 and 1 - tail or tail
end

---@param spot number
---@param strike number
---@param years number
---@return number call, number put
local function price(spot, strike, years)
  local spread = VOLATILITY * sqrt(years)
  local d1 = (log(spot / strike) + (RATE + 0.5 * VOLATILITY * VOLATILITY) * years) / spread
  local discounted = strike * exp(-RATE * years)
  local call = spot * normal_cdf(d1) - discounted * normal_cdf(d1 - spread)
  return call, call - spot + discounted
end

---@param inputs table[] Spots, strikes and years: lists or FFI arrays.
---@param calls table
---@param puts table
---@return fun(): table[]
local function on_host(inputs, calls, puts)
  local spots, strikes, times = inputs[1], inputs[2], inputs[3]
  return function()
    for i = 1, COUNT do
      calls[i], puts[i] = price(spots[i], strikes[i], times[i])
    end
    return { calls, puts }
  end
end

local function run()
  local lists = {
    throughput.noise(COUNT, 5, 37, 11),
    throughput.noise(COUNT, 1, 65, 222),
    throughput.noise(COUNT, 0.25, 8.25, 3333),
  }
  local arrays, buffers = {}, {}
  for index, list in ipairs(lists) do
    arrays[index], buffers[index] = gpu.array(list, "float32"), opencl.buffer(COUNT, list)
  end
  local calls, puts = opencl.buffer(COUNT), opencl.buffer(COUNT)
  local options = { out = { gpu.empty(COUNT, "float32"), gpu.empty(COUNT, "float32") } }
  throughput.compare({
    count = COUNT,
    tolerance = 1e-4,
    plain = on_host(lists, {}, {}),
    ffi = function(ffi)
      local inputs = {}
      for index, list in ipairs(lists) do
        inputs[index] = throughput.floats(ffi, COUNT, list)
      end
      return on_host(inputs, throughput.floats(ffi, COUNT), throughput.floats(ffi, COUNT))
    end,
    ours = function()
      return { gpu.map(price, arrays[1], arrays[2], arrays[3], options) }
    end,
    source = SOURCE,
    forms = { { kernel = "scalar", global = { COUNT }, groups = { false, { 64 }, { 256 } } } },
    launch = function(kernel, global, group)
      opencl.bind(kernel, "bbbbbff", buffers[1], buffers[2], buffers[3], calls, puts, RATE, VOLATILITY)
      opencl.enqueue(kernel, global, group)
      return { calls, puts }
    end,
    baseline = "a plain scalar kernel",
    target = 2.5,
  })
end

---@type bench.Row
return { title = "calls and puts for 2^22 options", run = run }
