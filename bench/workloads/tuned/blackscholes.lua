local common = require("bench.workloads.common")
local gpu = require("gpu")

local abs, exp, log, sqrt = math.abs, math.exp, math.log, math.sqrt

local RATE, VOLATILITY = 0.02, 0.3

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

---@type bench.Workload
return {
  title = "calls and puts of %d options",
  sizes = { small = 512, medium = 2 ^ 22, large = 2 ^ 25 },
  dtypes = { "float32", "float64" },
  passes = 1,
  constants = { rate = RATE, volatility = VOLATILITY },
  element = price,
  data = function(n)
    return { common.uniform(n, 5, 37), common.uniform(n, 1, 65), common.uniform(n, 0.25, 8.25) }, {
      gpu.zeros(n),
      gpu.zeros(n),
    }
  end,
  prepare = function(_, spots, strikes, times, calls, puts)
    return function()
      gpu.map(price, spots, strikes, times, { out = { calls, puts } })
    end
  end,
}
