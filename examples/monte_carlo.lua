-- Prices an Asian call by simulation, and holds that against the closed form. It pays what the geometric mean of
-- the monthly prices is above the strike, so it depends on the whole path. No path or payoff is ever stored.
--
--   lua examples/monte_carlo.lua [PATHS]
local gpu = require("gpu")

gpu.seed(0)

local exp, log, sqrt, random = math.exp, math.log, math.sqrt, math.random

local BATCHES = 20
local batch_size = math.ceil(assert(tonumber(arg[1] or 2e7), "the paths must be a number") / BATCHES)
local spot, strike, rate, volatility, years, steps = 100, 105, 0.05, 0.3, 1, 12
local drift, spread = (rate - volatility ^ 2 / 2) * years / steps, volatility * sqrt(years / steps)

---@return number
local function payoff()
  local growth, total = 0.0, 0.0
  for _ = 1, steps do
    local normal = sqrt(-2 * log(1 - random())) * math.cos(2 * math.pi * random())
    growth = growth + drift + spread * normal
    total = total + growth
  end
  return exp(-rate * years) * math.max(spot * exp(total / steps) - strike, 0)
end

---@param x number
---@return number share Of a standard normal distribution, below x.
local function below(x)
  local term, sum = x, x
  for odd = 3, 199, 2 do
    term = term * x * x / odd
    sum = sum + term
  end
  return 0.5 + sum * exp(-x * x / 2) / sqrt(2 * math.pi)
end

---The logarithm of the geometric mean is normal.
---@return number
local function closed_form()
  local mean, deviation =
    log(spot) + drift * (steps + 1) / 2, spread * sqrt((steps + 1) * (2 * steps + 1) / (6 * steps))
  local margin = (mean - log(strike)) / deviation
  return exp(-rate * years) * (exp(mean + deviation ^ 2 / 2) * below(margin + deviation) - strike * below(margin))
end

local sum, squares, started = 0, 0, gpu.clock()
for batch = 1, BATCHES do
  -- A lazy array is computed inside the kernel that adds it up. Each call draws new numbers.
  local price = gpu.generate(batch_size, payoff, { lazy = true, float = "float32" }):mean()
  sum, squares = sum + price, squares + price * price
  print(("%12d paths: %.4f"):format(batch * batch_size, sum / batch))
end

local price = sum / BATCHES
print(
  ("Simulated:   %.4f, with a standard error of %.4f"):format(
    price,
    sqrt((squares / BATCHES - price ^ 2) / (BATCHES - 1))
  )
)
print(("Closed form: %.4f"):format(closed_form()))
print(("%.2f s and %d bytes of memory, on %s"):format(gpu.clock() - started, gpu.stats().bytes_peak, gpu.device().name))
