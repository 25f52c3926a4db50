local gpu = require("gpu")

local cos, exp, log, max, random, sqrt = math.cos, math.exp, math.log, math.max, math.random, math.sqrt

local RATE, VOLATILITY = 0.02, 0.3

---Of a call after one year, on a random path.
---@return number
local function payoff()
  local normal = sqrt(-2 * log(1 - random())) * cos(2 * math.pi * random())
  return max(100 * exp(RATE - 0.5 * VOLATILITY * VOLATILITY + VOLATILITY * normal) - 105, 0)
end

---@type bench.Workload
return {
  title = "the mean payoff of %d paths",
  sizes = { small = 20000, medium = 2 ^ 22, large = 2 ^ 26 },
  dtypes = { "float32", "float64" },
  -- Each contender has its own random numbers. This is about six standard errors of the difference.
  tolerance = function(n)
    return 15 / math.sqrt(n)
  end,
  returns = true,
  element = payoff,
  data = function(n)
    return { gpu.full(1, n, "int32") }, { gpu.zeros(1) }
  end,
  prepare = function(n)
    return function()
      return gpu.generate(n, payoff, { lazy = true }):mean()
    end
  end,
}
