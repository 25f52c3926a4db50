local common = require("bench.workloads.common")
local gpu = require("gpu")

local STEPS, RATE = 64, 0.03

---@param spot number
---@param strike number
---@param years number
---@param volatility number
---@return number
local function price_put(spot, strike, years, volatility)
  local dt = years / STEPS
  local move = volatility * math.sqrt(dt)
  local up, down, growth = math.exp(move), math.exp(-move), math.exp(RATE * dt)
  local chance = (growth - down) / (up - down)
  local rise, fall = chance / growth, (1 - chance) / growth

  local value = gpu.private(STEPS + 1)
  for k = 0, STEPS do
    value[k + 1] = math.max(strike - spot * math.exp(move * (2 * k - STEPS)), 0)
  end
  for step = STEPS, 1, -1 do
    for k = 1, step do
      value[k] = fall * value[k] + rise * value[k + 1]
    end
  end
  return value[1]
end

---@type bench.Workload
return {
  title = "%d options priced on a binomial tree of 64 steps",
  sizes = { small = 150, medium = 20000, large = 500000 },
  data = function(n)
    local spot, strike = common.noise({ n }, 17) * 40 + 80, common.noise({ n }, 18) * 40 + 80
    local years, volatility = common.noise({ n }, 19) * 2 + 0.5, common.noise({ n }, 20) / 4 + 0.125
    return { spot:eval(), strike:eval(), years:eval(), volatility:eval() }, { gpu.zeros(n) }
  end,
  prepare = function(_, spot, strike, years, volatility, prices)
    return function()
      gpu.map(price_put, spot, strike, years, volatility, { out = prices })
    end
  end,
}
