-- Times the steps of a stencil on the current device, for bench/ranks.lua. It prints the least seconds of a step,
-- the bytes that this process sends in one, and the sum of the last grid's first column, which no device may change.
--
--   bench/scripts/stencil_on_ranks.lua heat|edges SIZE STEPS
local gpu = require("gpu")

local name, size, steps = arg[1], math.floor(assert(tonumber(arg[2]))), math.floor(assert(tonumber(arg[3])))

-- Perona and Malik's diffusion slows down across edges, which takes an exponential for each neighbour.
local FLUXES = {
  heat = function(difference)
    return difference
  end,
  edges = function(difference)
    return difference * math.exp(-4 * difference * difference)
  end,
}
local flux = assert(FLUXES[name], "name a stencil")

gpu.seed(1)
local u = gpu.rand({ size, size }, "float32")

local function step()
  local old = u
  u = gpu.run_on_gpu(old, function(v, i, j)
    local up, down = old[math.max(i - 1, 1)][j], old[math.min(i + 1, size)][j]
    local left, right = old[i][math.max(j - 1, 1)], old[i][math.min(j + 1, size)]
    return v + 0.2 * (flux(up - v) + flux(down - v) + flux(left - v) + flux(right - v))
  end)
end

local least, sent = math.huge, 0
for _ = 1, 4 do
  gpu.sync()
  local started, before = gpu.clock(), gpu.stats().bytes_sent
  for _ = 1, steps do
    step()
  end
  gpu.sync()
  least, sent = math.min(least, (gpu.clock() - started) / steps), (gpu.stats().bytes_sent - before) / steps
end
local sum = 0
for _, value in ipairs(u[{ {}, 1 }]:totable()) do
  sum = sum + value
end
if gpu.device().rank == 1 then
  print(("%.9f %d %.17g"):format(least, sent, sum))
end
